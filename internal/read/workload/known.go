package workload

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
)

// A procFolder is /proc, held open to confirm known processes. Nearly all processes of a cycle
// are known, so that takes three system calls each and parses two fields.
type procFolder struct {
	fd     int
	buffer [1024]byte
}

func openProc(root host.Root) *procFolder {
	fd, _ := unix.Open(root.Path("proc"), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) // with -1, nothing is confirmed
	return &procFolder{fd: fd}
}

func (f *procFolder) close() { _ = unix.Close(f.fd) }

// stillRuns reports whether the PID surely has this start time, and is no zombie. On any
// doubt it says no, and the full look-up decides.
func (f *procFolder) stillRuns(pid int, start uint64) bool {
	fd, err := unix.Openat(f.fd, strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	n, err := unix.Read(fd, f.buffer[:])
	_ = unix.Close(fd)
	if err != nil {
		return false
	}
	const stateField, startField = 0, 19 // after the name, which may hold anything
	field := stateField
	for value := range bytes.FieldsSeq(f.buffer[bytes.LastIndexByte(f.buffer[:n], ')')+1 : n]) {
		switch {
		case field == stateField && (value[0] == 'Z' || value[0] == 'X'):
			return false
		case field == startField:
			var text [20]byte
			return bytes.Equal(value, strconv.AppendUint(text[:0], start, 10))
		}
		field++
	}
	return false
}
