package syntax

import "math"

func (p *parser) properties() []Property {
	return parenthesized(p, func() Property {
		key := p.text()
		p.expect("=")
		if t := p.peek(0); t.kind == numberToken || t.is("true") || t.is("false") {
			return Property{key, p.take().text}
		}
		return Property{key, p.text()}
	})
}

// description takes one of the clauses that say what something is, where it is and what properties it has.
func (p *parser) description(comment, location *string, properties *[]Property, propertiesPhrase string) bool {
	switch {
	case p.accept("comment"):
		*comment = p.text()
	case location != nil && p.accept("location"):
		*location = p.location()
	case p.accept(propertiesPhrase):
		*properties = append(*properties, p.properties()...)
	default:
		return false
	}
	return true
}

func (p *parser) location() string {
	at, location := p.pos(), p.text()
	if location == "" {
		p.failAt(at, "the location is empty")
	}
	return location
}

func (p *parser) createDatabase(at Pos) Statement {
	create := &CreateDatabase{Pos: at, IfNotExists: p.accept("if not exists"), Name: p.name()}
	for p.description(&create.Comment, &create.Location, &create.Properties, "with dbproperties") {
	}
	return create
}

// looseColumn reads a column whose type may be left out.
func (p *parser) looseColumn() ColumnDef {
	p.refuse("", "primary key", "foreign key", "unique (", "check (")
	column := ColumnDef{Name: p.name()}
	if !p.at(",") && !p.at(")") && !p.at("comment") {
		column.Type = p.dataType()
	}
	p.refuse(" on a column", "not null", "primary key", "default", "unique", "check", "references")
	if p.accept("comment") {
		column.Comment = p.text()
	}
	return column
}

func (p *parser) columnDef() ColumnDef {
	column := p.looseColumn()
	if column.Type == nil {
		p.failAt(column.Pos, "the column %q needs a type", column.Text)
	}
	return column
}

func (p *parser) create(at Pos) Statement {
	orReplace, temporary := p.accept("or replace"), p.accept("temporary", "temp")
	if orReplace || p.at("view") {
		p.expect("view")
		return p.view(&CreateView{Pos: at, OrReplace: orReplace, Temporary: temporary, IfNotExists: p.accept("if not exists"), View: p.tableName()})
	}
	create := &CreateTable{Pos: at, Temporary: temporary, Transactional: p.accept("transactional"), External: !p.accept("managed") && p.accept("external")}
	p.tableOrView()
	create.IfNotExists, create.Table = p.accept("if not exists"), p.tableName()
	if p.accept("like") {
		create.Like = new(p.tableName())
	} else if p.at("(") && !p.atSubquery() {
		create.Columns = parenthesized(p, p.columnDef)
	}
	for p.layout(create) || p.storage(&create.Storage) || p.description(&create.Comment, &create.Location, &create.Properties, "tblproperties") {
	}
	if create.Like == nil && (p.accept("as") || p.at("select")) {
		create.As = p.query()
	}
	return create
}

func (p *parser) layout(create *CreateTable) bool {
	p.refuse("", "skewed by", "stored by", "options")
	switch {
	case create.PartitionedBy == nil && p.accept("partitioned by"):
		create.PartitionedBy = parenthesized(p, p.looseColumn)
	case create.ClusteredBy == nil && p.accept("clustered by"):
		create.ClusteredBy = parenthesized(p, p.name)
		if p.accept("sorted by") {
			parenthesized(p, p.order)
		}
		p.expect("into")
		create.Buckets = int(min(p.count(), math.MaxInt32))
		p.expect("buckets")
	default:
		return false
	}
	return true
}

func (p *parser) storage(storage *Storage) bool {
	switch at := p.pos(); {
	case storage.RowFormat == nil && p.accept("row format"):
		storage.RowFormat = p.rowFormat(at)
	case storage.StoredAs.Text != "" || storage.InputFormat != "":
		return false
	case p.accept("stored as inputformat"):
		storage.InputFormat = p.text()
		p.expect("outputformat")
		storage.OutputFormat = p.text()
	case p.accept("stored as", "using"):
		storage.StoredAs = p.name()
	default:
		return false
	}
	return true
}

