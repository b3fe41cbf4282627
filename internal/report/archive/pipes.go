package archive

import (
	"fmt"
	"io"
	"os"

	"gpu-textfile-collector/internal/read/host"
)

// maxSpool bounds the temporary copy of a pipe.
const maxSpool = 1024 * host.MiB

// A spool is a copy of what came through a pipe, for a second pass. Since that is rarely needed,
// a failure to keep the copy is an error only then.
type spool struct {
	file *os.File
	size int64
	err  error
}

func newSpool() *spool {
	file, err := os.CreateTemp("", "gpu-usage")
	if err == nil {
		err = os.Remove(file.Name()) // nothing stays, however the process ends
	}
	return &spool{file: file, err: err}
}

func (s *spool) Write(data []byte) (int, error) {
	s.size += int64(len(data))
	switch {
	case s.err != nil:
	case s.size > maxSpool:
		s.err = host.TooLarge(maxSpool)
		s.file.Close() // it is of no use now, and may be in memory
	default:
		_, s.err = s.file.Write(data)
	}
	return len(data), nil //nolint:nilerr // only a second reading needs the copy
}

func (r *Reader) readPipe(name string, open func() (io.ReadCloser, error)) error {
	if copied := r.pipes[name]; copied != nil {
		if copied.err != nil {
			return fmt.Errorf("copies of a record differ, so %s must be read twice, but could not be kept (%w); save it to a file", name, copied.err)
		}
		return r.readLines(io.NewSectionReader(copied.file, 0, copied.size), name)
	}

	pipe, err := open()
	if err != nil {
		return err
	}
	defer pipe.Close()
	if r.Records == nil {
		return r.readLines(pipe, name)
	}
	r.pipes[name] = newSpool()
	return r.readLines(io.TeeReader(pipe, r.pipes[name]), name)
}

func (r *Reader) closePipes() {
	for _, copied := range r.pipes {
		copied.file.Close()
	}
}
