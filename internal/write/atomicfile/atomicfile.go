// Package atomicfile replaces files so that a reader sees the old contents or the new, never a part.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// A File is a name and its new contents.
type File struct {
	Name string
	Data []byte
}

// Replace writes all the files beside their targets, and only then renames them, in order.
// The mode holds under any umask.
func Replace(dir string, mode fs.FileMode, files ...File) error {
	return replace(dir, mode, files, func(p *renameio.PendingFile, _ string) error { return p.CloseAtomicallyReplace() })
}

// ReplaceUnsynced is Replace that does not wait for the disk, for files that mean nothing after a reboot.
func ReplaceUnsynced(dir string, mode fs.FileMode, files ...File) error {
	return replace(dir, mode, files, func(p *renameio.PendingFile, target string) error {
		if err := p.File.Close(); err != nil {
			return err
		}
		return unix.Rename(p.Name(), target)
	})
}

func replace(dir string, mode fs.FileMode, files []File, rename func(p *renameio.PendingFile, target string) error) error {
	var pending []*renameio.PendingFile
	defer func() {
		for _, p := range pending {
			_ = p.Cleanup() // a leftover is swept by a later run
		}
	}()
	for _, f := range files {
		// In the target's folder, not in $TMPDIR, whose SELinux label the file would keep.
		p, err := renameio.NewPendingFile(filepath.Join(dir, f.Name), renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode))
		if err != nil {
			return err
		}
		pending = append(pending, p)
		if _, err := p.Write(f.Data); err != nil {
			return err
		}
	}
	for _, f := range files {
		if err := rename(pending[0], filepath.Join(dir, f.Name)); err != nil {
			return err
		}
		pending = pending[1:]
	}
	return nil
}

// Target returns the file that a temporary one was meant to replace. SIGKILL leaves those behind.
func Target(temporary string) (name string, ok bool) {
	name, hidden := strings.CutPrefix(strings.TrimRight(temporary, "0123456789"), ".")
	return name, hidden && len(name)+1 < len(temporary)
}

// Sweep removes the temporary files that killed runs have left for a file. Only that file's one
// writer may call it. What it cannot remove, the next call does.
func Sweep(dir, name string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if target, ok := Target(entry.Name()); ok && target == name {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
