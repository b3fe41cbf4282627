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

// The main file ends with a comment that names its writer's state folder. Two writers with
// counters of their own would make those jump to and fro, which reads as one reset after another.
const writerComment = "# Written with --state.directory="

func signature(stateDir string) []byte {
	path, _ := filepath.Abs(stateDir) // without a working folder, there is no state either
	return []byte(writerComment + strconv.Quote(path) + "\n")
}

// OtherWriter returns the state folder of another run that is writing to dir, or "".
func OtherWriter(dir, stateDir string) string {
	const longestLine = 8 << 10
	tail, written, err := host.ReadTail(filepath.Join(dir, FileName("")), longestLine)
	at := bytes.LastIndex(tail, []byte("\n"+writerComment))
	if err != nil || at < 0 || time.Since(written).Abs() > StaleAfter || bytes.Equal(tail[at+1:], signature(stateDir)) {
		return ""
	}
	other, _ := strconv.Unquote(string(bytes.TrimSpace(tail[at+1+len(writerComment):])))
	if host.SameFile(other, stateDir) {
		return ""
	}
	return other
}
