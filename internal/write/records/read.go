package records

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"

	"golang.org/x/sys/unix"
)

// Limits of the reader.
const (
	// MaxLine is the length in bytes beyond which a line counts as damaged.
	MaxLine = 128 << 10
	// MaxOpen is how many unfinished records are held at once.
	MaxOpen = 1_000_000
)

// A Reader passes on each record once, however often and in whatever order its id comes.
type Reader struct {
	// Visit must not keep the record.
	Visit func(*model.Record) error

	// Damaged counts the lines that are no record, and Later those of a later format.
	Damaged, Later int
	// FirstDamaged is the place of one of them.
	FirstDamaged string

	parser *parser
	buffer *bufio.Reader
	seen   map[stream]*numbers
	open   map[id]model.Record
}

type stream struct{ host, name string }

type id struct {
	stream
	number uint64
}

// Add takes one record. An interim copy is held back for Finish, in case its successor comes.
func (r *Reader) Add(record *model.Record) error {
	if r.seen == nil {
		r.seen, r.open = map[stream]*numbers{}, map[id]model.Record{}
	}
	key := id{stream{record.Device.Host, record.Stream}, record.Number}
	if record.Open {
		if held, ok := r.open[key]; !ok || !record.Behind(&held) {
			r.open[key] = *record
		}
		if len(r.open) > MaxOpen {
			return fmt.Errorf("more than the limit of %d unfinished records; read fewer hosts at once", MaxOpen)
		}
		return nil
	}
	seen := r.seen[key.stream]
	if seen == nil {
		seen = new(numbers)
		r.seen[key.stream] = seen
	}
	if isNew := seen.add(key.number); !isNew || r.Visit == nil {
		return nil
	}
	return r.Visit(record)
}

// Finish passes on the latest copy of each record that was never finished.
func (r *Reader) Finish() error {
	for _, record := range r.stillOpen() {
		if seen := r.seen[stream{record.Device.Host, record.Stream}]; seen != nil && seen.has(record.Number) {
			continue
		}
		if err := r.Visit(&record); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) stillOpen() []model.Record {
	return slices.SortedFunc(maps.Values(r.open), func(a, b model.Record) int {
		return cmp.Or(strings.Compare(a.Stream, b.Stream), cmp.Compare(a.Number, b.Number))
	})
}

// readFile reads a plain or gzipped file. Only one that was asked for by name may be a pipe.
func (r *Reader) readFile(path string, named bool) error {
	flags := os.O_RDONLY | unix.O_NONBLOCK
	if named {
		flags = os.O_RDONLY
	}
	f, err := os.OpenFile(path, flags, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() && (!named || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0) {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return r.read(f, path)
}

func (r *Reader) read(from io.Reader, path string) error {
	if r.buffer == nil {
		r.buffer = bufio.NewReaderSize(nil, MaxLine)
		r.parser = newParser()
	}
	lines := r.buffer
	lines.Reset(from)
	magic, err := lines.Peek(2)
	if string(magic) == "\x1f\x8b" {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(lines); err == nil {
			lines = bufio.NewReaderSize(unzipped, MaxLine)
		}
	}

	var record model.Record
	number := 0
	for err == nil {
		var line []byte
		number++
		if line, err = lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = lines.ReadSlice('\n')
			}
			r.damaged(path, number)
			continue
		}
		// A power cut can leave zeros before a line, and an editor a byte order mark.
		if line = bytes.TrimSpace(bytes.TrimLeft(line, "\x00\uFEFF")); len(line) == 0 {
			continue
		}
		switch parseErr := r.parser.parse(line, &record); {
		case parseErr == nil:
			if err := r.Add(&record); err != nil {
				return err
			}
		case errors.Is(parseErr, errLater):
			r.Later++
		case err == nil || !strings.HasSuffix(path, openName): // whose last line may be on its way
			r.damaged(path, number)
		}
	}

	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case corrupt || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum):
		// How much is missing cannot be told, so no sum would be worth anything.
		return fmt.Errorf("%s is cut short or damaged (%w); copy it again, or unpack what is left with zcat", path, err)
	default:
		return err
	}
}

func (r *Reader) damaged(path string, line int) {
	if r.Damaged++; r.Damaged == 1 {
		r.FirstDamaged = fmt.Sprintf("line %d of %s", line, path)
	}
}

// Skipped says which lines were not counted, if any.
func (r *Reader) Skipped() (warnings []string) {
	if r.Damaged == 1 {
		warnings = append(warnings, "skipped 1 damaged line: "+r.FirstDamaged)
	} else if r.Damaged > 1 {
		warnings = append(warnings, fmt.Sprintf("skipped %d damaged lines; the first is %s", r.Damaged, r.FirstDamaged))
	}
	if r.Later > 0 {
		warnings = append(warnings, fmt.Sprintf("skipped %d of the records, since a later release wrote them; upgrade to count them", r.Later))
	}
	return warnings
}
