// Package host reads facts about this machine: files under a root prefix, processes and clocks.
//
// Other users can write some of these files, so every read has a size limit and never waits for
// a writer. The procfs library is not used because it blocks on a FIFO, and because it cuts a
// file at 1 MiB without an error.
package host

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A Root is the prefix of host paths: "/", or where the host's file system is mounted.
type Root string

// Path returns a host path with the root prefix.
func (r Root) Path(elem ...string) string {
	return filepath.Join(append([]string{string(r)}, elem...)...)
}

// BootID returns the kernel's id of this boot. If the root has no such file, the running kernel's
// id is used.
func (r Root) BootID() (string, error) {
	const path = "/proc/sys/kernel/random/boot_id"
	data, err := readHead(r.Path(path), 64)
	// After a system error the file may still exist, and a different id would reset the counters.
	_, isSystemError := errors.AsType[unix.Errno](err)
	mayExist := isSystemError && !Absent(err)
	if err != nil && !mayExist {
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

// ReadBootTime is like BootTime, and also returns why the date is unknown.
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

// Hostname returns the host name under the root or, if there is none, that of this process.
func (r Root) Hostname() string {
	data, _ := readHead(r.Path("proc/sys/kernel/hostname"), 64)
	name := strings.TrimSpace(string(data))
	if name == "" {
		name, _ = os.Hostname() // on an error the name stays empty
	}
	return strings.ToValidUTF8(name, "")
}
