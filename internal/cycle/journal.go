package cycle

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/notice"
)

// A journal logs notices: every one in every cycle, or only when it starts and ends.
type journal struct {
	// log keeps its lines until flush.
	log         *slog.Logger
	held        *heldLines
	changesOnly bool
	// logged holds the problems that have started, by key.
	logged map[string]string
}

func newJournal(log *slog.Logger, changesOnly bool) *journal {
	held := &heldLines{Handler: log.Handler()}
	return &journal{log: slog.New(held), held: held, changesOnly: changesOnly}
}

// resume loads what earlier runs have logged. After that a loop uses its own list, which also
// works while the state cannot be saved.
func (j *journal) resume(saved map[string]string) {
	if j.logged == nil && j.changesOnly {
		j.logged = maps.Clone(saved)
	}
}

// add logs a notice, unless its start has been logged.
func (j *journal) add(n notice.Notice) {
	if j.logged[n.Key] != "" {
		return
	}
	if n.Severe {
		j.log.Error(n.Message())
	} else {
		j.log.Warn(n.Message())
	}
	if j.changesOnly {
		if j.logged == nil {
			j.logged = map[string]string{}
		}
		j.logged[n.Key] = n.Problem
	}
}

// report logs a cycle's notices and the end of any others, and saves which ones are still open.
func (r *Runner) report(c *counters, v *fold.View, notices []notice.Notice) {
	j := r.journal
	for _, key := range slices.Sorted(maps.Keys(j.logged)) {
		stillThere := slices.ContainsFunc(notices, func(n notice.Notice) bool { return n.Key == key })
		if !stillThere && !notice.Hidden(key, v) {
			j.log.Info("fault ended", "was", j.logged[key])
			delete(j.logged, key)
		}
	}
	for _, n := range notices {
		j.add(n)
	}
	for i := range v.Snapshot.Devices {
		for _, call := range v.Snapshot.Devices[i].FailedCalls {
			j.log.Debug("a driver call failed", "gpu", v.Snapshot.Devices[i].Index, "call", call.Name, "code", call.Code)
		}
	}
	// Only a service or a loop saves what it has logged, so a run by hand hides nothing from them.
	if j.changesOnly && !v.Failed(observed.FromSavedState) && !maps.Equal(j.logged, c.Logged) {
		c.Logged = maps.Clone(j.logged)
		_ = c.save() // at worst, the notice is logged again
	}
}

func (j *journal) flush() {
	j.held.mutex.Lock()
	records := j.held.records
	j.held.records = nil
	j.held.mutex.Unlock()
	for _, record := range records {
		_ = j.held.Handler.Handle(context.Background(), record) // there is nowhere to report a log that fails
	}
}

// heldLines buffers log records, so that a blocked log cannot hold the state's lock.
type heldLines struct {
	slog.Handler
	mutex   sync.Mutex
	records []slog.Record
}

func (h *heldLines) Handle(_ context.Context, record slog.Record) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.records = append(h.records, record.Clone())
	return nil
}
