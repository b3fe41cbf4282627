package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/model"
)

// Limits of the events in a state.
const (
	maxPending = 256
	maxUsers   = 8
	// detailedXids is how many of a cycle's Xids get an event each. The rest get one for each code.
	detailedXids = 16
)

// The kinds of event.
const (
	Started    = "start"
	Ended      = "end"
	LoggedXid  = "xid"
	LoggedSXid = "sxid"
	// Swapped says that another card is in a slot. The event names the new card, and Detail the old one.
	Swapped = "swap"
)

// An Event is a line of the history.
type Event struct {
	// ID is the same if the event is written again.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Kind string    `json:"event"`

	Problem  string   `json:"problem,omitzero"`
	Severity Severity `json:"severity,omitzero"`
	Action   Action   `json:"action,omitzero"`
	Xid      int      `json:"xid,omitzero"`
	Class    string   `json:"class,omitzero"`
	Count    uint64   `json:"count,omitzero"`
	PID      int      `json:"pid,omitzero"`
	Detail   string   `json:"detail,omitzero"`
	Line     string   `json:"line,omitzero"`
	// Also names what else is part of the same fault, and has no events of its own: other problems, or
	// for an Xid those that only follow it, as in "xid:154".
	Also []string `json:"also,omitzero"`

	Host     string `json:"host,omitzero"`
	UUID     string `json:"uuid,omitzero"`
	Address  string `json:"pci_bus_id,omitzero"`
	Instance string `json:"gpu_instance,omitzero"`
	Model    string `json:"model,omitzero"`
	Serial   string `json:"serial,omitzero"`
	Users    []User `json:"users,omitzero"`

	// Index is the driver's number for the GPU, if it counted the GPU at that time.
	Index string `json:"index,omitzero"`
	// Adapter is the name of an RDMA adapter. Address is then the adapter's, and there is no GPU.
	Adapter string `json:"adapter,omitzero"`
	VBIOS   string `json:"vbios_version,omitzero"`
	Driver  string `json:"driver_version,omitzero"`
	// Errors holds the GPU's error counts that were above 0, by name.
	Errors map[string]uint64 `json:"errors,omitzero"`
	// OldUUID and OldSerial are those of the card that a swap took out.
	OldUUID   string `json:"old_uuid,omitzero"`
	OldSerial string `json:"old_serial,omitzero"`
}

// A User is a process that was on a GPU or, without a PID, a workload that held it.
type User struct {
	PID     int    `json:"pid,omitzero"`
	Program string `json:"program,omitzero"`
	model.Workload
}

// Device names the GPU or adapter as every message does. It is "host" for an event of the whole host.
func (e *Event) Device() string {
	if e.Kind == LoggedSXid {
		return "NVSwitch " + e.Address
	}
	return Subject{UUID: e.UUID, Address: e.Address, Index: e.Index, Adapter: e.Adapter}.Name()
}

// A Priority says how well an event is kept. A storm of events never pushes out those of a higher one.
type Priority int

// The priorities.
const (
	// Routine events are those that any program can cause.
	Routine Priority = iota
	Notable
	Grave
)

// Priority returns the event's.
func (e *Event) Priority() Priority {
	switch {
	case e.Severity == Critical || e.Class == xid.Hardware || e.Kind == Swapped:
		return Grave
	case e.Class == xid.Application || e.Xid == xid.TornDown:
		return Routine
	default:
		return Notable
	}
}

// record completes an event with its time and its subject, and queues it.
func (j *judge) record(s Subject, e Event) {
	if e.Time.IsZero() {
		e.Time = j.Date
	}
	e.Time = e.Time.UTC().Truncate(time.Millisecond)
	e.Host = j.Hostname
	e.Address = s.Address
	e.Adapter = s.Adapter
	e.Driver = j.Snapshot.Driver.Version
	if s.Adapter == "" && !s.IsHost() {
		j.describeGPU(s, &e)
	}

	j.Pending = append(j.Pending, e)
	if len(j.Pending) > maxPending {
		lowest := slices.MinFunc(j.Pending, func(a, b Event) int { return int(a.Priority() - b.Priority()) })
		oldest := slices.IndexFunc(j.Pending, func(e Event) bool { return e.Priority() == lowest.Priority() })
		j.Pending = slices.Delete(j.Pending, oldest, oldest+1)
	}
}

