package host

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"
)

func readError(path string, err error) error { return &fs.PathError{Op: "read", Path: path, Err: err} }

// TooLarge returns the error for a file that exceeds its limit.
func TooLarge(limit int) error {
	if limit < MiB {
		return fmt.Errorf("larger than the limit of %d KiB", limit>>10)
	}
	return fmt.Errorf("larger than the limit of %d MiB", limit/MiB)
}

// Absent reports whether an error only says that a file, or its process, does not exist.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENOTDIR)
}

// Cause removes the operation and the path from a file error, for messages that name them already.
func Cause(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}
