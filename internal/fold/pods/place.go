package pods

import (
	"cmp"
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// A Placement is the device that a plugin's name stands for.
type Placement struct {
	Name   observed.DeviceName `json:"name"`
	Device model.DeviceID      `json:"device"`
	// Ratio is the part of the GPU that all its ids make up, and Shares their number. Either is
	// 0 if unknown.
	Ratio  float64 `json:"ratio"`
	Shares int     `json:"shares"`
}

// place finds a plugin's device among the driver's, or says why it cannot.
func place(d observed.PluginDevice, devices []roster.Device, before []Placement) (Placement, Reason) {
	if !d.Trusted() {
		return Placement{}, Untrusted
	}
	var last Placement
	if i := slices.IndexFunc(before, func(p Placement) bool { return p.Name == d.DeviceName }); i >= 0 {
		last = before[i]
	}
	p := Placement{Name: d.DeviceName, Shares: 1}
	if d.Shared {
		p.Shares = cmp.Or(d.Registered, last.Shares)
	}

	switch found := find(d.DeviceName, devices); {
	case found != nil && found.Ratio > 0:
		p.Device, p.Ratio = found.DeviceID, found.Ratio
		if found.MIG != nil && d.UUID != "" { // one of its compute instances
			p.Ratio /= float64(len(found.MIG.UUIDs.List()))
		}
	case slices.ContainsFunc(devices, func(dev roster.Device) bool { return hides(dev, last.Device) }):
		p.Device, p.Ratio = last.Device, last.Ratio
	case found != nil:
		p.Device = found.DeviceID
	default:
		return Placement{}, NoSuchDevice
	}
	return p, ""
}

// find prefers a GPU that is up, since it may have taken the minor of one that is gone.
func find(name observed.DeviceName, devices []roster.Device) (found *roster.Device) {
	for i := range devices {
		if d := &devices[i]; answersTo(d, name) && (found == nil || !found.Card.Up()) {
			found = d
		}
	}
	return found
}

func answersTo(d *roster.Device, name observed.DeviceName) bool {
	switch {
	case name.UUID != "" && d.MIG != nil:
		return slices.Contains(d.MIG.UUIDs.List(), name.UUID)
	case name.UUID != "":
		return d.GPU == name.UUID
	case d.Card.Minor != name.Minor:
		return false
	case name.ProfileID != "":
		return d.MIG != nil && reads(d.MIG.ProfileID, name.ProfileID) && reads(d.MIG.Start, name.Start)
	default:
		return d.Instance == name.Instance
	}
}

func reads(r backend.Reading, number string) bool {
	return r.OK() && strconv.Itoa(int(r.Value)) == number
}

// hides reports whether a MIG instance may still be there, though the driver does not show all of it now.
func hides(d roster.Device, instance model.DeviceID) bool {
	switch {
	case d.GPU != instance.GPU:
		return false
	case d.MIG == nil:
		return !d.Card.Up() || d.Card.Asleep || d.Card.InstanceStatus.Broken() || d.Card.Readings[backend.MIGMode].Status.Broken()
	default:
		return d.DeviceID == instance && (d.Ratio == 0 || len(d.MIG.UUIDs.List()) == 0 || d.MIG.Start.Status.Broken())
	}
}
