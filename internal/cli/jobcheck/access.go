package jobcheck

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// An access is a mention of a variable, or of a field within it.
type access struct {
	variable *types.Var
	fields   string // each followed by a dot, up to the first index
	indexed  bool
	pos      token.Pos
}

func (a access) String() string { return strings.TrimSuffix(a.variable.Name()+"."+a.fields, ".") }

func (a access) overlaps(b access) bool {
	return a.variable == b.variable && (strings.HasPrefix(a.fields, b.fields) || strings.HasPrefix(b.fields, a.fields))
}

// accessOf finds the variable in an expression such as &v.field[i].
func (p *program) accessOf(e ast.Expr) (a access, ok bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		variable, ok := p.info.ObjectOf(e).(*types.Var)
		return access{variable: variable, pos: e.Pos()}, ok && !variable.IsField()
	case *ast.SelectorExpr:
		if from, _ := p.imported(e); from != "" {
			return p.accessOf(e.Sel)
		}
		a, ok = p.accessOf(e.X)
		if _, isField := p.info.Uses[e.Sel].(*types.Var); isField && !a.indexed {
			a.fields += e.Sel.Name + "."
		}
	case *ast.IndexExpr:
		a, ok = p.accessOf(e.X)
		a.indexed = true
	case *ast.SliceExpr:
		a, ok = p.accessOf(e.X)
		a.indexed = true
	case *ast.StarExpr:
		return p.accessOf(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return p.accessOf(e.X)
		}
	}
	return a, ok
}

// A target is something written to.
type target struct {
	ast.Expr
	within bool // what it refers to is changed, even if it is a bare name
}

// targets returns what one statement or call writes to.
func (p *program) targets(node ast.Node) (targets []target) {
	var assigned []ast.Expr
	switch n := node.(type) {
	case *ast.AssignStmt:
		assigned = n.Lhs
	case *ast.IncDecStmt:
		assigned = []ast.Expr{n.X}
	case *ast.RangeStmt:
		assigned = []ast.Expr{n.Key, n.Value}
	case *ast.CallExpr:
		for _, e := range p.changedBy(n) {
			targets = append(targets, target{e, true})
		}
	}
	for _, e := range assigned {
		_, bare := e.(*ast.Ident)
		targets = append(targets, target{e, !bare})
	}
	return targets
}

// Other people's functions are known by their names alone.
var (
	changeFirstArgument = []string{"clear", "copy", "delete", "maps.Copy", "maps.DeleteFunc", "maps.Insert", "slices.Reverse",
		"slices.Sort", "slices.SortFunc", "slices.SortStableFunc", "sort.Float64s", "sort.Ints", "sort.Slice", "sort.SliceStable", "sort.Strings"}
	changeReceiver = []string{"Store", "Swap", "CompareAndSwap", "LoadOrStore", "Set", "SetString", "SetInt64"}
	fillAddress    = []string{"Unmarshal", "Decode", "Scan", "Sscan", "Fscan", "Read", "Add", "Store", "Swap", "CompareAndSwap"} // prefixes
)

// changedBy returns the arguments, or the receiver, that a call writes through.
func (p *program) changedBy(call *ast.CallExpr) (changed []ast.Expr) {
	selector, _ := uninstantiated(call.Fun).(*ast.SelectorExpr)
	callees := p.callees(call.Fun)
	for _, callee := range callees {
		signature := p.info.Defs[callee.Name].Type().(*types.Signature)
		if signature.Recv() != nil && selector != nil && p.writesThrough(callee, signature.Recv()) {
			changed = append(changed, selector.X)
		}
		for i := range min(len(call.Args), signature.Params().Len()) {
			if p.writesThrough(callee, signature.Params().At(i)) {
				changed = append(changed, call.Args[i])
			}
		}
	}
	if len(callees) > 0 || len(call.Args) == 0 {
		return changed
	}
	if slices.Contains(changeFirstArgument, types.ExprString(call.Fun)) {
		return call.Args[:1]
	}
	if selector == nil {
		return nil
	}
	name := selector.Sel.Name
	if slices.Contains(changeReceiver, name) || name == "Add" && p.isAtomic(selector.X) {
		changed = append(changed, selector.X)
	}
	if slices.ContainsFunc(fillAddress, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		for _, arg := range call.Args {
			if address, ok := arg.(*ast.UnaryExpr); ok && address.Op == token.AND {
				changed = append(changed, arg)
			}
		}
	}
	return changed
}

// isAtomic tells a number of package sync/atomic from a time or a job.Counter, which also have Add.
func (p *program) isAtomic(e ast.Expr) bool {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		e = selector.Sel
	}
	name, _ := e.(*ast.Ident)
	return p.atomics[p.info.Uses[name]]
}

// writesThrough reports whether a function changes what a parameter refers to.
func (p *program) writesThrough(function *ast.FuncDecl, parameter *types.Var) bool {
	if known, ok := p.changes[parameter]; ok {
		return known
	}
	p.changes[parameter] = false // until shown otherwise, which ends recursion
	_, copied := parameter.Type().Underlying().(*types.Struct)
	_, array := parameter.Type().Underlying().(*types.Array)
	for node := range ast.Preorder(function.Body) {
		for _, t := range p.targets(node) {
			if a, ok := p.accessOf(t.Expr); ok && a.variable == parameter && t.within && !array && (!copied || a.indexed) {
				p.changes[parameter] = true
			}
		}
	}
	return p.changes[parameter]
}
