package records

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"gpu-textfile-collector/internal/write/atomicfile"

	"golang.org/x/sys/unix"
)

// The records name everyone, so only root can enter the directory. Its files are readable by
// their group, so that a site can give a group access by changing the directory alone.
const (
	dirMode  = 0o700
	fileMode = 0o640
)

func makeDir(dataDir string) error {
	if _, err := os.Stat(Dir(dataDir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dataDir, 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(Dir(dataDir), dirMode); err != nil {
		return err
	}
	return syncDir(dataDir)
}

// create opens a file for writing. It follows no link, and does not wait for a FIFO's reader.
func create(path string, flags int) (f *os.File, size int64, err error) {
	f, err = os.OpenFile(path, flags|os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW|unix.O_NONBLOCK, fileMode)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New(info.Name() + " is not a regular file")
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	if info.Size() == 0 {
		_ = f.Chmod(fileMode) // overrides the units' umask; some file systems have no modes
	}
	return f, info.Size(), nil
}

// appendTo adds all of the lines or none.
func appendTo(path string, lines []byte, durable bool) error {
	if len(lines) == 0 {
		return nil
	}
	f, size, err := create(path, os.O_APPEND)
	if err != nil {
		return err
	}
	err = appendLines(f, size, lines, durable)
	if err != nil {
		_ = f.Truncate(size) // at worst, a torn line stays, and whole ones are repeated
	}
	return errors.Join(err, f.Close())
}

func appendLines(f *os.File, size int64, lines []byte, durable bool) error {
	last := []byte{'\n'}
	if size > 0 {
		if _, err := f.ReadAt(last, size-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' { // end a torn line, or it would corrupt the next one
		lines = append([]byte{'\n'}, lines...)
	}
	if _, err := f.Write(lines); err != nil || !durable {
		return err
	}
	if err := f.Sync(); err != nil || size > 0 {
		return err
	}
	return syncDir(filepath.Dir(f.Name()))
}

// replace puts a new file in place, and returns once that is on the disk.
func replace(dir, name string, data []byte) error {
	atomicfile.Sweep(dir, name)
	if err := atomicfile.Replace(dir, fileMode, atomicfile.File{Name: name, Data: data}); err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, unix.EINVAL) { // not every file system can
		return err
	}
	return nil
}
