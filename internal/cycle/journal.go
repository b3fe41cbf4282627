package cycle

import (
	"log/slog"
	"maps"
	"slices"
	"strings"

	"gpu-textfile-collector/collector"
)

// gpuKey starts the keys of the faults that cannot be seen while the driver is down.
const gpuKey = "gpu/"

// A Fault is something wrong that an operator should hear of.
type Fault struct {
	// Key stays the same for as long as the fault lasts.
	Key             string
	Problem, Advice string
	Severe          bool
	// Source is set for a fault in reading.
	Source collector.Source
}

// failure is the Fault for an error that already says what to do.
func failure(key string, err error) Fault { return Fault{Key: key, Problem: err.Error(), Severe: true} }

// A journal logs faults: every one in every cycle, or only when it starts and ends.
type journal struct {
	log         *slog.Logger
	changesOnly bool
	// logged holds the problems that have started, by key.
	logged map[string]string
}

// resume takes over what earlier runs have logged. A loop goes by its own memory after that,
// which also holds while the state cannot be saved.
func (j *journal) resume(saved map[string]string) {
	if j.logged == nil && j.changesOnly {
		j.logged = maps.Clone(saved)
	}
}

func (j *journal) lasts(key string) bool { return j.logged[key] != "" }

// add logs a fault, unless it is known to last.
func (j *journal) add(f Fault) {
	if j.lasts(f.Key) {
		return
	}
	message := f.Problem
	if f.Advice != "" {
		message += "; " + f.Advice
	}
	if f.Severe {
		j.log.Error(message)
	} else {
		j.log.Warn(message)
	}
	if j.changesOnly {
		if j.logged == nil {
			j.logged = map[string]string{}
		}
		j.logged[f.Key] = f.Problem
	}
}

// update logs a cycle's faults and the end of any others.
func (j *journal) update(faults []Fault, driverDown bool) {
	for _, key := range slices.Sorted(maps.Keys(j.logged)) {
		unseen := driverDown && strings.HasPrefix(key, gpuKey)
		if !unseen && !slices.ContainsFunc(faults, func(f Fault) bool { return f.Key == key }) {
			j.log.Info("fault ended", "was", j.logged[key])
			delete(j.logged, key)
		}
	}
	for _, f := range faults {
		j.add(f)
	}
}
