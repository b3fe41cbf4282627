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

// A Placement is the GPU or MIG instance that a device plugin's name refers to.
type Placement struct {
	Name   observed.DeviceName `json:"name"`
	Device model.DeviceID      `json:"device"`
	// Ratio is the fraction of the GPU that all its ids make up together, and Shares is the
	// number of those ids. Either is 0 if unknown.
	Ratio  float64 `json:"ratio"`
	Shares int     `json:"shares"`
}

// place finds a plugin's device among the driver's devices, or returns why it cannot.
func place(d observed.PluginDevice, devices []roster.Device, previous []Placement) (Placement, Reason) {
	if !d.Trusted() {
		return Placement{}, Untrusted
	}
	var last Placement
	if i := slices.IndexFunc(previous, func(p Placement) bool { return p.Name == d.DeviceName }); i >= 0 {
		last = previous[i]
	}
	p := Placement{Name: d.DeviceName, Shares: 1}
	if d.Shared {
		p.Shares = cmp.Or(d.Registered, last.Shares)
	}

	found := find(d.DeviceName, devices)
	switch {
	case found != nil && found.Ratio > 0:
		p.Device = found.DeviceID
		p.Ratio = found.Ratio
		if found.MIG != nil && d.UUID != "" {
			// A MIG UUID names one of the GPU instance's compute instances.
			p.Ratio /= float64(len(found.MIG.UUIDs.List()))
		}
	case slices.ContainsFunc(devices, func(dev roster.Device) bool { return mayStillHave(dev, last.Device) }):
		p.Device = last.Device
		p.Ratio = last.Ratio
	case found != nil:
		p.Device = found.DeviceID
	default:
		return Placement{}, NoSuchDevice
	}
	return p, ""
}

// find returns the device of that name, or nil. It prefers a GPU that is up, which may have taken
// the minor number of one that is gone.
func find(name observed.DeviceName, devices []roster.Device) (found *roster.Device) {
	for i := range devices {
		d := &devices[i]
		if !hasName(d, name) {
			continue
		}
		if d.Card.Up() {
			return d
		}
		found = d
	}
	return found
}

func hasName(d *roster.Device, name observed.DeviceName) bool {
	switch {
	case name.UUID != "" && d.MIG != nil:
		return slices.Contains(d.MIG.UUIDs.List(), name.UUID)
	case name.UUID != "":
		return d.GPU == name.UUID
	case d.Card.Minor != name.Minor:
		return false
	case name.ProfileID != "":
		return d.MIG != nil && equals(d.MIG.ProfileID, name.ProfileID) && equals(d.MIG.Start, name.Start)
	default:
		return d.Instance == name.Instance
	}
}

func equals(r backend.Reading, number string) bool {
	return r.OK() && strconv.Itoa(int(r.Value)) == number
}

// mayStillHave reports whether a device that was found earlier may still exist, because d, its
// card or the instance itself, could not be read in full.
func mayStillHave(d roster.Device, earlier model.DeviceID) bool {
	if d.GPU != earlier.GPU {
		return false
	}
	if d.MIG == nil {
		cardUnread := !d.Card.Up() || d.Card.Asleep
		instancesUnread := d.Card.InstanceStatus.Broken() || d.Card.Readings[backend.MIGMode].Status.Broken()
		return cardUnread || instancesUnread
	}
	partlyRead := d.Ratio == 0 || len(d.MIG.UUIDs.List()) == 0 || d.MIG.Start.Status.Broken()
	return d.DeviceID == earlier && partlyRead
}
