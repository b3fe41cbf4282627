// Package archive reads usage records and events: from this host's data directory, or from the
// files, directories and pipes in which they were gathered. Each record and each event counts
// once, however many copies there are and in whatever order they come.
package archive

import (
	"bufio"
	"io"
	"slices"
	"sync/atomic"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/selection"
	"gpu-textfile-collector/internal/write/history"
	"gpu-textfile-collector/internal/write/records"
)

// StdinPath stands for standard input among the paths.
const StdinPath = "-"

// Limits of what a Reader holds.
const (
	// MaxRecordMemory is for the ids of all records, and for the interim copies.
	MaxRecordMemory = 256 * host.MiB
	MaxEventMemory  = 128 * host.MiB
)

// A Source says what to read.
type Source struct {
	// Paths are files, plain or gzipped, and directories that hold them.
	Paths []string
	Stdin io.Reader

	// DataDir is the data directory of this host, which need not exist. Records and Events are
	// those in its state, which may not be written yet.
	DataDir string
	Records []model.Record
	Events  []health.Event
}

// A Sink takes the records.
type Sink interface {
	// Add must not keep the pointer. It may get records outside the period.
	Add(*model.Record) error
	// Reset forgets all records. They then come again, because one of them had a later copy.
	Reset()
}

// A Reader reads one Source.
type Reader struct {
	// Period lets the reader skip the files of other months.
	Period selection.Period
	// Records takes the records. Without it, they are skipped.
	Records Sink
	// KeepEvent selects the events of the Result. Without it, they are skipped.
	KeepEvent func(*health.Event) bool

	// MaxMemory, if above 0, is how many bytes the program may take while it reads, the sink's included.
	MaxMemory uint64

	// Lines counts the lines that were read. Another goroutine may load it, to show progress.
	Lines atomic.Int64

	parser *records.Parser
	buffer *bufio.Reader
	ends   endIndex
	pipes  map[string]*spool
	// unchecked is how many bytes were read since the memory was last measured.
	unchecked int
	pass
}

// A pass is one reading of the whole source.
type pass struct {
	interim      map[records.ID]*model.Record
	interimBytes int
	// outdated is set if the sink has a record of which a later copy turned up.
	outdated bool

	events     []history.Line
	seenEvents map[eventID]bool
	eventBytes int
	eventsErr  error

	skipped skipped
}

// A Result is what a Reader found, apart from the records.
type Result struct {
	// Events has those of this host in the order in which they were stored, and gathered ones by time.
	Events []history.Line
	// EventsErr is why some events could not be read. It does not stop the reading of records.
	EventsErr error
	// Skipped says, in one message for each cause, which input was not counted.
	Skipped []string
}

// Read passes the source's records to the sink, and returns its events.
func (r *Reader) Read(source Source) (*Result, error) {
	r.parser = records.NewParser()
	r.buffer = bufio.NewReaderSize(nil, records.MaxLine)
	r.pipes = map[string]*spool{}
	defer r.closePipes()

	for {
		r.pass = pass{interim: map[records.ID]*model.Record{}, seenEvents: map[eventID]bool{}}
		if err := r.readSource(source); err != nil {
			return nil, err
		}
		if !r.outdated {
			break
		}
		// Keeping each record in case it must be taken back would need gigabytes, and this is rare.
		r.Records.Reset()
		r.ends.uncount()
	}

	if len(source.Paths) > 0 {
		slices.SortStableFunc(r.events, func(a, b history.Line) int { return a.Time.Compare(b.Time) })
	}
	return &Result{Events: r.events, EventsErr: r.eventsErr, Skipped: r.skipped.messages()}, nil
}

func (r *Reader) readSource(source Source) error {
	for i, path := range source.Paths {
		if slices.Contains(source.Paths[:i], path) {
			continue // a pipe would be empty the second time
		}
		if err := r.readPath(path, source.Stdin); err != nil {
			return err
		}
	}
	if r.KeepEvent != nil {
		if err := r.readOwnEvents(source); err != nil {
			return err
		}
	}
	if r.Records == nil {
		return nil
	}
	if err := r.readOwnRecords(source); err != nil {
		return err
	}
	return r.countInterim()
}

func (r *Reader) readOwnRecords(source Source) error {
	for i := range source.Records {
		if err := r.addRecord(&source.Records[i]); err != nil {
			return err
		}
	}
	if source.DataDir == "" {
		return nil
	}
	_, err := r.readDirectory(records.Dir(source.DataDir), 0)
	if host.Absent(err) {
		return nil
	}
	return err
}

func (r *Reader) readOwnEvents(source Source) error {
	if source.DataDir != "" {
		err := r.readRegularFile(history.EventsPath(source.DataDir))
		if err != nil && !host.Absent(err) {
			r.eventsErr = err
		}
	}
	for _, event := range source.Events {
		r.addEvent(history.NewLine(event), 0)
	}
	return r.fatalEventsErr()
}

// fatalEventsErr returns the error of the events, if they are all that is being read.
func (r *Reader) fatalEventsErr() error {
	if r.Records != nil {
		return nil
	}
	return r.eventsErr
}
