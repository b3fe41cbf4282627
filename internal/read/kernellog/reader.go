// Package kernellog finds the NVIDIA driver's errors in the kernel log.
package kernellog

import (
	"bytes"
	"errors"
	"io/fs"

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
	next uint64 // Log.Next at the position of fd
}

// Read returns the errors from a sequence number on. With an error, it returns what it had so far.
func (r *Reader) Read(next uint64) (observed.KernelLog, error) {
	l := observed.KernelLog{Next: next}
	add := func(line []byte) { addRecord(&l, line) }
	if next < r.next {
		r.Close() // the last tally was not saved
	}

	path := r.Root.Path("dev/kmsg")
	var st unix.Stat_t
	if !r.open && unix.Stat(path, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFCHR {
		data, err := host.ReadFile(path, fileLimit)
		for line := range bytes.Lines(data) {
			if bytes.HasSuffix(line, []byte("\n")) { // or it is still being written
				add(line)
			}
		}
		return l, err
	}
	if err := r.readDevice(path, add); err != nil {
		r.Close()
		return l, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	r.next = l.Next
	return l, nil
}

// addRecord notes a record, unless an earlier cycle has.
func addRecord(l *observed.KernelLog, line []byte) {
	rec, ok := parseRecord(line)
	if !ok || rec.sequence < l.Next {
		return
	}
	l.Lost += rec.sequence - l.Next
	l.Next = rec.sequence + 1
	if xid, ok := parseEvent(rec.text); ok && rec.kernel {
		xid.Micros = rec.micros
		l.Xids = append(l.Xids, xid)
	}
}

// readDevice uses raw reads, because os.File would wait for more at the end.
func (r *Reader) readDevice(path string, add func([]byte)) (err error) {
	if !r.open {
		if r.fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
			return err
		}
		r.open = true
	}
	buffer := make([]byte, 8192) // the longest record; a shorter buffer would lose it
	for range maxRecords {
		n, err := unix.Read(r.fd, buffer)
		switch {
		case errors.Is(err, unix.EPIPE), errors.Is(err, unix.EINTR): // an overrun shows in the sequence
		case errors.Is(err, unix.EAGAIN):
			return nil
		case err != nil:
			return err
		case n == 0:
			return errors.New("not the kernel log") // such as /dev/null, in a container
		default:
			add(buffer[:n])
		}
	}
	return nil
}

// Close releases the device.
func (r *Reader) Close() {
	if r.open {
		unix.Close(r.fd)
	}
	r.open, r.next = false, 0
}
