package fold_test

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// The model restates docs/energy.md. After an undisturbed interval it knows each share to the
// millijoule. After any other it only knows who may have got some.

const (
	long      = 2 * time.Minute
	retention = 5 * time.Minute
)

// A visit is one process on one GPU, from its first listing.
type visit struct {
	*simProcess
	gpu int
	// billed is the last identity that was shown.
	billed  observed.Identity
	late    bool
	endedAt time.Duration

	// present is set if it was listed at the last good reading or since, and steady if all along.
	present, steady, inLastList bool
	least, most                 float64 // millijoules
	spans                       []model.Interval
}

type gpuModel struct {
	visits []*visit
	// calm counts the latest cycles in a row with a true counter and a list.
	calm             int
	counter          uint64
	readAt, listedAt time.Duration
}

// list follows the processes, and gives them their time.
func (m *gpuModel) list(w *world, gpu int, l look) {
	for _, v := range m.visits {
		switch {
		case v.endedAt == 0 && w.running[v.pid] != v.simProcess:
			v.endedAt = w.now
			v.steady = false
		case v.endedAt == 0:
			v.billed = w.shown(v.simProcess)
		case !l.list && w.now-v.endedAt >= retention:
			v.inLastList = false // it is forgotten before its last interval can be counted
		}
	}
	if !l.list {
		return
	}
	for _, p := range w.on(gpu) {
		if !slices.ContainsFunc(m.visits, func(v *visit) bool { return v.simProcess == p }) {
			m.visits = append(m.visits, &visit{simProcess: p, gpu: gpu, billed: w.shown(p), late: w.now < p.namedAt, present: true})
		}
	}
	from := cmp.Or(m.listedAt, w.now)
	for _, v := range m.visits {
		switch live := v.endedAt == 0; {
		case live && v.inLastList:
			v.spans = append(v.spans, model.Interval{From: from, To: w.now})
		case live && w.now-from <= long:
			v.spans = append(v.spans, model.Interval{From: max(from, v.started()), To: w.now})
		case v.inLastList && v.endedAt-from <= long:
			v.spans = append(v.spans, model.Interval{From: from, To: (from + v.endedAt) / 2})
		}
		v.inLastList = v.endedAt == 0
	}
	m.listedAt = w.now
}

func (v *visit) started() time.Duration { return time.Duration(v.Start) * observed.Tick }

// divide gives out a rise. An odd reading takes two more to be understood, hence the calm.
func (m *gpuModel) divide(rise ledger.Rise, l look, excludeShared bool) {
	present := slices.DeleteFunc(slices.Clone(m.visits), func(v *visit) bool { return !v.present })
	for _, v := range present {
		if m.calm < 3 {
			v.most += float64(rise.Energy)
		} else {
			share := float64(rise.Energy) * part(v, present, rise.To-rise.From, l, excludeShared)
			share = limited(v, share, rise, l)
			v.least += share - maxPID
			v.most += share + 1 // rounding
		}
		v.present = v.endedAt == 0
		v.steady = v.endedAt == 0
	}
}

// part is a visit's part of the rise, from 0 to 1.
func part(v *visit, present []*visit, length time.Duration, l look, excludeShared bool) float64 {
	var totalWork, memory, instanceMemory, occupied float64
	for _, work := range l.work {
		totalWork += work
	}
	instances := map[int]bool{}
	holders := 0
	for _, other := range present {
		memory += other.memory()
		if other.instance == v.instance {
			instanceMemory += other.memory()
		}
		if !instances[other.instance] {
			instances[other.instance] = true
			occupied += float64(slicesOf[other.instance])
		}
		if other.pid == v.pid {
			holders++
		}
	}
	alone := len(present) == 1 && v.steady && totalWork == l.work[v.pid]
	switch {
	case excludeShared && (!alone || v.gpu == migGPU || length > long):
		return 0
	case alone:
		return 1
	case length > long:
		return 0
	case v.gpu == migGPU:
		return float64(slicesOf[v.instance]) / occupied * v.memory() / instanceMemory
	case !l.samples, holders > 1 && (totalWork > 0 || v.endedAt != 0):
		return 0
	case totalWork > 0:
		return l.work[v.pid] / totalWork
	default:
		return v.memory() / memory
	}
}

// limited cuts the share of one that began or ended in the interval.
func limited(v *visit, share float64, rise ledger.Rise, l look) float64 {
	switch {
	case v.steady:
		return share
	case v.endedAt == 0:
		return min(share, 1000*limitWatts*(rise.To-v.started()).Seconds())
	case v.gpu == migGPU:
		return share / 2
	default:
		return min(share, 1000*limitWatts*(rise.To-rise.From).Seconds()*l.work[v.pid]/100)
	}
}

// seconds is the GPU time of visits with one owner: once on each device, times its size.
func seconds(visits []*visit) (total float64) {
	type device struct{ gpu, instance int }
	spans := map[device][]model.Interval{}
	for _, v := range visits {
		on := device{v.gpu, -1}
		if v.gpu == migGPU {
			on.instance = v.instance
		}
		spans[on] = append(spans[on], v.spans...)
	}
	for on, spans := range spans {
		size := 1.0
		if on.instance >= 0 {
			size = float64(slicesOf[on.instance]) / 7
		}
		slices.SortFunc(spans, func(a, b model.Interval) int { return cmp.Compare(a.From, b.From) })
		var end time.Duration
		for _, s := range spans {
			if s.To > end {
				total += size * (s.To - max(s.From, end)).Seconds()
				end = s.To
			}
		}
	}
	return total
}