func (p *parser) rowFormat(at Pos) *RowFormat {
	if p.accept("serde") {
		format := &RowFormat{Pos: at, SerDe: p.text()}
		if format.SerDe == "" {
			p.failAt(at, "the SerDe's name is empty")
		}
		if p.accept("with serdeproperties") {
			format.SerDeProperties = p.properties()
		}
		return format
	}
	p.expect("delimited")
	return &RowFormat{
		Pos: at, Fields: p.textAfter("fields terminated by"), Escape: p.textAfter("escaped by"),
		Items: p.textAfter("collection items terminated by"), MapKeys: p.textAfter("map keys terminated by"),
		Lines: p.textAfter("lines terminated by"), NullAs: p.textAfter("null defined as"),
	}
}

func (p *parser) view(view *CreateView) Statement {
	if p.at("(") {
		view.Columns = parenthesized(p, func() ColumnDef {
			column := ColumnDef{Name: p.name()}
			if p.accept("comment") {
				column.Comment = p.text()
			}
			return column
		})
	}
	for p.description(&view.Comment, nil, &view.Properties, "tblproperties") {
	}
	p.expect("as")
	first := p.next
	view.As = p.query()
	view.Text = p.spell(p.tokens[first:p.next])
	return view
}

func (p *parser) alter(at Pos) Statement {
	alter := &Alter{Pos: at, View: p.tableOrView(), Table: p.tableName(), Partition: p.partition()}
	switch {
	case alter.View && p.at("as"):
		return p.view(&CreateView{Pos: at, View: alter.Table, OrReplace: true, MustExist: true})
	case alter.Partition == nil && p.accept("recover partitions"):
		return &Repair{Pos: at, Table: alter.Table, Add: true}
	}
	alter.Action = p.alterAction(alter.Partition != nil)
	return alter
}

func (p *parser) alterAction(ofPartition bool) AlterAction {
	p.refuse("", "set fileformat", "set serde", "set owner", "concatenate", "compact", "exchange", "touch", "archive", "clustered by",
		"add constraint", "drop column", "drop columns")
	switch replace := p.at("replace"); {
	case ofPartition && p.accept("rename to"):
		return &RenamePartition{p.requiredPartition("=")}
	case p.accept("rename to"):
		return &Rename{p.tableName()}
	case p.accept("rename column"):
		change := &ChangeColumn{From: p.name()}
		p.expect("to")
		change.To.Name = p.name()
		return change
	case p.accept("add columns", "add column", "replace columns"):
		return &AddColumns{Replace: replace, Columns: parenthesized(p, p.columnDef), Cascade: !p.accept("restrict") && p.accept("cascade")}
	case p.accept("change column", "change"):
		change := &ChangeColumn{From: p.name(), To: p.columnDef(), First: p.accept("first")}
		if !change.First && p.accept("after") {
			change.After = new(p.name())
		}
		change.Cascade = !p.accept("restrict") && p.accept("cascade")
		return change
	case p.accept("add"):
		add := &AddPartitions{IfNotExists: p.accept("if not exists")}
		for add.Partitions == nil || p.accept(",") || p.at("partition") {
			partition := NewPartition{Spec: p.requiredPartition("=")}
			if p.accept("location") {
				partition.Location = p.location()
			}
			add.Partitions = append(add.Partitions, partition)
		}
		return add
	case p.accept("drop"):
		spec := func() PartitionSpec { return p.requiredPartition("=", "<>", "<", "<=", ">", ">=") }
		return &DropPartitions{IfExists: p.accept("if exists"), Partitions: commas(p, spec), Purge: p.accept("purge")}
	case p.accept("set tblproperties"):
		return &SetProperties{Properties: p.properties()}
	case p.accept("set serdeproperties"):
		return &SetProperties{SerDe: true, Properties: p.properties()}
	case p.accept("unset tblproperties"):
		return &UnsetProperties{p.accept("if exists"), parenthesized(p, p.text)}
	case !p.accept("set location"):
		p.expected("RENAME, ADD, DROP, CHANGE, REPLACE COLUMNS, SET or UNSET")
	}
	return &SetLocation{p.location()}
}

func (p *parser) requiredPartition(operators ...string) PartitionSpec {
	if !p.at("partition") {
		p.expected("PARTITION")
	}
	return p.partitionWith(operators...)
}
