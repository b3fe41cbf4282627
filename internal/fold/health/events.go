package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	// Also names the other problems that are part of the fault that starts. They get no events of their own.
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
	switch {
	case e.Adapter != "":
		return "adapter " + e.Adapter + " (" + e.Address + ")"
	case e.Kind == LoggedSXid:
		return "NVSwitch " + e.Address
	case e.Index != "" || e.Address != "" || e.UUID != "":
		return model.GPUName(e.Index, cmp.Or(e.Address, e.UUID))
	default:
		return "host"
	}
}

// Grave reports whether the event is one that a storm of lesser ones must not push out.
func (e *Event) Grave() bool { return e.Severity == Critical || e.Class == xid.Hardware }

func (j *judge) note(e Event) {
	c := j.Memory.cardOf(Subject{UUID: e.UUID, Address: e.Address})
	e.Host, e.Model, e.Serial, e.UUID = j.Hostname, c.Model, c.Serial, cmp.Or(e.UUID, c.UUID)
	if e.Time.IsZero() {
		e.Time = j.Date
	}
	e.Time = e.Time.UTC().Truncate(time.Millisecond)
	if e.UUID != "" && e.Kind != Ended {
		e.Users = j.Users(e.UUID)
		if i := slices.IndexFunc(e.Users, func(u User) bool { return u.PID == e.PID }); i > 0 && e.PID != 0 {
			e.Users[0], e.Users[i] = e.Users[i], e.Users[0]
		}
		e.Users = e.Users[:min(len(e.Users), maxUsers)]
	}
	if j.Pending = append(j.Pending, e); len(j.Pending) > maxPending {
		oldest := max(0, slices.IndexFunc(j.Pending, func(e Event) bool { return !e.Grave() }))
		j.Pending = slices.Delete(j.Pending, oldest, oldest+1)
	}
}

func (j *judge) noteXids() {
	var errors []xid.Error
	places := map[xid.Key]int{}
	for _, e := range j.Xids.New {
		if at, merged := places[e.Key]; merged {
			errors[at].Count += e.Count
			errors[at].PID, errors[at].Instance = 0, ""
			continue
		}
		if len(errors) >= detailedXids {
			places[e.Key] = len(errors)
		}
		errors = append(errors, e)
	}
	for _, x := range errors {
		e := Event{
			ID: fmt.Sprintf("%s/%d", j.BootID, x.Sequence), Kind: LoggedXid, UUID: x.GPU, Address: x.Address, Instance: x.Instance,
			Xid: x.Code, Class: x.Class, Count: x.Count, PID: x.PID, Detail: x.Meaning(), Line: x.Line,
		}
		if x.Switch {
			e.Kind = LoggedSXid
		}
		if x.Date > 0 {
			e.Time = time.UnixMilli(int64(x.Date*1000 + 0.5))
		}
		j.note(e)
	}
}

// noteRestart ends the problems of an earlier boot. One that is still there starts again.
func (j *judge) noteRestart() {
	for _, o := range j.Memory.Open {
		if !o.in(j.BootID) {
			j.noteEnd(o, "the host restarted")
		}
	}
	j.Memory.Open = slices.DeleteFunc(j.Memory.Open, func(o Open) bool { return !o.in(j.BootID) })
	j.Memory.BootID = j.BootID
}

// noteChanges compares the problems with the open ones. One that gets another severity or action ends and starts.
func (j *judge) noteChanges(problems, acknowledged []Problem) {
	var open []Open
	for _, o := range j.Memory.Open {
		same := func(p Problem) bool { return p.key() == o.key() }
		i := slices.IndexFunc(problems, same)
		switch {
		case i >= 0 && problems[i].Severity == o.Severity && problems[i].Action == o.Action, i < 0 && j.unknown[o.key()]:
			open = append(open, o)
		case i >= 0:
			j.noteEnd(o, "it changed")
		case slices.ContainsFunc(acknowledged, same):
			j.noteEnd(o, "acknowledged")
		default:
			j.noteEnd(o, "")
		}
	}
	for _, p := range problems {
		if findOpen(open, p.key()) >= 0 {
			continue
		}
		id := fmt.Sprintf("%s/%d/%s", j.BootID, j.Uptime, p.key())
		j.note(Event{ID: id, Kind: Started, Problem: p.Name, Severity: p.Severity, Action: p.Action,
			Detail: p.Detail, Line: p.Line, UUID: p.UUID, Address: p.Address})
		p.Line, p.Reason = "", "" // they are not saved
		open = append(open, Open{id, p})
	}
	j.Memory.Open = open
}

func (j *judge) noteEnd(o Open, why string) {
	j.note(Event{ID: o.ID + "/end", Kind: Ended, Problem: o.Name, Severity: o.Severity, Detail: why, UUID: o.UUID, Address: o.Address})
}