func (j *judge) describeGPU(s Subject, e *Event) {
	card := j.cardOf(s)
	g := j.gpuOf(s)
	e.UUID = cmp.Or(s.UUID, card.UUID)
	e.Model = cmp.Or(e.Model, card.Model)
	if e.Kind != Swapped {
		e.Serial = card.Serial
	}
	e.Index = g.Index
	e.VBIOS = g.dev.VBIOS
	e.Errors = errorCounts(g.dev)
	if !g.answers() && e.Errors == nil {
		e.Errors = g.trend.Errors
	}
	if e.Kind == Ended || e.Kind == Swapped {
		return
	}
	users := j.usersOf(s)
	if i := slices.IndexFunc(users, func(u User) bool { return u.PID == e.PID }); i > 0 && e.PID != 0 {
		culprit := users[i]
		users = slices.Insert(slices.Delete(users, i, i+1), 0, culprit)
	}
	e.Users = users[:min(len(users), maxUsers)]
}

func (j *judge) usersOf(s Subject) []User {
	if s.UUID == "" {
		return nil
	}
	return j.Users(s.UUID)
}

// errorCounts returns those that a vendor asks for and that are above 0, or nil.
func errorCounts(dev *backend.Device) map[string]uint64 {
	counts := map[string]uint64{}
	for name, reading := range map[string]backend.Reading{
		"ecc_corrected":               dev.Readings[backend.ECCCorrected],
		"ecc_uncorrected":             dev.Readings[backend.ECCUncorrected],
		"ecc_uncorrected_volatile":    dev.Readings[backend.ECCVolatileUncorrected],
		"remapped_rows_correctable":   dev.Readings[backend.RemappedCorrectable],
		"remapped_rows_uncorrectable": dev.Readings[backend.RemappedUncorrectable],
		"retired_pages_single_bit":    dev.Readings[backend.RetiredSingleBit],
		"retired_pages_double_bit":    dev.Readings[backend.RetiredDoubleBit],
		"pcie_replays":                dev.Readings[backend.PCIeReplays],
		"nvlink_errors":               linkErrors(dev),
	} {
		if reading.OK() && reading.Value > 0 {
			counts[name] = uint64(reading.Value)
		}
	}
	if len(counts) == 0 {
		return nil
	}
	return counts
}

func (j *judge) recordStart(id string, f Fault) {
	e := Event{ID: id, Kind: Started, Problem: f.Name, Severity: f.Severity, Action: f.Action, Detail: f.Detail, Line: f.Line, Also: f.AlsoNames()}
	j.record(f.Subject, e)
}

func (j *judge) recordEnd(open Open, why string) {
	if !open.Unrecorded {
		j.record(open.Subject, Event{ID: open.ID + "/end", Kind: Ended, Problem: open.Name, Severity: open.Severity, Detail: why})
	}
}

func (j *judge) recordXids() {
	errors, followers := splitFollowers(mergeStorm(j.Xids.New))
	for i, x := range errors {
		e := Event{
			ID: fmt.Sprintf("%s/%d", j.BootID, x.Sequence), Kind: LoggedXid, Instance: x.Instance,
			Xid: x.Code, Class: x.Class, Count: x.Count, PID: x.PID, Detail: x.Meaning(), Line: x.Line, Also: followers[i],
		}
		if x.Switch {
			e.Kind = LoggedSXid
		}
		if x.Date > 0 {
			e.Time = time.UnixMilli(int64(x.Date*1000 + 0.5))
		}
		j.record(Subject{UUID: x.GPU, Address: x.Address}, e)
	}
}

// mergeStorm keeps the first Xids of a cycle apart, and adds up the rest by their code.
func mergeStorm(all []xid.Error) (merged []xid.Error) {
	positions := map[xid.Key]int{}
	for _, e := range all {
		if at, seen := positions[e.Key]; seen {
			merged[at].Count += e.Count
			merged[at].PID = 0
			merged[at].Instance = ""
			continue
		}
		if len(merged) >= detailedXids {
			positions[e.Key] = len(merged)
		}
		merged = append(merged, e)
	}
	return merged
}

// splitFollowers takes out the Xids that only follow a grave one: the teardown of its GPU's work,
// and the new recovery action, which every GPU logs. It returns their names by the position of that one.
func splitFollowers(all []xid.Error) (rest []xid.Error, followers map[int][]string) {
	follows := func(e, cause xid.Error) bool {
		tornDown := e.Code == xid.TornDown && e.Address == cause.Address
		return cause.Remedy() != xid.Nothing && !e.Switch && (tornDown || e.Code == xid.RecoveryActionChanged)
	}
	causeOf := func(list []xid.Error, e xid.Error) int {
		return slices.IndexFunc(list, func(cause xid.Error) bool { return follows(e, cause) })
	}
	rest = slices.DeleteFunc(slices.Clone(all), func(e xid.Error) bool { return causeOf(all, e) >= 0 })
	followers = map[int][]string{}
	for _, e := range all {
		name := fmt.Sprint(xidPrefix, e.Code)
		if at := causeOf(rest, e); at >= 0 && !slices.Contains(followers[at], name) {
			followers[at] = append(followers[at], name)
		}
	}
	return rest, followers
}
