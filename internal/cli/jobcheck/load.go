package jobcheck

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const jobPackage = "github.com/howdah-dev/howdah/job"

// A program is the user's own packages. All others are taken to be empty, which
// is quick and suits any version of Go; the type errors that follow are ignored.
type program struct {
	files    *token.FileSet
	info     *types.Info
	packages map[string]*types.Package
	waived   map[string]bool // by file and line

	drivers, plans []ast.Expr // what is passed to job.Main and to job.Define
	functions      map[types.Object]*ast.FuncDecl
	methods        map[string][]*ast.FuncDecl
	values         map[types.Object][]ast.Expr // what variables are given as the program starts
	atomics        map[types.Object]bool       // variables and fields whose type is from sync/atomic
	changes        map[*types.Var]bool         // whether a function writes through this parameter
}

func newProgram() *program {
	return &program{
		files:     token.NewFileSet(),
		info:      &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}},
		packages:  map[string]*types.Package{},
		waived:    map[string]bool{},
		functions: map[types.Object]*ast.FuncDecl{},
		methods:   map[string][]*ast.FuncDecl{},
		values:    map[types.Object][]ast.Expr{},
		atomics:   map[types.Object]bool{},
		changes:   map[*types.Var]bool{},
	}
}

// A listing is what "go list" says of a package.
type listing struct {
	ImportPath, Name, Dir            string
	GoFiles, CgoFiles, Imports, Deps []string
	DepOnly                          bool
	Module                           *struct {
		Main    bool
		Replace *struct{ Version string }
	}
}

// isUsers is true of packages that the user can edit, and of others' plan functions,
// but not of Howdah's own library, even if the job is kept in a clone of it.
func (l listing) isUsers(library map[string]bool) bool {
	switch {
	case !l.DepOnly || slices.Contains(l.Imports, jobPackage):
		return true
	case l.Module == nil || library[l.ImportPath]:
		return false
	}
	return l.Module.Main || l.Module.Replace != nil && l.Module.Replace.Version == ""
}

func load(goCommand func(args ...string) *exec.Cmd, pkg string) (*program, error) {
	var stderr bytes.Buffer
	list := goCommand("list", "-deps", "-json=ImportPath,Name,Dir,GoFiles,CgoFiles,Imports,Deps,DepOnly,Module", "--", pkg)
	list.Stderr = &stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	var listings []listing // each after its imports
	library := map[string]bool{jobPackage: true}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var l listing
		if err := decoder.Decode(&l); err != nil {
			return nil, err
		}
		if listings = append(listings, l); l.ImportPath == jobPackage {
			for _, dependency := range l.Deps {
				library[dependency] = true
			}
		}
	}
	p := newProgram()
	for _, l := range listings {
		if !l.isUsers(library) {
			p.packages[l.ImportPath] = emptyPackage(l.ImportPath, l.Name)
			continue
		}
		names := slices.Concat(l.GoFiles, l.CgoFiles)
		for i, name := range names {
			names[i] = filepath.Join(l.Dir, name)
		}
		if err := p.add(l.ImportPath, names...); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func emptyPackage(importPath, name string) *types.Package {
	empty := types.NewPackage(importPath, name)
	empty.MarkComplete()
	return empty
}

// Import makes a program a [types.Importer].
func (p *program) Import(importPath string) (*types.Package, error) {
	if known := p.packages[importPath]; known != nil {
		return known, nil
	}
	return emptyPackage(importPath, path.Base(importPath)), nil
}

func (p *program) add(importPath string, fileNames ...string) error {
	var files []*ast.File
	for _, name := range fileNames {
		file, err := parser.ParseFile(p.files, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: p, FakeImportC: true, Error: func(error) {}}
	p.packages[importPath], _ = config.Check(importPath, p.files, files, p.info)
	for _, file := range files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if strings.HasPrefix(comment.Text, waiver) {
					p.waived[p.place(comment.Pos())] = true
				}
			}
		}
		ast.PreorderStack(file, nil, p.index)
	}
	return nil
}

func (p *program) index(node ast.Node, stack []ast.Node) bool {
	switch n := node.(type) {
	case *ast.FuncDecl:
		if n.Body == nil {
			break
		}
		if p.functions[p.info.Defs[n.Name]] = n; n.Recv != nil {
			p.methods[n.Name.Name] = append(p.methods[n.Name.Name], n)
		}
	case *ast.Field:
		p.noteAtomics(n.Names, n.Type)
	case *ast.ValueSpec:
		p.noteAtomics(n.Names, n.Type)
		for i, name := range n.Names {
			p.give(name, n.Values, i)
		}
	case *ast.AssignStmt:
		if n.Tok == token.DEFINE || atStart(stack) {
			for i, target := range n.Lhs {
				p.give(target, n.Rhs, i)
			}
		}
	case *ast.CallExpr:
		if p.isDefine(n) {
			p.plans = append(p.plans, n.Args...)
		} else if from, name := p.imported(n.Fun); from == jobPackage && (name == "Main" || name == "Run") && len(n.Args) > 0 {
			p.drivers = append(p.drivers, n.Args[len(n.Args)-1])
		}
	}
	return true
}

func (p *program) noteAtomics(names []*ast.Ident, typ ast.Expr) {
	if from, _ := p.imported(typ); from == "sync/atomic" {
		for _, name := range names {
			p.atomics[p.info.Defs[name]] = true
		}
	}
}

func (p *program) give(target ast.Expr, values []ast.Expr, i int) {
	if a, ok := p.accessOf(target); ok && len(values) > 0 {
		p.values[a.variable] = append(p.values[a.variable], values[min(i, len(values)-1)])
	}
}

// atStart reports whether a statement lies directly in main or init.
func atStart(stack []ast.Node) bool {
	for _, node := range slices.Backward(stack) {
		switch n := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.FuncDecl:
			return n.Recv == nil && (n.Name.Name == "main" || n.Name.Name == "init")
		}
	}
	return false
}

func (p *program) isDefine(call *ast.CallExpr) bool {
	from, name := p.imported(call.Fun)
	return from == jobPackage && name == "Define"
}

// imported returns the package and the name in an expression such as os.Getenv.
func (p *program) imported(e ast.Expr) (importPath, name string) {
	if selector, ok := uninstantiated(e).(*ast.SelectorExpr); ok {
		if qualifier, ok := selector.X.(*ast.Ident); ok {
			if pkg, ok := p.info.Uses[qualifier].(*types.PkgName); ok {
				return pkg.Imported().Path(), selector.Sel.Name
			}
		}
	}
	return "", ""
}

func uninstantiated(e ast.Expr) ast.Expr {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return e.X
	case *ast.IndexListExpr:
		return e.X
	default:
		return e
	}
}
