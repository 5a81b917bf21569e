package jobcheck

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// A phase is when code runs.
type phase int

const (
	starting phase = iota // in every process: initialisers, and the bodies of plan functions
	running               // in the driver, or in a task
)

// A side is all that the driver, or the tasks, can come to do.
type side struct {
	*program
	uses, writes map[access]bool
	unstable     map[token.Pos]string // calls whose results differ between processes
	visited      map[token.Pos]bool
	walked       map[walk]bool
}

type walk struct {
	code ast.Node
	when phase
}

// reach finds what follows from calling some functions.
func (p *program) reach(functions []ast.Expr, when phase) *side {
	s := &side{p, map[access]bool{}, map[access]bool{}, map[token.Pos]string{}, map[token.Pos]bool{}, map[walk]bool{}}
	for _, function := range functions {
		s.call(function, function, when)
	}
	return s
}

// call follows a function that is called now, rather than kept for later.
func (s *side) call(scope ast.Node, function ast.Expr, when phase) {
	if literal, ok := ast.Unparen(function).(*ast.FuncLit); ok {
		s.walk(scope, literal.Body, when)
		return
	}
	s.noteUnstable(function, when)
	declarations := s.callees(function)
	for _, declaration := range declarations {
		s.walk(declaration, declaration.Body, when)
	}
	if selector, ok := uninstantiated(function).(*ast.SelectorExpr); ok && len(declarations) > 0 {
		s.walk(scope, selector.X, when)
	} else if len(declarations) == 0 {
		s.walk(scope, function, when)
	}
}

// walk records what some code does to variables that are declared outside scope.
func (s *side) walk(scope, code ast.Node, when phase) {
	if s.walked[walk{code, when}] {
		return
	}
	s.walked[walk{code, when}] = true
	shared := func(a access) bool { return a.variable.Pos() < scope.Pos() || a.variable.Pos() >= scope.End() }
	ast.Inspect(code, func(node ast.Node) bool {
		for _, target := range s.targets(node) {
			if a, ok := s.accessOf(target.Expr); ok && shared(a) {
				if s.visited[a.pos] = true; when == running {
					s.writes[a] = true
				}
			}
		}
		switch n := node.(type) {
		case *ast.FuncLit:
			s.walk(scope, n.Body, running)
			return false
		case *ast.CallExpr:
			if !s.isDefine(n) { // whose argument is a root of its own
				s.call(scope, n.Fun, when)
				for _, arg := range n.Args {
					s.walk(scope, arg, when)
				}
			}
			return false
		case *ast.Ident, *ast.SelectorExpr:
			for _, declaration := range s.callees(n.(ast.Expr)) {
				s.walk(declaration, declaration.Body, running)
			}
			a, ok := s.accessOf(n.(ast.Expr))
			if ok && shared(a) {
				s.uses[a] = true
				for _, value := range s.values[a.variable] {
					s.walk(value, value, starting)
				}
			}
			return !ok || a.indexed
		}
		return true
	})
}

// callees returns the user's functions that an expression may name.
func (p *program) callees(e ast.Expr) []*ast.FuncDecl {
	var name *ast.Ident
	switch e := uninstantiated(e).(type) {
	case *ast.Ident:
		name = e
	case *ast.SelectorExpr:
		if name = e.Sel; p.info.Uses[name] == nil && !name.IsExported() {
			return p.methods[name.Name] // of a value that has been through another's package
		}
	}
	function, ok := p.info.Uses[name].(*types.Func)
	if !ok {
		return nil
	}
	if declaration := p.functions[function.Origin()]; declaration != nil {
		return []*ast.FuncDecl{declaration}
	}
	return p.methods[name.Name] // an interface's
}

// noteUnstable lets a running task read the clock or draw lots, which it does in
// the same way wherever it runs.
func (s *side) noteUnstable(function ast.Expr, when phase) {
	from, name := s.imported(function)
	environment := from == "os" && (name == "Getenv" || name == "LookupEnv" || name == "Environ" || name == "ExpandEnv")
	clock := from == "time" && (name == "Now" || name == "Since" || name == "Until")
	lots := strings.HasPrefix(from, "math/rand") && !strings.HasPrefix(name, "New") || from == "crypto/rand" || from == "hash/maphash" && name == "MakeSeed"
	if environment || when == starting && (clock || lots) {
		s.unstable[function.Pos()] = from + "." + name
	}
}
