// Package host reads the facts of this machine: files under a root prefix, processes and clocks.
// Every read is bounded, because some of these files are written by others. That is why it does
// not use procfs, whose reads have no limit and hang on a FIFO.
package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// MiB is the unit of size limits.
const MiB = 1 << 20

// A Root is the prefix of host paths: "/", or where the host's file system is mounted.
type Root string

// Path returns the place of a host path under the root.
func (r Root) Path(elem ...string) string {
	return filepath.Join(append([]string{string(r)}, elem...)...)
}

// ReadFile returns a regular file, and refuses one that is larger than limit.
func ReadFile(path string, limit int) ([]byte, error) { return read(path, limit, false) }

// readHead returns no more than the first n bytes of a regular file.
func readHead(path string, n int) ([]byte, error) { return read(path, n, true) }

// read avoids os.File, whose poller set-up doubles the cost of the small files in /proc.
func read(path string, limit int, cut bool) ([]byte, error) {
	failed := func(err error) error { return &fs.PathError{Op: "read", Path: path, Err: err} }

	// O_NONBLOCK, or a FIFO in the file's place would hang the open.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, failed(err)
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, failed(err)
	}
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, failed(errors.New("not a regular file"))
	}
	if st.Size > int64(limit) && !cut {
		return nil, failed(TooLarge(limit))
	}

	data := make([]byte, 0, min(max(int(st.Size), 511), limit)+1)
	for len(data) <= limit {
		if len(data) == cap(data) {
			data = slices.Grow(data, len(data))
		}
		n, err := unix.Read(fd, data[len(data):cap(data)])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return nil, failed(err)
		case n == 0:
			return data, nil
		default:
			data = data[:len(data)+n]
		}
	}
	if !cut {
		return nil, failed(TooLarge(limit))
	}
	return data[:limit], nil
}

// TooLarge is the error for a file that exceeds its limit.
func TooLarge(limit int) error {
	if limit < MiB {
		return fmt.Errorf("larger than the limit of %d KiB", limit>>10)
	}
	return fmt.Errorf("larger than the limit of %d MiB", limit/MiB)
}

// Absent reports whether an error only says that a file, or its process, is not there.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENOTDIR)
}

// Cause strips the operation and path from a file error, for messages that name them better.
func Cause(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

// Stamp returns a string that changes whenever the file is replaced or written.
func Stamp(path string) (string, error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return fmt.Sprintf("%d/%d/%d", st.Ino, st.Size, st.Ctim.Nano()), nil
}

// Uptime reads the boot clock, which setting the date does not move.
func Uptime() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &ts) // cannot fail with a valid clock and pointer
	return time.Duration(ts.Nano())
}

// Suspended returns how long the host has been suspended since boot. The monotonic clock stands
// still in that time, and the boot clock does not.
func Suspended() time.Duration {
	var awake unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &awake) // as in Uptime
	return (Uptime() - time.Duration(awake.Nano())).Round(time.Second)
}

// BootID returns the kernel's id of this boot. A root without one gets the running kernel's.
func (r Root) BootID() (string, error) {
	const path = "/proc/sys/kernel/random/boot_id"
	data, err := readHead(r.Path(path), 64)
	// A passing error is no proof that the root has none, and another id would reset the counters.
	if _, system := errors.AsType[unix.Errno](err); Absent(err) || err != nil && !system {
		data, err = readHead(path, 64)
	}
	id := strings.ToValidUTF8(strings.TrimSpace(string(data)), "")
	if err == nil && id == "" {
		err = fmt.Errorf("read %s: it is empty", r.Path(path))
	}
	return id, err
}

// BootTime returns the date of the boot in seconds since 1970, or 0 if it is unknown.
func (r Root) BootTime() int64 {
	seconds, _ := r.ReadBootTime()
	return seconds
}

// ReadBootTime is BootTime with the reason why it is unknown.
func (r Root) ReadBootTime() (int64, error) {
	data, err := ReadFile(r.Path("proc/stat"), 4*MiB)
	if err != nil {
		return 0, err
	}
	for line := range bytes.Lines(data) {
		if value, ok := bytes.CutPrefix(line, []byte("btime ")); ok {
			if seconds, err := strconv.ParseInt(string(bytes.TrimSpace(value)), 10, 40); err == nil {
				return seconds, nil
			}
		}
	}
	return 0, fmt.Errorf("read %s: no btime line", r.Path("proc/stat"))
}

// Hostname returns the host's name: the kernel's under the root, else this process's.
func (r Root) Hostname() string {
	data, _ := readHead(r.Path("proc/sys/kernel/hostname"), 64)
	name := strings.TrimSpace(string(data))
	if name == "" {
		name, _ = os.Hostname() // an empty name is the best there is
	}
	return strings.ToValidUTF8(name, "")
}

// Names lists a folder, in no order, and refuses one with more than a million entries.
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

// ReadTail returns no more than the last n bytes of a file, and when it was written.
func ReadTail(path string, n int64) ([]byte, time.Time, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, time.Time{}, err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, time.Time{}, err
	}
	tail := make([]byte, min(st.Size, n))
	count, err := unix.Pread(fd, tail, st.Size-int64(len(tail)))
	return tail[:max(count, 0)], time.Unix(st.Mtim.Unix()), err
}

// SameFile reports whether two paths are equal, or lead to the same file or folder.
func SameFile(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
