// Package rig runs the built binary on a simulated host with fake driver libraries. Tests and
// the benchmark share it. It panics when its own set-up fails.
package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"gpu-textfile-collector/internal/write/atomicfile"
)

// Must panics on an error.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}

// Get returns the value, or panics on the error.
func Get[T any](value T, err error) T {
	Must(err)
	return value
}

// Output runs a command in a directory, and returns what it printed.
func Output(dir, name string, args ...string) string {
	cmd := exec.Command(name, args...)
	var stderr strings.Builder
	cmd.Dir = dir
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("%s %s: %v\n%s%s", name, strings.Join(args, " "), err, out, stderr.String()))
	}
	return strings.TrimSpace(string(out))
}

var repoRoot = sync.OnceValue(func() string { return filepath.Dir(Output(".", "go", "env", "GOMOD")) })

// Repo returns the path of a file in the repository.
func Repo(elem ...string) string { return filepath.Join(append([]string{repoRoot()}, elem...)...) }

// BuildBinary builds a main package of the repository, with flags for go build.
func BuildBinary(out, pkg string, flags ...string) string {
	Output(Repo(), "go", append(append([]string{"build", "-o", out}, flags...), pkg)...)
	return out
}

// DependOnSources makes `go test` run again after any change to the product. The test cache tracks
// the files that a test opens, but not those that a compiler started by the test opens. Call it
// from a test, because the cache ignores what TestMain opens.
var DependOnSources = sync.OnceFunc(func() {
	for _, top := range []string{"main.go", "version.go", "go.mod", "CHANGELOG.md", "backend", "collector", "internal", "testdata"} {
		Must(filepath.WalkDir(Repo(top), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		}))
	}
})

// The sets of libraries that BuildLibraries makes, each in a directory of that name.
const (
	Current  = "current"
	Old470   = "470"
	Future   = "future"
	Bare     = "bare"
	NoDCGM   = "no-dcgm"
	NoDriver = "none"
)

// BuildLibraries builds the fake libraries into directories below dir.
func BuildLibraries(dir string) {
	const nvml, dcgm = "libnvidia-ml.so.1", "libdcgm.so.4"
	for _, set := range []string{Current, Old470, Future, Bare, NoDCGM, NoDriver} {
		// An empty file fails to load, and also hides a real library on the machine.
		WriteFile(filepath.Join(dir, set, nvml), "")
		WriteFile(filepath.Join(dir, set, dcgm), "")
	}
	var builds sync.WaitGroup
	for _, set := range []string{Old470, Future, Bare} {
		builds.Go(func() {
			BuildLibrary("gcc", "nvml", filepath.Join(dir, set, nvml), "-Wl,--version-script=nvml-"+set+".map")
		})
	}
	BuildLibrary("gcc", "nvml", filepath.Join(dir, Current, nvml))
	BuildLibrary("gcc", "dcgm", filepath.Join(dir, Current, dcgm))
	builds.Wait()
	WriteFile(filepath.Join(dir, NoDCGM, nvml), ReadFile(filepath.Join(dir, Current, nvml)))
}

// BuildLibrary compiles the fake "nvml" or "dcgm".
func BuildLibrary(compiler, api, out string, flags ...string) {
	headers := Output(Repo(), "go", "list", "-f", "{{.Dir}}", "github.com/NVIDIA/go-"+api+"/pkg/"+api)
	flags = append(flags, "-shared", "-Wl,-soname,"+filepath.Base(out), "-fPIC", "-pthread", "-O1", "-Wall", "-Werror", "-Wno-deprecated-declarations",
		"-DNVML_NO_UNVERSIONED_FUNC_DEFS", "-isystem", headers, "-o", out, "scenario.c", "faults.c", "calls.c")
	Must(os.MkdirAll(filepath.Dir(out), 0o755))
	Output(Repo("testdata/fake"), compiler, append(flags, Get(filepath.Glob(Repo("testdata/fake", api+"_*.c")))...)...)
}

// WriteFile replaces a file atomically, and creates its parent directories.
func WriteFile(path, text string) {
	Must(os.MkdirAll(filepath.Dir(path), 0o755))
	Must(atomicfile.ReplaceUnsynced(filepath.Dir(path), 0o644, atomicfile.File{Name: filepath.Base(path), Data: []byte(text)}))
}

// ReadFile returns a file's contents, or "" if there is none.
func ReadFile(path string) string {
	data, err := os.ReadFile(path)
	if !os.IsNotExist(err) {
		Must(err)
	}
	return string(data)
}
