// Package owner decides which run owns a host's counters, when several share a state directory:
// the service, Slurm's hooks, and runs by hand. It is pure.
package owner

import "time"

// StaleAfter plus two of its intervals is how long after its last cycle an owner counts as stopped.
const StaleAfter = 2 * time.Minute

// Settings are the flags that change what is stored. They always come from the owner.
type Settings struct {
	DataDir          string        `json:"data_dir,omitempty"`
	NoUsage          bool          `json:"no_usage,omitempty"`
	ExcludeShared    bool          `json:"exclude_shared,omitempty"`
	ProcessRetention time.Duration `json:"retention"`
	// UsageRetention is 0 to keep the records for ever, and nil if it is not known.
	UsageRetention *time.Duration `json:"usage_retention,omitempty"`
}

// A Run is one start of the program that runs cycles.
type Run struct {
	// Service is set if systemd started it.
	Service  bool          `json:"service,omitempty"`
	Interval time.Duration `json:"interval,omitempty"`
	// Directory is where it writes its files, if it does.
	Directory string `json:"folder,omitempty"`
	// OnlyPrints is set if its metrics only go to standard output.
	OnlyPrints bool `json:"prints,omitempty"`
	Settings

	// Hook is set if it only brings the counters up to date, as `job` and `acknowledge` do.
	Hook bool `json:"-"`
	// NamesRetention is set if UsageRetention comes from a flag, and is not just the default.
	NamesRetention bool `json:"-"`
}

// Outranks puts a service before a loop, and a loop before a single run.
func (r Run) Outranks(other Run) bool { return r.rank() > other.rank() }

func (r Run) rank() int {
	switch {
	case r.Service:
		return 2
	case r.Interval > 0:
		return 1
	default:
		return 0
	}
}

// An Owner is the run that last owned the counters. Times are on the boot clock.
type Owner struct {
	// At is its last cycle, or 0 if there was none in this boot.
	At time.Duration `json:"at"`
	Run

	// MovedAt is when the output moved to Directory from PreviousDir.
	MovedAt     time.Duration `json:"moved_at,omitempty"`
	PreviousDir string        `json:"left,omitempty"`
	// OtherWriterStateDir is the state directory of a run whose files it found there.
	OtherWriterStateDir string `json:"after,omitempty"`
}

// Running reports whether the owner counts as still running.
func (o Owner) Running(now time.Duration) bool {
	return o.At > 0 && now-o.At < StaleAfter+2*o.Interval
}

// A Role is what a run may do with the counters.
type Role int

// The roles.
const (
	// Owns keeps the counters by its own settings.
	Owns Role = iota
	// Guest runs one more cycle on the owner's counters, by the owner's settings.
	Guest
	// Copy works on a copy, and changes nothing of the owner's.
	Copy
)

// A Decision says how a run treats the counters.
type Decision struct {
	Role Role
	Settings
	// PruneAfter is the age at which it deletes usage records, or 0 if it deletes none. Nothing
	// else in the program deletes any.
	PruneAfter time.Duration
}

// Decide returns the decision for a run. sameDirectory says whether it writes its files where the owner does.
func Decide(run Run, current Owner, sameDirectory bool, now time.Duration) Decision {
	d := Decision{Role: roleOf(run, current, sameDirectory, now), Settings: run.Settings}
	// A single run into another directory takes over, since a cron job may have moved. But it may
	// as well be a run by hand, so its own settings count only from its second cycle there.
	mayBeByHand := d.Role == Owns && run.rank() == 0 && !run.OnlyPrints && !sameDirectory && current.Running(now)
	if mayBeByHand || (d.Role == Guest && current.At != 0) {
		d.Settings = current.Settings
		return d
	}
	if d.Role != Owns {
		return d
	}

	// Only the service's flags are the site's. Any other run may simply lack them, so its default
	// never shortens the retention, and a single run deletes nothing unless it is told to.
	authoritative := run.NamesRetention || (run.Service && !run.OnlyPrints)
	if !authoritative {
		d.UsageRetention = longer(run.UsageRetention, current.UsageRetention)
	}
	if d.UsageRetention != nil && (authoritative || run.Interval > 0) {
		d.PruneAfter = *d.UsageRetention
	}
	return d
}

func roleOf(run Run, current Owner, sameDirectory bool, now time.Duration) Role {
	running := current.Running(now)
	outranked := current.Outranks(run)
	switch {
	case run.Hook:
		return Guest
	case current.At == 0:
		return Owns
	case run.OnlyPrints && current.OnlyPrints && !outranked:
		return Owns
	case run.OnlyPrints && running:
		return Copy
	case run.OnlyPrints && !run.Service:
		return Guest // a look at a host whose service is stopped
	case !running || !outranked:
		return Owns
	case sameDirectory:
		return Guest
	default:
		return Copy
	}
}

func longer(a, b *time.Duration) *time.Duration {
	switch {
	case a == nil:
		return b
	case b == nil, *a == 0:
		return a
	case *b == 0, *b > *a:
		return b
	default:
		return a
	}
}
