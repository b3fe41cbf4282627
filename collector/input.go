package collector

import (
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// This file is for programs outside this module, which cannot make a View.

// A Source is a set of the things that a cycle may consult.
type Source uint8

// The sources.
const (
	Driver Source = 1 << iota
	// Owners are the processes in the ledger, named from the host's files.
	Owners
	// Accounts are the energy and time in the ledger.
	Accounts
	Checkpoint
	KernelLog
	// SavedState is the state file. What counts on it is not published unless it was saved.
	SavedState
)

// byBit names the bits of a Source, from the lowest.
var byBit = observed.Sources{
	observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromCheckpoint, observed.FromKernelLog, observed.FromSavedState,
}

// Any reports whether s includes at least one of the sources.
func (s Source) Any(sources Source) bool { return s&sources != 0 }

func bitsOf(sources observed.Sources) (s Source) {
	for bit, source := range byBit {
		if sources.Has(source) {
			s |= 1 << bit
		}
	}
	return s
}

func (s Source) named() observed.Sources {
	var sources observed.Sources
	for bit, source := range byBit {
		if s.Any(1 << bit) {
			sources = append(sources, source)
		}
	}
	return sources
}

// Input holds the results of a cycle.
type Input struct {
	Snapshot backend.Snapshot
	Ledger   ledger.Ledger
	Shares   shares.Table
	Xid      xid.Log
	Failed   Source

	// DefaultShares is the number of shares of a GPU where kubelet does not say.
	DefaultShares   int
	OmitUnsupported bool

	Backend  string
	Finished time.Time
	Duration time.Duration
}

// Gather is Render for an Input, which has no verdict and no allocations.
func Gather(collectors []Collector, in *Input) []Group {
	v := &fold.View{
		Observed: &observed.Observation{Backend: in.Backend, Date: in.Finished, Took: in.Duration, Snapshot: in.Snapshot},
		Snapshot: in.Snapshot, Devices: roster.Devices(in.Snapshot.Devices),
		Ledger: in.Ledger, Shares: in.Shares, DefaultShares: in.DefaultShares, Xid: in.Xid,
	}
	for _, source := range in.Failed.named() {
		v.Failures = append(v.Failures, observed.Failure{Source: source})
	}
	collectors = slices.Clone(collectors)
	for i := range collectors {
		collectors[i].Sources = collectors[i].Uses.named()
	}
	return Groups(Render(collectors, v, Options{OmitUnsupported: in.OmitUnsupported}))
}
