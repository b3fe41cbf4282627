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

// Replace first writes all files under temporary names, and then renames them in order. Each file
// is synced to disk before its rename. The umask does not affect the mode.
func Replace(dir string, mode fs.FileMode, files ...File) error {
	return replace(dir, mode, files, true)
}

// ReplaceUnsynced is like Replace, but does not wait for the disk. It is for files that are not
// needed after a reboot.
func ReplaceUnsynced(dir string, mode fs.FileMode, files ...File) error {
	return replace(dir, mode, files, false)
}

func replace(dir string, mode fs.FileMode, files []File, sync bool) error {
	var pending []*renameio.PendingFile
	defer func() {
		for _, p := range pending {
			_ = p.Cleanup() // if this fails, a later run removes the file
		}
	}()
	for _, f := range files {
		// The temporary file is in the target's directory. One from $TMPDIR would keep its SELinux label.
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
		if err := commit(pending[0], filepath.Join(dir, f.Name), sync); err != nil {
			return err
		}
		pending = pending[1:]
	}
	return nil
}

// commit closes a temporary file and renames it. renameio cannot do that without a sync.
func commit(p *renameio.PendingFile, target string, sync bool) error {
	if sync {
		return p.CloseAtomicallyReplace()
	}
	if err := p.File.Close(); err != nil {
		return err
	}
	return unix.Rename(p.Name(), target)
}

// Target reports whether a name is that of a temporary file, and returns the name of the file that
// it was meant to replace. A run that is killed leaves temporary files behind.
func Target(temporary string) (name string, ok bool) {
	withoutNumber := strings.TrimRight(temporary, "0123456789")
	name, hidden := strings.CutPrefix(withoutNumber, ".")
	return name, hidden && withoutNumber != temporary
}

// Sweep removes the temporary files that killed runs have left for a file. Only the file's single
// writer may call it. It ignores errors, because the next call tries again.
func Sweep(dir, name string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if target, ok := Target(entry.Name()); ok && target == name {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
