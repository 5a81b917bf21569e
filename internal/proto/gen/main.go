// Gen turns the .proto files below the current folder into Go, without protoc.
// Run it with "go generate ./internal/proto".
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/bufbuild/protocompile"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"
)

const root = "github.com/howdah-dev/howdah/internal/proto"

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	request, err := compile()
	if err != nil {
		return err
	}
	plugin, err := protogen.Options{}.New(request)
	if err != nil {
		return err
	}
	for _, file := range plugin.Files {
		out := gengo.GenerateFile(plugin, file)
		for _, service := range file.Services {
			writeClient(out, service)
			writeServer(out, service)
		}
	}
	response := plugin.Response()
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	for _, file := range response.File {
		if err := os.WriteFile(file.GetName(), []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// compile parses every file and lists each after its imports, as protogen needs.
func compile() (*pluginpb.CodeGeneratorRequest, error) {
	names, err := filepath.Glob("*/*.proto")
	if err != nil {
		return nil, err
	}
	compiler := protocompile.Compiler{
		Resolver:       &protocompile.SourceResolver{},
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(context.Background(), names...)
	if err != nil {
		return nil, err
	}
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: names, Parameter: new("paths=source_relative")}
	added := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i))
		}
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(file))
		*request.Parameter += ",M" + file.Path() + "=" + path.Join(root, path.Dir(file.Path()))
	}
	for _, file := range files {
		add(file)
	}
	return request, nil
}

var (
	shared      = protogen.GoImportPath(root)
	contextType = protogen.GoImportPath("context").Ident("Context")
)

func writeClient(out *protogen.GeneratedFile, service *protogen.Service) {
	client := service.GoName + "Client"
	out.P("// ", client, " calls the ", service.GoName, " service.")
	out.P("type ", client, " struct{ ", shared.Ident("Invoker"), " }")
	for _, m := range service.Methods {
		out.P()
		out.P(m.Comments.Leading, "func (c ", client, ") ", m.GoName, "(ctx ", contextType,
			", request *", m.Input.GoIdent, ") (*", m.Output.GoIdent, ", error) {")
		out.P("return ", shared.Ident("Call"), "[", m.Output.GoIdent, "](ctx, c.Invoker, ", wireName(m), ", request)")
		out.P("}")
	}
}

func writeServer(out *protogen.GeneratedFile, service *protogen.Service) {
	server := service.GoName + "Server"
	out.P("// ", server, " answers the ", service.GoName, " service.")
	out.P("type ", server, " interface {")
	for _, m := range service.Methods {
		out.P(m.GoName, "(", contextType, ", *", m.Input.GoIdent, ") (*", m.Output.GoIdent, ", error)")
	}
	out.P("}")
	out.P("// ", service.GoName, "Methods binds the service's calls to server.")
	out.P("func ", service.GoName, "Methods(server ", server, ") []", shared.Ident("Method"), " {")
	out.P("return []", shared.Ident("Method"), "{")
	for _, m := range service.Methods {
		out.P(shared.Ident("NewMethod"), "(", wireName(m), ", server.", m.GoName, "),")
	}
	out.P("}}")
}

func wireName(m *protogen.Method) string { return strconv.Quote(string(m.Desc.Name())) }
