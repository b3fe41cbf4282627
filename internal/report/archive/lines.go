package archive

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/history"
	"gpu-textfile-collector/internal/write/records"
)

// A file with more empty or damaged input than this is refused. Ten megabytes of gzip can unpack
// to ten gigabytes, and a pipe need not end.
const (
	maxUnusableLines = 100_000
	maxUnusableBytes = 64 * host.MiB
)

var errEmptyLine = errors.New("an empty line")

// readLines reads a plain or gzipped stream.
func (r *Reader) readLines(stream io.Reader, name string) error {
	r.buffer.Reset(stream)
	lines, err := unpacked(r.buffer)
	if err == nil {
		err = r.scan(lines, name)
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) {
		// Nobody can tell how much is missing, so no sum could be trusted.
		return fmt.Errorf("%s is cut short or damaged (%w); copy it again, or unpack what is left with zcat", name, err)
	}
	return err
}

func unpacked(stream *bufio.Reader) (*bufio.Reader, error) {
	const gzipMagic = "\x1f\x8b"
	magic, err := stream.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) != gzipMagic {
		return stream, nil
	}
	unzipped, err := gzip.NewReader(stream)
	return bufio.NewReaderSize(unzipped, records.MaxLine), err
}

func (r *Reader) scan(lines *bufio.Reader, name string) error {
	// The service may be appending to open.jsonl, which may also be empty.
	isLive := filepath.Base(name) == records.OpenName
	var record model.Record
	var usedLines, unusableLines, unusableBytes int
	for number := 1; ; number++ {
		line, length, err := nextLine(lines)
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return err
		}
		r.Lines.Add(1)
		if err := r.checkMemory(length); err != nil {
			return err
		}

		err = records.ErrDamaged
		if len(line) == length {
			err = r.addLine(records.TrimLine(line), &record)
		}
		switch {
		case err == nil:
			usedLines++
		case errors.Is(err, records.ErrLaterVersion):
			usedLines++
			r.skipped.laterLines++
		case errors.Is(err, errEmptyLine), errors.Is(err, records.ErrDamaged):
			unusableLines++
			unusableBytes += length
		default:
			return err
		}
		mayBeUnfinished := isLive && atEnd
		if errors.Is(err, records.ErrDamaged) && !mayBeUnfinished {
			r.skipped.damagedLines.add(fmt.Sprintf("line %d of %s", number, name))
		}

		if unusableLines > maxUnusableLines || unusableBytes > maxUnusableBytes {
			return fmt.Errorf("%s does not hold usage records or events: it has more than the limit of %d lines or %d MiB that are empty or damaged",
				name, maxUnusableLines, maxUnusableBytes/host.MiB)
		}
		if atEnd {
			break
		}
	}
	if usedLines == 0 && !isLive && r.Records != nil {
		r.skipped.empty.add(name)
	}
	return nil
}

// nextLine returns a line and its length. Of one that is longer than the buffer, it returns only the end.
func nextLine(lines *bufio.Reader) (line []byte, length int, err error) {
	for length <= maxUnusableBytes {
		line, err = lines.ReadSlice('\n')
		length += len(line)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, length, err
		}
	}
	return line, length, nil
}

// addLine parses a line, if its kind is wanted. A quote in a name is escaped, so none can pass for a key.
func (r *Reader) addLine(line []byte, record *model.Record) error {
	isRecord := bytes.Contains(line, []byte(`"start":`))
	isEvent := !isRecord && bytes.Contains(line, []byte(`"event":`))
	switch {
	case len(line) == 0:
		return errEmptyLine
	case isRecord && r.Records == nil, isEvent && r.KeepEvent == nil:
		return nil
	case isEvent:
		return r.addEventLine(line)
	}
	if err := r.parser.Parse(line, record); err != nil || r.Records == nil {
		return err
	}
	return r.addRecord(record)
}

func (r *Reader) addEventLine(text []byte) error {
	line, ok := history.ParseLine(text)
	switch {
	case line.Later():
		return records.ErrLaterVersion
	case !ok:
		return records.ErrDamaged
	}
	r.addEvent(line, len(text))
	return r.fatalEventsErr()
}
