// Package workload names the process behind a PID and its owner: a pod, batch job, container,
// system service or user. It asks no daemon, and reads only /proc and files on the host.
package workload

import (
	"strings"
	"unicode/utf8"
)

// maxLabel is the longest label value, in bytes.
const maxLabel = 256

// Clean turns any bytes into a valid label value. Invalid UTF-8 would make node_exporter drop the whole file.
func Clean(s string) string {
	s = strings.ToValidUTF8(s[:min(len(s), maxLabel+utf8.UTFMax)], "\uFFFD")
	if len(s) > maxLabel {
		s = strings.ToValidUTF8(s[:maxLabel], "")
	}
	return strings.Clone(s) // so that the file's buffer can be freed
}
