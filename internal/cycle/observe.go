package cycle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
)

// slowStartup is a start-up time that only the initialization of an idle GPU explains.
const slowStartup = time.Second

// Observe reads what the collectors need from the driver and the host, and folds it into
// the state in memory. It leaves alone the parts of the state that no collector uses.
func (r *Runner) Observe(ctx context.Context, st *state.State) (*collector.Input, []Fault) {
	req := backend.Request{Since: st.Ledger.Since(), Interval: r.Interval}
	var uses collector.Source
	for _, c := range r.Collectors {
		req.Need |= c.Need
		uses |= c.Uses
	}
	in := &collector.Input{Backend: r.Source.Name, DefaultShares: r.DefaultShares, OmitUnsupported: r.OmitUnsupported}
	in.Snapshot, st.Workers = r.driver.Read(ctx, req, st.Workers, len(st.GPUs))
	if ctx.Err() != nil {
		return in, nil
	}
	st.GPUs = roster.Reconcile(st.GPUs, &in.Snapshot)
	if req.Wants(backend.PowerAverage) {
		st.GPUs = roster.AveragePower(st.GPUs, in.Snapshot.Devices)
	}
	faults := r.driverFaults(&in.Snapshot)
	for i := range faults {
		faults[i].Source = collector.Driver
	}
	if in.Snapshot.Fault != nil {
		in.Failed |= collector.Driver
	}
	fail := func(source collector.Source, topic string, err error, advice string) {
		if err != nil {
			in.Failed |= source
			faults = append(faults, Fault{Key: topic, Source: source, Problem: fmt.Sprintf("no %s: %v", topic, err), Advice: hostAdvice(err, advice)})
		}
	}

	if uses.Any(collector.Owners) {
		shown, errs := r.resolver.Resolve(st.Ledger.PIDs(in.Snapshot.Devices), st.Ledger.Known())
		for _, topic := range slices.Sorted(maps.Keys(errs)) {
			fail(collector.Owners, topic, errs[topic], "check that file")
		}
		options := r.Ledger
		options.Account = uses.Any(collector.Accounts)
		st.Ledger = ledger.Fold(st.Ledger, ledger.Input{Now: host.Uptime(), Devices: in.Snapshot.Devices, Visible: shown}, options)
	}
	var err error
	if uses.Any(collector.Checkpoint) {
		st.Shares, err = shares.Refresh(st.Shares, r.Shares)
		fail(collector.Checkpoint, "GPU shares", err, "check --collector.metagpu.checkpoint, or pass --no-collector.metagpu")
	}
	if uses.Any(collector.KernelLog) {
		st.Xid, err = r.kernelLog.Read(st.Xid)
		fail(collector.KernelLog, "Xid counts", err, "give it /dev/kmsg and CAP_SYSLOG, or pass --no-collector.xid")
	}
	in.Ledger, in.Shares, in.Xid = st.Ledger, st.Shares, st.Xid
	return in, faults
}

func hostAdvice(err error, otherwise string) string {
	if errors.Is(err, fs.ErrPermission) {
		return "run as root; else " + otherwise
	}
	return otherwise
}

func (r *Runner) driverFaults(s *backend.Snapshot) []Fault {
	if f := s.Fault; f != nil {
		return []Fault{{Key: "driver/" + string(f.Reason), Severe: true, Advice: f.Advice(),
			Problem: fmt.Sprintf("the driver is down (%s): %s", f.Reason, f.Detail)}}
	}
	var faults []Fault
	if s.Driver.Warning != "" {
		faults = append(faults, Fault{Key: gpuKey + "warning", Problem: s.Driver.Warning, Advice: s.Driver.Advice})
	}
	persistent := true
	for i := range s.Devices {
		dev := &s.Devices[i]
		persistent = persistent && dev.Readings[backend.PersistenceMode] != backend.Value(0)
		if f := dev.Fault; f != nil {
			name := strings.TrimSpace(fmt.Sprintf("GPU %d %s", dev.Index, dev.UUID))
			faults = append(faults, Fault{Key: gpuKey + name + "/" + string(f.Reason), Severe: true, Advice: f.Advice(),
				Problem: fmt.Sprintf("%s is down (%s): %s", name, f.Reason, f.Detail)})
		}
	}
	// A busy GPU starts fast, so once seen, this lasts until it is cured.
	const slow = gpuKey + "slow start"
	if !persistent && !r.driver.KeepOpen && (s.Startup >= slowStartup || r.journal.lasts(slow)) {
		faults = append(faults, Fault{Key: slow,
			Problem: fmt.Sprintf("persistence mode is off, so each cycle initializes the idle GPUs again (%.1f s)", s.Startup.Seconds()),
			Advice:  "start nvidia-persistenced, or run the daemon with --backend.keep-open"})
	}
	return faults
}
