package allocation

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A worker is a pod by its UID, a job by its id, or a user outside of both, on one device.
type worker struct {
	device     model.DeviceID
	kind, name string
}

// work is the cycle's activity, indexed at the first question.
type work struct {
	by map[worker]model.Activity
	// anyone is the least that can be said of every holder of a GPU, by UUID.
	anyone map[string]model.Activity
}

// did returns what one of the workers did on a device.
func (c *cycle) did(device model.DeviceID, kind, name string) model.Activity {
	if c.work.by == nil {
		c.indexWork()
	}
	anyone, listed := c.work.anyone[device.GPU]
	if !listed {
		anyone = model.CannotTell
	}
	return max(anyone, c.work.by[worker{device, kind, name}])
}

func (c *cycle) indexWork() {
	c.work = work{by: make(map[worker]model.Activity, len(c.in.Ledger.Charges)), anyone: map[string]model.Activity{}}
	for i := range c.in.Snapshot.Devices {
		card := &c.in.Snapshot.Devices[i]
		c.work.anyone[card.UUID] = c.anyoneDid(card)
	}
	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		did := charge.Activity
		w := worker{charge.Device, charge.Kind, charge.Name}
		switch {
		case charge.Kind == "" && did != model.Idle: // a process that /proc does not show may be anyone's
			c.work.anyone[charge.Device.GPU] = max(c.work.anyone[charge.Device.GPU], model.CannotTell)
		case charge.Kind == model.KindPod:
			w.name = cmp.Or(charge.PodUID, charge.Name)
		case !model.IsJob(charge.Kind):
			w.kind, w.name = model.KindUser, charge.User
		}
		c.work.by[w] = max(c.work.by[w], did)
		if w.device.Instance != "" { // whoever holds the whole card holds its instances too
			w.device.Instance = ""
			c.work.by[w] = max(c.work.by[w], did)
		} else if card := c.card(charge.Device.GPU); card != nil && card.MIG() && did != model.Idle {
			c.work.anyone[charge.Device.GPU] = max(c.work.anyone[charge.Device.GPU], model.CannotTell) // its instance is unknown
		}
	}
}

// anyoneDid returns what must be assumed of a holder that has no process on the GPU.
func (c *cycle) anyoneDid(card *backend.Device) model.Activity {
	switch {
	case card.Asleep:
		return model.Idle
	case !card.Up(), card.ProcessStatus != backend.OK, c.last > 0 && c.At-c.last > longGap, c.strangerWorked(card):
		return model.CannotTell
	default:
		return model.Idle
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
