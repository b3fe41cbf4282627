// Package kernellog finds the errors of NVIDIA's GPU, NVSwitch and mlx5 drivers in the kernel log.
package kernellog

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	fileLimit = 64 * host.MiB
	// maxRecords ends a cycle's read during a flood. The next cycle goes on from there.
	maxRecords = 1 << 20
)

// A Reader reads the kernel log under a root. It keeps the device open between cycles,
// because the kernel cannot seek to a record and a fresh read starts at the oldest.
type Reader struct {
	Root host.Root

	fd   int
	open bool
	next uint64 // the sequence number at the position of fd
}

// Read returns the errors from a sequence number on. With an error, it returns what it had so far.
func (r *Reader) Read(next uint64) (observed.KernelLog, error) {
	b := batch{KernelLog: observed.KernelLog{Next: next}}
	if next < r.next {
		r.Close() // the last tally was not saved
	}
	path := r.Root.Path("dev/kmsg")
	if !r.open && isPlainFile(path) {
		err := readFile(path, &b)
		return b.KernelLog, err
	}
	if err := r.readDevice(path, &b); err != nil {
		r.Close()
		return b.KernelLog, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	r.next = b.Next
	return b.KernelLog, nil
}

func isPlainFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

// readFile reads a copy of the log, such as the demo host's.
func readFile(path string, b *batch) error {
	data, err := host.ReadFile(path, fileLimit)
	for line := range bytes.Lines(data) {
		if bytes.HasSuffix(line, []byte("\n")) { // or it is still being written
			b.add(line)
		}
	}
	return err
}

// readDevice uses raw reads, because os.File would wait for more at the end.
func (r *Reader) readDevice(path string, b *batch) error {
	if !r.open {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		r.fd = fd
		r.open = true
	}
	buffer := make([]byte, 8192) // the longest record; a shorter buffer would lose it
	for range maxRecords {
		n, err := unix.Read(r.fd, buffer)
		switch {
		case err == nil && n > 0:
			b.add(buffer[:n])
		case err == nil:
			return errors.New("not the kernel log") // such as /dev/null, in a container
		case errors.Is(err, unix.EPIPE), errors.Is(err, unix.EINTR): // an overrun shows in the sequence
		case errors.Is(err, unix.EAGAIN):
			return nil
		default:
			return err
		}
	}
	return nil
}

// Close releases the device.
func (r *Reader) Close() {
	if r.open {
		unix.Close(r.fd)
	}
	r.open = false
	r.next = 0
}
