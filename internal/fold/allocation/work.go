package allocation

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

// An activity is what a holder did on a device since the last cycle. Of two, the greater holds for both.
type activity uint8

const (
	idle activity = iota
	cannotTell
	worked
)

func activityOf(a ledger.Activity) activity {
	switch a {
	case ledger.Idle:
		return idle
	case ledger.Worked:
		return worked
	default:
		return cannotTell
	}
}

// A worker is a pod by its UID, a job by its id, or a user outside of both, on one device.
type worker struct {
	device     roster.DeviceID
	kind, name string
}

// work is the cycle's activity, indexed at the first question.
type work struct {
	by map[worker]activity
	// anyone is the least that can be said of every holder of a GPU, by UUID.
	anyone map[string]activity
}

// did returns what one of the workers did on a device.
func (c *cycle) did(device roster.DeviceID, kind, name string) activity {
	if c.work.by == nil {
		c.indexWork()
	}
	anyone, listed := c.work.anyone[device.GPU]
	if !listed {
		anyone = cannotTell
	}
	return max(anyone, c.work.by[worker{device, kind, name}])
}

func (c *cycle) indexWork() {
	c.work = work{by: make(map[worker]activity, len(c.in.Ledger.Charges)), anyone: map[string]activity{}}
	for i := range c.in.Snapshot.Devices {
		card := &c.in.Snapshot.Devices[i]
		c.work.anyone[card.UUID] = c.anyoneDid(card)
	}
	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		did := activityOf(charge.Activity)
		w := worker{roster.DeviceID{GPU: charge.GPU, Instance: charge.Instance}, charge.Kind, charge.Name}
		switch {
		case charge.Kind == "" && did != idle: // a process that /proc does not show may be anyone's
			c.work.anyone[charge.GPU] = max(c.work.anyone[charge.GPU], cannotTell)
		case charge.Kind == observed.KindPod:
			w.name = cmp.Or(charge.PodUID, charge.Name)
		case !isJob(charge.Kind):
			w.kind, w.name = observed.KindUser, charge.User
		}
		c.work.by[w] = max(c.work.by[w], did)
		if w.device.Instance != "" { // whoever holds the whole card holds its instances too
			w.device.Instance = ""
			c.work.by[w] = max(c.work.by[w], did)
		} else if card := c.card(charge.GPU); card != nil && card.MIG() && did != idle {
			c.work.anyone[charge.GPU] = max(c.work.anyone[charge.GPU], cannotTell) // its instance is unknown
		}
	}
}

// anyoneDid returns what must be assumed of a holder that has no process on the GPU.
func (c *cycle) anyoneDid(card *backend.Device) activity {
	switch {
	case card.Asleep:
		return idle
	case !card.Up(), card.ProcessStatus != backend.OK, c.last > 0 && c.At-c.last > longGap, c.strangerWorked(card):
		return cannotTell
	default:
		return idle
	}
}

// strangerWorked reports whether the GPU has a sample of a process that came and went unseen.
func (c *cycle) strangerWorked(card *backend.Device) bool {
	if len(card.Samples) == 0 {
		return false
	}
	seen := make(map[int]bool, len(card.Processes))
	for i := range c.in.Ledger.Processes {
		if p := &c.in.Ledger.Processes[i]; p.GPU == card.UUID {
			seen[p.PID] = true
		}
	}
	return slices.ContainsFunc(card.Samples, func(s backend.Sample) bool {
		return !seen[s.PID] && s.SM+s.Memory+s.Encoder+s.Decoder > 0
	})
}

func (c *cycle) card(uuid string) *backend.Device {
	for i := range c.in.Snapshot.Devices {
		if card := &c.in.Snapshot.Devices[i]; card.UUID == uuid {
			return card
		}
	}
	return nil
}

func isJob(kind string) bool { return observed.Owner{Kind: kind}.Job() }
