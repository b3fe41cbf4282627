package cycle

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read"
)

const (
	// The time between two readings is a part of the command's age, within these bounds. Over
	// less than the first, the driver's samples are too coarse. The second is the service's.
	shortestFollowInterval = time.Second
	longestFollowInterval  = 10 * time.Second
	followIntervalsPerAge  = 20

	// warmUp is how long the driver stays open for a command that has not reached a GPU yet.
	// From then on, the readings are far enough apart to start the driver for each.
	warmUp = followIntervalsPerAge * longestFollowInterval
)

// A Follower runs cycles in which the processes of one command are a workload of their own. Its
// state is only in memory: it opens neither the state directory nor the data directory.
type Follower struct {
	cfg    Config
	reader *read.Reader
	state  fold.State
	memory read.Memory
	began  time.Time

	name     string
	isMember func(pid int) bool
	// user is that of the first member. The command stays one workload if it changes its user.
	user string
}

// NewFollower returns a Follower for a command's name and processes. Close it after the last reading.
func NewFollower(cfg Config, name string, isMember func(pid int) bool, log *slog.Logger) *Follower {
	f := &Follower{cfg: cfg, name: name, isMember: isMember, began: time.Now()}
	f.cfg.Fold.Usage = true

	// A summary has no use for the PCIe throughput, which is the slowest reading, nor for who holds a GPU.
	wanted := []string{"device", "clocks", "ecc", "nvlink", "rdma", "workload", "xid", "health"}
	if slices.ContainsFunc(cfg.Collectors, func(c collector.Collector) bool { return c.Name == "profiling" }) {
		wanted = append(wanted, "profiling")
	}
	cfg.Collectors = slices.DeleteFunc(collector.All(), func(c collector.Collector) bool { return !slices.Contains(wanted, c.Name) })
	need, sources := cfg.needs()

	cfg.Interval = cmp.Or(cfg.Interval, longestFollowInterval)
	cfg.KeepOpen = true
	f.reader = read.New(cfg.Config, need, sources, log)
	return f
}

// Close releases the driver and the host's files.
func (f *Follower) Close() { f.reader.Close() }

// Pause returns the time to wait before the next reading. What happens between the last reading
// and the command's end is only estimated, so a young command is read more often.
func (f *Follower) Pause() time.Duration {
	byAge := time.Since(f.began) / followIntervalsPerAge
	return cmp.Or(f.cfg.Interval, min(max(byAge, shortestFollowInterval), longestFollowInterval))
}

// Read runs one cycle. The view is nil if the context ends first.
func (f *Follower) Read(ctx context.Context) *fold.View {
	defer f.reader.Driver.Reap()
	isFirst := f.state.Uptime == 0
	if isFirst {
		f.memory.Workers = worker.WithStrays(nil)
	}
	o := f.reader.Read(ctx, "", &f.state, &f.memory)
	if o == nil {
		return nil
	}
	if isFirst {
		o.KernelLog.Xids = nil // they are from before the command, and may have been acknowledged
	}
	f.claimMembers(o.Processes)

	var view *fold.View
	f.state, view = fold.Fold(f.state, o, f.cfg.Fold)
	if time.Since(f.began) > warmUp && !view.DriverMayStayOpen() {
		f.memory.Workers = f.reader.Driver.Release(f.memory.Workers)
	}
	return view
}

// claimMembers makes the command the owner of its processes, in place of their job, container or user.
func (f *Follower) claimMembers(processes map[int]observed.Identity) {
	for pid, id := range processes {
		if id.Kind == model.KindCommand || !f.isMember(pid) {
			continue
		}
		f.user = cmp.Or(f.user, id.User, id.UID)
		id.User = f.user
		id.Owner = observed.Owner{Kind: model.KindCommand, Workload: f.name}
		id.Missing &^= observed.PartOwner | observed.PartUser
		processes[pid] = id
	}
}

// TakeFinished returns the usage records that were finished since the last call, and forgets them.
func (f *Follower) TakeFinished() []model.Record {
	finished := f.state.Usage.Finished()
	f.state.Usage.Closed = nil
	return finished
}

// Unfinished returns all other usage records.
func (f *Follower) Unfinished() []model.Record { return slices.Collect(f.state.Usage.Copies(0)) }

// Events returns the Xids and problems so far.
func (f *Follower) Events() []health.Event { return f.state.Health.Pending }
