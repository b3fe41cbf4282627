// Package read is the first step of a cycle: all that it asks of the driver, the host and the clocks.
package read

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/kubelet"
	"gpu-textfile-collector/internal/read/slowcache"
	"gpu-textfile-collector/internal/read/workload"
)

// Config says where and how to read.
type Config struct {
	Target  worker.Target
	Timeout time.Duration
	// KeepOpen keeps the driver open between the cycles of a loop. KeepOpenWhileBusy does so
	// until the cycle releases it.
	KeepOpen, KeepOpenWhileBusy bool
	LetSleep                    bool
	// TimeCalls records how long each driver call takes.
	TimeCalls bool
	Interval  time.Duration
	// ClockOffset is added to the boot clock, for a demo host that has been up for longer than this one.
	ClockOffset time.Duration

	Root              host.Root
	StateDir, DataDir string
	Kubelet           kubelet.Options
}

// A Reader takes observations, one at a time. Close it after the last.
type Reader struct {
	Config
	Driver worker.Client

	need    backend.Need
	sources observed.Sources
	owners  *workload.Resolver
	health  healthReader
	kubelet kubeletReader
}

// New returns a Reader that asks the driver for what is needed, and consults only the sources.
func New(cfg Config, need backend.Need, sources observed.Sources, log *slog.Logger) *Reader {
	keepOpen := (cfg.KeepOpen || cfg.KeepOpenWhileBusy) && cfg.Interval > 0
	r := &Reader{
		Config: cfg, need: need, sources: sources, owners: workload.NewResolver(cfg.Root),
		Driver: worker.Client{Source: cfg.Target, Timeout: cfg.Timeout, KeepOpen: keepOpen, Log: log},
	}
	r.health.log.Root = cfg.Root
	r.health.rdma.Root = cfg.Root
	return r
}

// Close releases the driver and the host's files.
func (r *Reader) Close() {
	r.Driver.Close()
	r.health.log.Close()
	r.kubelet.close()
}

// Memory is what the read step leaves to the next cycle's.
type Memory struct {
	// Workers may be stuck in the driver.
	Workers []worker.Record `json:"workers,omitempty"`
	Slow    slowcache.Cache `json:"slow_readings,omitempty"`
	NodeMemory
}

// Read takes an observation, and updates the memory. The state only tells it what is known
// already, and is not changed. If the context ends first, the observation is nil.
func (r *Reader) Read(ctx context.Context, bootID string, st *fold.State, memory *Memory) *observed.Observation {
	begin := time.Now()
	// A pod has a host name of its own, so NODE_NAME gives it the node's.
	o := &observed.Observation{Backend: r.Target.Name, Hostname: cmp.Or(os.Getenv("NODE_NAME"), r.Root.Hostname()), BootID: bootID, Consulted: r.sources}

	// The kernel log comes first, since an Xid makes that GPU's slow readings due.
	r.readKernelLog(o, st)
	r.readBus(o, st)
	slow := memory.Slow.WithoutXids(o.KernelLog.Xids)
	now := host.Uptime() + r.ClockOffset
	req := backend.Request{
		Need:      r.need,
		Since:     st.Ledger.Since(),
		Interval:  r.Interval,
		Slow:      slow.Reusable(now, r.refreshPeriod()),
		TimeCalls: r.TimeCalls,
	}
	// A check that cannot see the service's state takes the service's verdict on what is read hourly.
	req.SkipHourly = r.looking() && st.Health.JudgedByOthers && st.Uptime == 0
	if r.LetSleep {
		req.LeaveAsleep, req.Awake = st.Health.Sleepers(o.Bus, now)
	}
	awaitDriver := r.Driver.Start(ctx, req, memory.Workers, len(st.GPUs))
	// The driver mostly waits, and what does not depend on its answer is read meanwhile.
	r.startKubelet(st)
	r.readNode(o, st, &memory.NodeMemory, now)
	if st.BootTime == 0 {
		o.BootTime = r.Root.BootTime()
	}
	o.Snapshot, memory.Workers = awaitDriver()
	if ctx.Err() != nil {
		return nil
	}
	memory.Slow = slow.Next(&o.Snapshot, now)
	r.readOwners(o, st)
	r.readKubelet(o)
	r.readSlurm(o, st)

	o.Uptime = host.Uptime() + r.ClockOffset
	o.Suspended = host.Suspended()
	o.Date = time.Now().Round(0)
	o.Took = time.Since(begin)
	return o
}

// refreshPeriod makes a person or a check get fresh slow readings: they may follow a repair.
func (r *Reader) refreshPeriod() time.Duration {
	if r.looking() {
		return backend.SlowPeriod
	}
	return 0
}

func (r *Reader) readOwners(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromOwners) {
		return
	}
	var errs map[string]error
	o.Processes, errs = r.owners.Resolve(st.Ledger.PIDs(o.Snapshot.Devices), st.Ledger.Known())
	for _, what := range slices.Sorted(maps.Keys(errs)) {
		noteFailure(o, observed.FromOwners, what, errs[what], "check that file")
	}
}

// noteFailure does nothing for a nil error.
func noteFailure(o *observed.Observation, source observed.Source, what string, err error, advice string) {
	if err != nil {
		o.Failures = append(o.Failures, observed.Failure{
			Source: source, What: what, Cause: err.Error(), Advice: advice, Forbidden: errors.Is(err, fs.ErrPermission),
		})
	}
}
