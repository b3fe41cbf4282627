package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// MiB is the unit of size limits.
const MiB = 1 << 20

// ReadFile returns the contents of a regular file. It refuses a file of more than limit bytes.
func ReadFile(path string, limit int) ([]byte, error) {
	f, err := openRegular(path, 0)
	if err != nil {
		return nil, err
	}
	defer f.close()
	if f.size > int64(limit) {
		return nil, readError(path, TooLarge(limit))
	}
	data, err := f.readUpTo(limit + 1) // a file in /proc has the size 0, whatever it holds
	if len(data) > limit {
		return nil, readError(path, TooLarge(limit))
	}
	return data, err
}

// readHead returns the first n bytes of a regular file, or all of a shorter one.
func readHead(path string, n int) ([]byte, error) {
	f, err := openRegular(path, 0)
	if err != nil {
		return nil, err
	}
	defer f.close()
	return f.readUpTo(n)
}

// ReadTail returns the last n bytes of a regular file, or all of a shorter one, and the time of
// its last change. It does not follow a symbolic link.
func ReadTail(path string, n int64) ([]byte, time.Time, error) {
	f, err := openRegular(path, unix.O_NOFOLLOW)
	if err != nil {
		return nil, time.Time{}, err
	}
	defer f.close()
	if _, err := unix.Seek(f.fd, max(f.size-n, 0), io.SeekStart); err != nil {
		return nil, time.Time{}, readError(path, err)
	}
	tail, err := f.readUpTo(int(n))
	return tail, f.modified, err
}

// A regularFile is open for reading. It is not an os.File, because that waits for ever if a
// driver answers the read of a sysfs file with EAGAIN.
type regularFile struct {
	fd       int
	path     string
	size     int64
	modified time.Time
}

func openRegular(path string, extraFlags int) (*regularFile, error) {
	// Without O_NONBLOCK, a FIFO in the file's place would block the open.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY|extraFlags, 0)
	if err != nil {
		return nil, readError(path, err)
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errors.New("not a regular file")
	}
	if err != nil {
		unix.Close(fd)
		return nil, readError(path, err)
	}
	return &regularFile{fd: fd, path: path, size: stat.Size, modified: time.Unix(stat.Mtim.Unix())}, nil
}

func (f *regularFile) close() { unix.Close(f.fd) }

// Read implements io.Reader.
func (f *regularFile) Read(buffer []byte) (int, error) {
	n, err := unix.Read(f.fd, buffer)
	switch {
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil:
		return 0, readError(f.path, err)
	case n == 0:
		return 0, io.EOF
	default:
		return n, nil
	}
}

func (f *regularFile) readUpTo(n int) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, min(int(f.size), n)+2*bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(f, int64(n))); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// Names lists a directory, in no order. It refuses one with more than a million entries.
func Names(dir string) ([]string, error) {
	const limit = 1_000_000
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(limit + 1)
	if len(names) > limit {
		return nil, fmt.Errorf("read %s: more than the limit of %d entries", dir, limit)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

// Stamp returns a string that changes whenever the file is replaced or written.
func Stamp(path string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return "", readError(path, err)
	}
	return fmt.Sprintf("%d/%d/%d", stat.Ino, stat.Size, stat.Ctim.Nano()), nil
}

// SameFile reports whether two paths are equal, or lead to the same file or directory.
func SameFile(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
