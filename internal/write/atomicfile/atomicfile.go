// Package atomicfile replaces files so that a reader sees the old contents or the new, never a part.
package atomicfile

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// A File is a name and its new contents.
type File struct {
	Name string
	Data []byte
}

// Replace writes all the files beside their targets, and only then renames them, in order.
// The mode holds under any umask.
func Replace(dir string, mode fs.FileMode, files ...File) error {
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
	for _, p := range pending {
		if err := p.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	return nil
}

// Target returns the file that a temporary one was meant to replace. SIGKILL leaves those behind.
func Target(temporary string) (name string, ok bool) {
	name, hidden := strings.CutPrefix(strings.TrimRight(temporary, "0123456789"), ".")
	return name, hidden && len(name)+1 < len(temporary)
}
