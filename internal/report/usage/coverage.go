package usage

import (
	"slices"
	"sort"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/selection"
)

const (
	hourMillis = int64(time.Hour / time.Millisecond)
	// harmlessGap is the longest time without records that is not reported, as for a reboot.
	harmlessGap = hourMillis / 4
	// maxSpans bounds a timeline. A host with more gaps is reported with too many missing hours.
	maxSpans = 10_000
)

// A span is a stretch of time, in milliseconds since 1970.
type span struct{ from, to int64 }

func (s span) length() int64 { return s.to - s.from }

// wholeHours widens a span to the start of its first UTC hour, and the end of its last.
func (s span) wholeHours() span {
	const toRoundUp = hourMillis - 1
	return span{s.from / hourMillis * hourMillis, (s.to + toRoundUp) / hourMillis * hourMillis}
}

// A timeline lists spans in order, with more than a harmless gap between any two.
type timeline []span

func (t *timeline) add(s span) {
	spans := *t
	first := sort.Search(len(spans), func(i int) bool { return spans[i].to+harmlessGap >= s.from })
	last := first
	for last < len(spans) && spans[last].from-harmlessGap <= s.to {
		s = span{min(s.from, spans[last].from), max(s.to, spans[last].to)}
		last++
	}
	if last > first || len(spans) < maxSpans {
		*t = slices.Replace(spans, first, last, s)
	}
}

// gaps returns the parts of a window that the timeline lacks.
func (t timeline) gaps(window span) (gaps []span) {
	from := window.from
	for _, s := range append(slices.Clip(t), span{window.to, window.to}) {
		if gap := (span{from, min(s.from, window.to)}); gap.length() > harmlessGap {
			gaps = append(gaps, gap)
		}
		from = max(from, s.to)
	}
	return gaps
}

// coverage knows, for each host, which times its records cover.
type coverage map[string]*hostCoverage

type hostCoverage struct {
	// observed comes from the GPUs' capacity, and for older records from their hours.
	observed timeline
	// recorded has the hours of all records. It stands in on a host whose cycles are so rare that
	// it counts no capacity.
	recorded    timeline
	hasCapacity bool
	// extent is from the first record in the period to the last.
	extent  span
	dropped float64
}

// add also takes a record outside the period, which shows that the host exists.
func (c coverage) add(r *model.Record, period selection.Period) {
	host := c[r.Device.Host]
	if host == nil {
		host = &hostCoverage{}
		c[r.Device.Host] = host
	}
	from, until := period.Clip(r.Start, r.End)
	if from >= until {
		return
	}
	host.extent = join(host.extent, span{from, until})
	host.dropped += r.Get(model.DroppedRecords)

	hours := span{from, until}.wholeHours()
	host.recorded.add(hours)
	if r.Known(model.CapacitySeconds) {
		// The record does not say where in it a pause lay.
		host.observed.add(span{r.End - int64(1000*r.Get(model.CapacitySeconds)), r.End})
		host.hasCapacity = true
	} else if isOlder(r) {
		host.observed.add(hours)
	}
}

// join returns the shortest span that holds both. The zero span is empty.
func join(a, b span) span {
	switch {
	case a == span{}:
		return b
	case b == span{}:
		return a
	default:
		return span{min(a.from, b.from), max(a.to, b.to)}
	}
}

func (h *hostCoverage) gaps(window span) []span {
	if h.hasCapacity {
		return h.observed.gaps(window)
	}
	return h.recorded.gaps(window)
}
