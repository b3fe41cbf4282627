package api

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

const module = "gpu-textfile-collector/"

// growing are the constants that count other constants. Their values rise when one is added.
var growing = []string{"NumFields"}

// describeModule returns one line for each fact about the public packages that a program may rely
// on. A compatible change only adds lines.
func describeModule(dir string) (lines []string) {
	exportFiles := map[string]string{}
	var public []string
	listing := rig.Output(dir, "go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Name}} {{.Export}}", "./...")
	for line := range strings.Lines(listing) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		path := fields[0]
		exportFiles[path] = fields[2]
		isLibrary := fields[1] != "main" && fields[2] != ""
		if isLibrary && strings.HasPrefix(path, module) && !strings.Contains(path, "/internal/") {
			public = append(public, path)
		}
	}

	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	for _, path := range public {
		scope := rig.Get(packages.Import(path)).Scope()
		for _, name := range scope.Names() {
			for _, fact := range describeObject(scope.Lookup(name)) {
				lines = append(lines, strings.TrimPrefix(path, module)+": "+fact)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describeObject(object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	nameAndType := object.Name() + " " + typeString(object.Type())
	switch object := object.(type) {
	case *types.Const:
		if slices.Contains(growing, object.Name()) {
			return []string{"const " + nameAndType}
		}
		return []string{"const " + nameAndType + " = " + object.Val().ExactString()}
	case *types.Var:
		return []string{"var " + nameAndType}
	case *types.TypeName:
		return describeType(object.Name(), object.Type())
	default:
		return []string{"func " + nameAndType}
	}
}

func describeType(name string, t types.Type) (facts []string) {
	if types.Comparable(t) {
		facts = append(facts, "comparable "+name)
	}
	if structure, ok := t.Underlying().(*types.Struct); ok {
		facts = append(facts, "type "+name+" struct")
		for field := range structure.Fields() {
			if field.Exported() {
				facts = append(facts, fmt.Sprintf("field %s.%s %s", name, field.Name(), typeString(field.Type())))
			}
			if field.Exported() && field.Embedded() {
				facts = append(facts, fmt.Sprintf("embedded %s.%s", name, field.Name()))
			}
		}
	} else {
		// An interface is one line with all its methods, since a new one breaks its implementations.
		facts = append(facts, "type "+name+" "+typeString(t.Underlying()))
	}

	for receiver, receiverType := range map[string]types.Type{name: t, "(*" + name + ")": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiverType).Methods() {
			if method.Obj().Exported() {
				facts = append(facts, fmt.Sprintf("method %s.%s %s", receiver, method.Obj().Name(), typeString(method.Type())))
			}
		}
	}
	return facts
}

// perField matches the type of an array that has one reading for each field, and grows with NumFields.
var perField = regexp.MustCompile(`^\[\d+\]backend\.Reading$`)

// typeString leaves out the names of a function's parameters and results, which callers do not depend on.
func typeString(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, withoutNames(f.Params()), withoutNames(f.Results()), f.Variadic())
	}
	return perField.ReplaceAllString(types.TypeString(t, (*types.Package).Name), "[NumFields]backend.Reading")
}

func withoutNames(tuple *types.Tuple) *types.Tuple {
	var unnamed []*types.Var
	for v := range tuple.Variables() {
		unnamed = append(unnamed, types.NewParam(token.NoPos, nil, "", v.Type()))
	}
	return types.NewTuple(unnamed...)
}
