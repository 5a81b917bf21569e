package table

// checkShape fails unless a vector has n values, and each wanted one within it as many as
// that implies. Columns that are stored apart disagree only if the file is damaged.
func checkShape(t *Type, v *Vector, n int) {
	have, inner := n, n
	switch t.Kind {
	case Bool, Int, Uint, Date:
		have = len(v.Ints)
	case Float:
		have = len(v.Floats)
	case String, Bytes, Decimal:
		have = len(v.Strings)
	case Time:
		have = len(v.Times)
	case List, Map:
		have, inner = len(v.Ends), v.Start(len(v.Ends))
	default:
	}
	if have != n || len(v.Nulls) != 0 && len(v.Nulls) != n {
		Fail("it is damaged: column %q has %d values where %d are due", t.Name, have, n)
	}
	for i, child := range t.Children {
		if child.Wanted {
			checkShape(child, v.Children[i], inner)
		}
	}
}
