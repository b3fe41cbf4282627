package allocation

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
)

// An activityKey names a pod by its UID, a job by its id, or a user outside of both, on one device.
type activityKey struct {
	device     model.DeviceID
	kind, name string
}

// activityIndex holds the cycle's activity. It is built on first use.
type activityIndex struct {
	byOwner map[activityKey]model.Activity
	// minimumByGPU is the activity that must be assumed of every holder of a GPU, by UUID.
	minimumByGPU map[string]model.Activity
}

// activityOf returns whether a pod, job or user worked on a device in this cycle.
func (c *cycle) activityOf(device model.DeviceID, kind, name string) model.Activity {
	if c.activities.byOwner == nil {
		c.activities = c.indexActivity()
	}
	minimum, listed := c.activities.minimumByGPU[device.GPU]
	if !listed {
		minimum = model.CannotTell
	}
	return max(minimum, c.activities.byOwner[activityKey{device, kind, name}])
}

func (c *cycle) indexActivity() activityIndex {
	index := activityIndex{
		byOwner:      make(map[activityKey]model.Activity, len(c.in.Ledger.Charges)),
		minimumByGPU: map[string]model.Activity{},
	}
	for i := range c.in.Snapshot.Devices {
		card := &c.in.Snapshot.Devices[i]
		index.minimumByGPU[card.UUID] = c.activityWithoutProcess(card)
	}
	for i := range c.in.Ledger.Charges {
		charge := &c.in.Ledger.Charges[i]
		key := activityKeyOf(charge)
		index.byOwner[key] = max(index.byOwner[key], charge.Activity)
		key.device = key.device.Card() // the holder of a whole card holds its instances too
		index.byOwner[key] = max(index.byOwner[key], charge.Activity)

		mayBeAnyones := charge.Kind == "" || c.isUnknownInstance(charge.Device)
		if mayBeAnyones && charge.Activity != model.Idle {
			index.minimumByGPU[charge.Device.GPU] = model.CannotTell
		}
	}
	return index
}

func activityKeyOf(charge *ledger.Charge) activityKey {
	switch {
	case charge.Kind == model.KindPod:
		return activityKey{charge.Device, model.KindPod, cmp.Or(charge.PodUID, charge.Name)}
	case model.IsJob(charge.Kind):
		return activityKey{charge.Device, charge.Kind, charge.Name}
	default:
		return activityKey{charge.Device, model.KindUser, charge.User}
	}
}

// isUnknownInstance reports whether a process's device is a card in MIG mode, without an instance.
func (c *cycle) isUnknownInstance(device model.DeviceID) bool {
	if device.Instance != "" {
		return false
	}
	card := c.card(device.GPU)
	return card != nil && card.MIG()
}

// activityWithoutProcess returns what must be assumed of a holder that has no process on the GPU.
func (c *cycle) activityWithoutProcess(card *backend.Device) model.Activity {
	if card.Asleep {
		return model.Idle
	}
	processesKnown := card.Up() && card.ProcessStatus == backend.OK
	afterLongGap := c.previous > 0 && !c.isRecent(c.previous)
	if !processesKnown || afterLongGap || c.hasBusyUnknownPID(card) {
		return model.CannotTell
	}
	return model.Idle
}

// hasBusyUnknownPID reports whether a process started, worked and exited between two cycles.
func (c *cycle) hasBusyUnknownPID(card *backend.Device) bool {
	if len(card.Samples) == 0 {
		return false
	}
	known := make(map[int]bool, len(card.Processes))
	for i := range c.in.Ledger.Processes {
		if p := &c.in.Ledger.Processes[i]; p.GPU == card.UUID {
			known[p.PID] = true
		}
	}
	return slices.ContainsFunc(card.Samples, func(s backend.Sample) bool {
		return !known[s.PID] && s.SM+s.Memory+s.Encoder+s.Decoder > 0
	})
}
