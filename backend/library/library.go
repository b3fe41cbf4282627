// Package library finds and loads the driver's libraries.
package library

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/NVIDIA/go-nvml/pkg/dl"

	"gpu-textfile-collector/backend"
)

// operatorRoot is where the GPU Operator mounts its driver container.
const operatorRoot = "run/nvidia/driver"

// A place is a directory below a root. An absolute link in it starts from that root.
type place struct{ root, dir string }

// places returns where to look for a library that the loader does not find.
func places(root string) []place {
	triplet := "usr/lib/x86_64-linux-gnu"
	if runtime.GOARCH == "arm64" {
		triplet = "usr/lib/aarch64-linux-gnu"
	}
	operator := filepath.Join(root, operatorRoot)
	all := []place{{operator, triplet}, {operator, "usr/lib64"}, {root, "home/kubernetes/bin/nvidia/lib64"}}
	if root != "/" { // in a container, whose loader does not know the host's directories
		all = append(all, place{root, triplet}, place{root, "usr/lib64"}, place{root, "usr/lib"})
	}
	return all
}

// Load loads a library permanently, and returns its path. Whoever then asks the loader for it by
// name gets this one. That is why no directory is added to the loader's path: the directory of
// another system also holds another libc.
func Load(name string, o backend.Options) (string, error) {
	root, err := filepath.Abs(filepath.Join(o.Root, "/"))
	if err != nil {
		return "", notFound(name, err)
	}
	if o.LibraryPath != "" {
		path, err := loadFrom(named(o.LibraryPath, root), name)
		return path, notFound(name+" from "+o.LibraryPath, err)
	}
	path, loaderErr := open(name)
	if loaderErr == nil {
		return path, nil
	}
	for _, p := range places(root) {
		if path, err := loadFrom(p, name); !absent(err) {
			return path, notFound(name+" from "+filepath.Join(p.root, p.dir), err)
		}
	}
	cause := strings.TrimPrefix(loaderErr.Error(), name+": ")
	return "", notFound(name, fmt.Errorf("%s; nor is it in the GPU Operator's or GKE's directory", cause))
}

// DevicesOnlyInOperator reports whether the GPU Operator's driver container has the driver's
// device nodes, and the host has not. NVML looks for them only in /dev.
func DevicesOnlyInOperator(root string) bool {
	const control = "nvidiactl"
	root = filepath.Join(root, "/")
	return In(filepath.Join(root, operatorRoot, "dev"), control) && !In(filepath.Join(root, "dev"), control)
}

// In reports whether a directory has an entry of that name.
func In(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// named returns the place of a directory that the user named, which may lie below the host's root.
func named(dir, root string) place {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	for _, root := range []string{filepath.Join(root, operatorRoot), root} {
		if below, err := filepath.Rel(root, dir); err == nil && filepath.IsLocal(below) {
			return place{root, below}
		}
	}
	return place{"/", dir}
}

func loadFrom(p place, name string) (string, error) {
	path, err := resolve(p.root, filepath.Join(p.dir, name), os.Geteuid() == 0)
	if err != nil {
		return "", err
	}
	return open(path)
}

func open(name string) (string, error) {
	lib := dl.New(name, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
	if err := lib.Open(); err != nil {
		return "", err
	}
	path, err := lib.Path()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path) // the file's own name has the driver's version
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func notFound(what string, err error) error {
	if err == nil {
		return nil
	}
	return backend.Faultf(backend.LibraryNotFound, "cannot load %s: %v", what, err)
}
