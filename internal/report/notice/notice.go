// Package notice turns a cycle's faults into messages for the log and for doctor.
package notice

import (
	"fmt"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

// gpuKey starts the keys of the notices that cannot be seen while the driver is down.
const gpuKey = "gpu/"

// A Notice describes a fault that may last for many cycles.
type Notice struct {
	// Key stays the same while the fault lasts.
	Key             string
	Problem, Advice string
	Severe          bool
	// Source is set for a failure in reading.
	Source observed.Source
}

// Error is the Notice for an error that already says what to do.
func Error(key string, err error) Notice { return Notice{Key: key, Problem: err.Error(), Severe: true} }

// Message is the problem with its advice.
func (n Notice) Message() string {
	if n.Advice == "" {
		return n.Problem
	}
	return n.Problem + "; " + n.Advice
}

// Hidden reports whether the view cannot tell if the notice with this key still applies.
func Hidden(key string, v *fold.View) bool {
	return v.Snapshot.Fault != nil && strings.HasPrefix(key, gpuKey)
}

// Of returns the notices of a view. lasting holds the keys of those that earlier cycles logged.
func Of(v *fold.View, keptOpen bool, lasting map[string]string) []Notice {
	notices := ofDriver(&v.Snapshot, keptOpen, lasting)
	for i := range notices {
		notices[i].Source = observed.FromDriver
	}
	for _, f := range v.Failures {
		notices = append(notices, ofFailure(f))
	}
	return append(notices, ofAllocations(v)...)
}

func ofFailure(f observed.Failure) Notice {
	if f.Source == observed.FromSavedState {
		return Notice{Key: f.What, Source: f.Source, Severe: true, Problem: f.Cause, Advice: f.Advice}
	}
	if f.Forbidden {
		f.Advice = "run as root; else " + f.Advice
	}
	return Notice{Key: f.What, Source: f.Source, Problem: fmt.Sprintf("no %s: %s", f.What, f.Cause), Advice: f.Advice}
}

// slowStartup is a start-up time that only the initialization of an idle GPU explains.
const slowStartup = time.Second

func ofDriver(s *backend.Snapshot, keptOpen bool, lasting map[string]string) []Notice {
	if f := s.Fault; f != nil {
		return []Notice{{Key: "driver/" + string(f.Reason), Severe: true, Advice: f.Advice(),
			Problem: fmt.Sprintf("the driver is down (%s): %s", f.Reason, f.Detail)}}
	}
	var notices []Notice
	if s.Driver.Warning != "" {
		notices = append(notices, Notice{Key: gpuKey + "warning", Problem: s.Driver.Warning, Advice: s.Driver.Advice})
	}
	persistent := true
	for i := range s.Devices {
		dev := &s.Devices[i]
		persistent = persistent && dev.Readings[backend.PersistenceMode] != backend.Value(0)
		if f := dev.Fault; f != nil {
			name := strings.TrimSpace(fmt.Sprintf("GPU %d %s", dev.Index, dev.UUID))
			notices = append(notices, Notice{Key: gpuKey + name + "/" + string(f.Reason), Severe: true, Advice: f.Advice(),
				Problem: fmt.Sprintf("%s is down (%s): %s", name, f.Reason, f.Detail)})
		}
	}
	// A busy GPU starts fast, so once this notice is logged it stays until the cause is fixed.
	const slow = gpuKey + "slow start"
	startsSlowly := s.Startup >= slowStartup || lasting[slow] != ""
	if startsSlowly && !persistent && !keptOpen {
		notices = append(notices, Notice{Key: slow,
			Problem: fmt.Sprintf("persistence mode is off, so each cycle initializes the idle GPUs again (%.1f s)", s.Startup.Seconds()),
			Advice:  "start nvidia-persistenced, or run the daemon with --backend.keep-open"})
	}
	return notices
}
