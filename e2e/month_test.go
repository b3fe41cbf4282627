package e2e

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/write/records"
)

const monthCycle = 10 * time.Second

// A monthRun takes a simulated host through the real fold and the real writer.
type monthRun struct {
	*monthHost
	data  string
	state fold.State
	kills int

	// first is the counters at the boot's first saved cycle. written and synced are the last
	// cycles that reached the folder, and the disk.
	first           []float64
	written, synced monthMark
	// want is what each GPU's records must add up to, in millijoules.
	want []float64
}

type monthMark struct {
	at       time.Duration
	counters []float64
	openSize int64
}

func (r *monthRun) openFile() string { return filepath.Join(records.Dir(r.data), "open.jsonl") }

// cycle runs one, which may be killed before the state is saved, before the records are
// written, or before the state is saved again.
func (r *monthRun) cycle(write, mayKill bool) {
	const beforeSave, beforeWrite, beforeSecondSave = 0, 1, 2
	kill := -1
	if mayKill {
		kill = r.random.IntN(3)
		r.kills++
		var loaded fold.State
		rig.Must(json.Unmarshal(rig.Get(json.Marshal(r.state)), &loaded))
		r.state = loaded
	}
	o := r.observe()
	next, _ := fold.Fold(r.state, o, fold.Options{Ledger: ledger.Options{Retention: time.Minute}, Usage: true})
	if kill == beforeSave {
		return
	}
	if r.state = next; r.first == nil {
		r.first = slices.Clone(r.counters)
	}
	if kill == beforeWrite {
		return
	}
	if r.notes = nil; !write && kill != beforeSecondSave {
		return
	}
	synced := rig.Get(records.Write(r.data, &next.Usage, o.Uptime))
	r.written = monthMark{at: r.now, counters: slices.Clone(r.counters)}
	if synced {
		r.synced = r.written
		r.synced.openSize = rig.Get(os.Stat(r.openFile())).Size()
	}
	if kill != beforeSecondSave {
		r.state = next
	}
}

// runBoot runs the timer and the hooks up to a time. To spare the disk 100,000 syncs, the writer
// runs in one cycle of a thousand, and in every one of the last two minutes.
func (r *monthRun) runBoot(until time.Duration) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // the heap is tiny, and collecting it would take a third of the time
	for tick := r.now; tick < until; tick += monthCycle {
		for last := tick > until-2*time.Minute; ; {
			r.advance(tick)
			r.cycle(last || r.random.IntN(1000) == 0, !last && r.random.IntN(500) == 0)
			if r.now == tick {
				break
			}
		}
	}
}

// stop ends a boot, and returns how much of it is lost.
func (r *monthRun) stop(powerCut bool) (lost time.Duration) {
	kept := r.written
	if powerCut {
		kept = r.synced
		rig.Must(os.Truncate(r.openFile(), kept.openSize))
	}
	for i := range r.want {
		r.want[i] += kept.counters[i] - r.first[i]
	}
	lost = r.now - kept.at
	r.state, r.first = fold.State{}, nil
	r.boot(kept.at)
	return lost
}

func newMonthRun(data string, h *monthHost) *monthRun {
	return &monthRun{monthHost: h, data: data, want: make([]float64, len(h.gpus))}
}

// BenchmarkMonthOfRecords measures what a host writes whose 8 GPUs run about 6,000 jobs in 30 days.
func BenchmarkMonthOfRecords(b *testing.B) {
	for b.Loop() {
		var lanes []*monthLane
		for gpu := range 8 {
			lanes = append(lanes, &monthLane{gpu: gpu, ratio: 1, kind: model.KindSlurmJob, hooked: true})
		}
		length := func(random *rand.Rand) time.Duration { return monthBetween(random, 6*time.Second, 8*time.Hour) }
		r := newMonthRun(b.TempDir(), newMonthHost(1, length, lanes...))
		r.runBoot(30 * 24 * time.Hour)

		// The kills' repeated lines are left out: a real host is not killed 500 times a month.
		var size recordSize
		reader := archive.Reader{Records: &size}
		rig.Get(reader.Read(archive.Source{DataDir: r.data}))
		b.ReportMetric(size.bytes/1e6, "MB")
		b.ReportMetric(size.count, "records")
		b.ReportMetric(float64(len(r.jobs)), "jobs")
	}
}

type recordSize struct{ bytes, count float64 }

func (s *recordSize) Add(r *model.Record) error {
	s.bytes += float64(len(records.AppendLine(nil, r)))
	s.count++
	return nil
}

func (s *recordSize) Reset() { *s = recordSize{} }
