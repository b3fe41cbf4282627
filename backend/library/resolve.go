package library

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is the kernel's own limit.
const maxLinks = 40

// resolve returns the real path of a file below root. An absolute link below root starts from
// root, as Debian's alternatives do on a host that is mounted in a container. With rootOnly, it
// fails if any other user could change what the path leads to.
func resolve(root, file string, rootOnly bool) (string, error) {
	root, err := walk("/", root, rootOnly)
	if err != nil {
		return "", err
	}
	path, err := walk(root, file, rootOnly)
	if err != nil || !rootOnly {
		return path, err
	}
	// In a sticky directory such as /tmp, others could have put a library that this one needs.
	info, err := os.Lstat(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	return path, checkOwner(filepath.Dir(path), info, false)
}

func walk(root, file string, rootOnly bool) (string, error) {
	at := root
	rest := strings.Split(file, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		if rest[0] == ".." && at == root {
			next = root
		}
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err == nil && rootOnly {
			err = checkOwner(next, info, true)
		}
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", err
		}
		links++
		if links > maxLinks {
			return "", &fs.PathError{Op: "follow", Path: next, Err: syscall.ELOOP}
		}
		if filepath.IsAbs(target) {
			at = root
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, nil
}

// checkOwner fails a file that a user other than root can change.
func checkOwner(path string, info fs.FileInfo, allowSticky bool) error {
	mode := info.Mode()
	guarded := mode&fs.ModeSymlink != 0 || (allowSticky && mode.IsDir() && mode&fs.ModeSticky != 0)
	if info.Sys().(*syscall.Stat_t).Uid != 0 || (mode&0o022 != 0 && !guarded) {
		return fmt.Errorf("a user other than root can write to %s, so root runs no code from there; `chown root` and `chmod go-w` it", path)
	}
	return nil
}
