package textfile

import (
	"bytes"
	"path/filepath"
	"strconv"
	"time"

	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/read/host"
)

// StaleAfter is the age at which the shipped alert calls a file stale.
const StaleAfter = owner.StaleAfter

// The main file ends with a comment that names its writer's state directory, so that a second
// writer can be detected. If two writers took turns with separate counters, Prometheus would see a
// counter reset at every other scrape.
const writerComment = "# Written with --state.directory="

func signature(stateDir string) []byte {
	path, _ := filepath.Abs(stateDir) // if this fails, the state cannot be opened either
	return []byte(writerComment + strconv.Quote(path) + "\n")
}

// OtherWriter returns the state directory of another run that has recently written to dir, or "".
func OtherWriter(dir, stateDir string) string {
	const longestLine = 8 << 10
	tail, written, err := host.ReadTail(filepath.Join(dir, FileName("")), longestLine)
	if err != nil || time.Since(written).Abs() > StaleAfter {
		return ""
	}
	at := bytes.LastIndex(tail, []byte("\n"+writerComment))
	if at < 0 {
		return ""
	}
	comment := tail[at+1:]
	if bytes.Equal(comment, signature(stateDir)) {
		return ""
	}
	other, _ := strconv.Unquote(string(bytes.TrimSpace(comment[len(writerComment):])))
	if host.SameFile(other, stateDir) {
		return ""
	}
	return other
}
