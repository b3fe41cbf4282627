package month

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/write/records"
)

// Cycle is the interval of the timer.
const Cycle = 10 * time.Second

// A Run takes a simulated host through the real fold and the real writer.
type Run struct {
	*host
	// Data is the data directory.
	Data  string
	state fold.State
	Kills int

	// first is the counters at the boot's first saved cycle. written and synced are the last
	// cycles that reached the directory, and the disk.
	first           []float64
	written, synced mark
	// Want is what each GPU's records must add up to, in millijoules.
	Want []float64
}

type mark struct {
	at       time.Duration
	counters []float64
	openSize int64
}

func (r *Run) openFile() string { return filepath.Join(records.Dir(r.Data), "open.jsonl") }

// cycle runs one, which may be killed before the state is saved, before the records are
// written, or before the state is saved again.
func (r *Run) cycle(write, mayKill bool) {
	const beforeSave, beforeWrite, beforeSecondSave = 0, 1, 2
	kill := -1
	if mayKill {
		kill = r.random.IntN(3)
		r.Kills++
		var loaded fold.State
		rig.Must(json.Unmarshal(rig.Get(json.Marshal(r.state)), &loaded))
		r.state = loaded
	}
	o := r.observe()
	next, _ := fold.Fold(r.state, o, fold.Options{Ledger: ledger.Options{Retention: time.Minute}, Usage: true})
	if kill == beforeSave {
		return
	}
	r.state = next
	if r.first == nil {
		r.first = slices.Clone(r.counters)
	}
	if kill == beforeWrite {
		return
	}
	r.notes = nil
	if !write && kill != beforeSecondSave {
		return
	}
	synced := rig.Get(records.Write(r.Data, &next.Usage, o.Uptime))
	r.written = mark{at: r.now, counters: slices.Clone(r.counters)}
	if synced {
		r.synced = r.written
		r.synced.openSize = rig.Get(os.Stat(r.openFile())).Size()
	}
	if kill != beforeSecondSave {
		r.state = next
	}
}

// RunBoot runs the timer and the hooks up to a time. To spare the disk 100,000 syncs, the writer
// runs in one cycle of a thousand, and in every one of the last two minutes.
func (r *Run) RunBoot(until time.Duration) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // the heap is tiny, and collecting it would take a third of the time
	for tick := r.now; tick < until; tick += Cycle {
		for last := tick > until-2*time.Minute; ; {
			r.advance(tick)
			r.cycle(last || r.random.IntN(1000) == 0, !last && r.random.IntN(500) == 0)
			if r.now == tick {
				break
			}
		}
	}
}

// Stop ends a boot, and returns how much of it is lost.
func (r *Run) Stop(powerCut bool) (lost time.Duration) {
	kept := r.written
	if powerCut {
		kept = r.synced
		rig.Must(os.Truncate(r.openFile(), kept.openSize))
	}
	for i := range r.Want {
		r.Want[i] += kept.counters[i] - r.first[i]
	}
	lost = r.now - kept.at
	r.state = fold.State{}
	r.first = nil
	r.boot(kept.at)
	return lost
}

// NewRun returns a host that writes to a data directory. length draws how long a job runs.
func NewRun(data string, length func(*rand.Rand) time.Duration, lanes ...*Lane) *Run {
	h := newHost(1, length, lanes...)
	return &Run{host: h, Data: data, Want: make([]float64, len(h.gpus))}
}
