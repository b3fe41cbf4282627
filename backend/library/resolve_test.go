package library

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// debian lays a library out as Debian does, behind absolute links, and returns the root.
func debian(t *testing.T) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err, os.MkdirAll(root+"/usr/lib/nvidia", 0o755), os.MkdirAll(root+"/etc/alternatives", 0o755),
		os.WriteFile(root+"/usr/lib/nvidia/lib.535", nil, 0o644), os.Symlink("../nvidia/lib.535", root+"/usr/lib/nvidia/lib.1"),
		os.Symlink("/usr/lib/nvidia/lib.1", root+"/etc/alternatives/lib.1"), os.Symlink("/etc/alternatives/lib.1", root+"/usr/lib/lib.1"))
	return root
}

func TestLinksAreFollowedInsideTheRoot(t *testing.T) {
	root := debian(t)
	must(t, os.Symlink("../../../../usr/lib/lib.1", root+"/usr/climb"), os.Symlink("loop", root+"/loop"))
	for _, file := range []string{"usr/lib/lib.1", "usr/climb"} {
		if got, err := resolve(root, file, false); got != root+"/usr/lib/nvidia/lib.535" {
			t.Errorf("%s: got %q, %v", file, got, err)
		}
	}
	if _, err := resolve(root, "loop", false); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop: got %v", err)
	}
	if _, err := resolve(root, "usr/lib64/lib.1", false); !absent(err) {
		t.Errorf("no such dir: got %v", err)
	}
}

func TestRootTrustsOnlyWhatNoOneElseCanChange(t *testing.T) {
	if os.Geteuid() != 0 {
		if _, err := resolve(debian(t), "usr/lib/lib.1", true); err == nil {
			t.Error("this user's own files were taken for root's")
		}
		return
	}
	for _, c := range []struct {
		path    string
		mode    os.FileMode
		uid     int
		trusted bool
	}{
		{"/usr", 0o755, 0, true},
		{"/usr", 0o777 | os.ModeSticky, 0, true},
		{"/usr/lib/nvidia", 0o777 | os.ModeSticky, 0, false},
		{"", 0o757, 0, false},
		{"/etc/alternatives", 0o775, 0, false},
		{"/usr/lib", 0o755, 1001, false},
		{"/usr/lib/nvidia/lib.535", 0o666, 0, false},
		{"/usr/lib/lib.1", 0, 1001, false},
	} {
		root := debian(t)
		if must(t, os.Lchown(root+c.path, c.uid, 0)); c.mode != 0 {
			must(t, os.Chmod(root+c.path, c.mode))
		}
		_, err := resolve(root, "usr/lib/lib.1", true)
		if (err == nil) != c.trusted || (err != nil && !strings.Contains(err.Error(), root+c.path+",")) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestNamedFolderKnowsItsRoot(t *testing.T) {
	for dir, want := range map[string]place{
		"/host/usr/lib":                   {"/host", "usr/lib"},
		"/host/run/nvidia/driver/usr/lib": {"/host/run/nvidia/driver", "usr/lib"},
		"/hostile/lib":                    {"/", "/hostile/lib"},
	} {
		if got := named(dir, "/host"); got != want {
			t.Errorf("%s: got %v", dir, got)
		}
	}
}
