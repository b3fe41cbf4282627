package e2e

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

// countOpens returns a function that says how often each path was opened since its last call.
func countOpens(t *testing.T, paths ...string) func() []int {
	fd := rig.Get(unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC))
	t.Cleanup(func() { unix.Close(fd) })
	position := map[uint32]int{}
	for i, path := range paths {
		// Closes are watched too, or the kernel would merge two opens in a row.
		position[uint32(rig.Get(unix.InotifyAddWatch(fd, path, unix.IN_OPEN|unix.IN_CLOSE)))] = i
	}
	return func() []int {
		counts := make([]int, len(paths))
		events := make([]byte, 1<<16)
		n, _ := unix.Read(fd, events)
		word := func(at int) uint32 { return binary.NativeEndian.Uint32(events[at:]) }
		for at := 0; at < n; at += unix.SizeofInotifyEvent + int(word(at+12)) {
			if word(at+4)&unix.IN_OPEN != 0 {
				counts[position[word(at)]]++
			}
		}
		return counts
	}
}
