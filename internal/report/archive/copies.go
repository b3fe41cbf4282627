package archive

import (
	"fmt"
	"maps"
	"slices"
	"time"
	"unsafe"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/history"
	"gpu-textfile-collector/internal/write/records"
)

// Of the copies of a record, the one with the latest end counts. Finished copies are nearly always
// equal, so the first goes to the sink at once. They differ where a host was cloned while it ran.

// An endIndex remembers the latest end of every record in two bytes. A stream numbers its
// records without gaps, so they are kept in pages.
type endIndex struct {
	pages map[records.ID]*endPage // by the id of the page's first record
	bytes int
}

const pageSize = 256

type endPage [pageSize]latestEnd

// A latestEnd grows with the end of a record. It is 0 for a record that was not seen.
type latestEnd uint16

// counted is the bit that says that the sink has the record.
const counted latestEnd = 1 << 15

// endOf counts eighths of a second in the record's hour, and then minutes, for a record of a day.
func endOf(r *model.Record) latestEnd {
	end := time.UnixMilli(r.End).Sub(time.UnixMilli(r.Start).Truncate(time.Hour))
	inHour := min(end, time.Hour)
	return latestEnd(1 + inHour/(time.Second/8) + (end-inHour)/time.Minute)
}

// accepts reports whether a copy is the latest so far, and is not counted yet.
func (e latestEnd) accepts(r *model.Record) bool {
	latest := e &^ counted
	if e.isCounted() {
		return endOf(r) > latest
	}
	return endOf(r) >= latest
}

func (e latestEnd) isCounted() bool { return e&counted != 0 }

func (x *endIndex) find(id records.ID) *latestEnd {
	offset := id.Number % pageSize
	id.Number -= offset
	page := x.pages[id]
	if page == nil {
		if x.pages == nil {
			x.pages = map[records.ID]*endPage{}
		}
		page = new(endPage)
		x.pages[id] = page
		x.bytes += int(unsafe.Sizeof(*page)+unsafe.Sizeof(id)) + len(id.Host) + len(id.Stream)
	}
	return &page[offset]
}

// uncount prepares for another pass, in which only the latest copies are accepted.
func (x *endIndex) uncount() {
	for _, page := range x.pages {
		for i := range page {
			page[i] &^= counted
		}
	}
}

// addRecord counts a finished record. It holds an interim copy back, in case a later one comes.
func (r *Reader) addRecord(record *model.Record) error {
	id := records.IDOf(record)
	latest := r.ends.find(id)
	if !latest.accepts(record) {
		return nil
	}
	if held := r.interim[id]; held != nil {
		finishesIt := !record.Open && record.End == held.End
		if !finishesIt && !records.Supersedes(record, held) {
			return nil
		}
		delete(r.interim, id)
		r.interimBytes -= recordBytes(held)
	}
	if record.Open {
		r.interim[id] = new(*record)
		r.interimBytes += recordBytes(record)
	}
	switch {
	case r.interimBytes+r.ends.bytes > MaxRecordMemory:
		return tooMuch("ids and the unfinished records", MaxRecordMemory)
	case record.Open:
		return nil
	default:
		return r.count(record, latest)
	}
}

func (r *Reader) count(record *model.Record, latest *latestEnd) error {
	if latest.isCounted() {
		r.outdated = true
	}
	*latest = endOf(record) | counted
	return r.Records.Add(record)
}

// countInterim counts the interim copies that no finished one has replaced.
func (r *Reader) countInterim() error {
	for _, id := range slices.SortedFunc(maps.Keys(r.interim), records.ID.Compare) {
		if err := r.count(r.interim[id], r.ends.find(id)); err != nil {
			return err
		}
	}
	return nil
}

func recordBytes(r *model.Record) int {
	size := int(unsafe.Sizeof(*r)) + len(r.Stream)
	for _, label := range model.Labels {
		size += len(*label.In(r))
	}
	return size
}

type eventID struct{ host, id string }

// addEvent keeps an event, given the length of its line.
func (r *Reader) addEvent(line history.Line, length int) {
	id := eventID{line.Host, line.ID}
	if r.seenEvents[id] || !r.KeepEvent(&line.Event) {
		return
	}
	r.eventBytes += length + int(unsafe.Sizeof(line)) + cap(line.Users)*int(unsafe.Sizeof(health.User{}))
	if r.eventBytes > MaxEventMemory {
		r.eventsErr = tooMuch("events", MaxEventMemory)
		return
	}
	r.seenEvents[id] = true
	r.events = append(r.events, line)
}

func tooMuch(what string, limit int) error {
	return fmt.Errorf("the %s need more than the limit of %d MiB; read fewer hosts or a shorter period", what, limit/host.MiB)
}
