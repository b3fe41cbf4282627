package usage

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/model"
)

// In milliseconds, like the dates of a record.
const (
	hour = int64(time.Hour / time.Millisecond)
	day  = 24 * hour
)

// A builder adds one cycle's entries to the open records.
type builder struct {
	State
	in *Input
	// drafts holds indexes into Open, and devices holds indexes into Devices.
	drafts  map[draftKey]int
	devices map[model.DeviceID]int
}

type draftKey struct {
	workload model.Workload
	device   int
	hour     int64
}

func newBuilder(old State, in *Input) *builder {
	b := &builder{State: old, in: in, devices: map[model.DeviceID]int{}}
	b.Open = slices.Clone(old.Open)
	b.Closed = slices.Clip(old.Closed)
	b.Devices = slices.Clone(old.Devices)
	b.index()
	return b
}

func (b *builder) index() {
	b.drafts = make(map[draftKey]int, len(b.Open))
	for i := range b.Open {
		d := &b.Open[i]
		b.drafts[draftKey{d.ID(), d.Device, floor(d.Start, hour)}] = i
	}
}

// device returns an index into Devices. A new host name, or another profile under an instance's
// id, makes a new device and so new records. All else stays as it was first known.
func (b *builder) device(id model.DeviceID) int {
	if at, ok := b.devices[id]; ok {
		return at
	}
	now := b.describe(id)
	at := len(b.Devices)
	for i, d := range b.Devices {
		sameProfile := d.MIGProfile == now.MIGProfile || d.MIGProfile == "" || now.MIGProfile == ""
		if d.DeviceID == id && d.Host == now.Host && sameProfile {
			at = i
		}
	}
	if at == len(b.Devices) {
		b.Devices = append(b.Devices, now)
	}
	d := &b.Devices[at]
	d.Index = cmp.Or(d.Index, now.Index)
	d.PCIBusID = cmp.Or(d.PCIBusID, now.PCIBusID)
	d.MIGProfile = cmp.Or(d.MIGProfile, now.MIGProfile)
	b.devices[id] = at
	return at
}

func (b *builder) describe(id model.DeviceID) model.Device {
	d := model.Device{Host: b.in.Host, DeviceID: id}
	for _, device := range b.in.Devices {
		if device.GPU == id.GPU {
			d.Index = strconv.Itoa(device.Card.Index)
			d.Minor = device.Card.Minor
			d.PCIBusID = device.Card.PCIBusID
			d.Model = device.Card.Name
		}
		if device.DeviceID == id && device.MIG != nil {
			d.MIGProfile = device.MIG.Profile
		}
	}
	return d
}

// date converts a boot-clock time, using this cycle's date. Lengths come from the boot clock alone, so setting the
// date can move a record, but never stretch or shorten it.
func (b *builder) date(uptime time.Duration) int64 {
	return b.in.Date.Add(uptime - b.in.Now).UnixMilli()
}

// floor rounds down to a multiple of the unit, also for a date before 1970.
func floor(date, unit int64) int64 { return date - (date%unit+unit)%unit }

// add divides an entry among the hours that it touches, and returns the last hour's record.
func (b *builder) add(w model.Workload, device int, entry accounting.Entry) *Draft {
	start := b.date(min(entry.From, entry.To))
	end := b.date(entry.To)
	for {
		next := floor(start, hour) + hour
		if end-start > 2*day { // after a pause of weeks, hours would only make thousands of equal records
			next = floor(start, day) + day
		}
		if next >= end {
			return b.addToHour(w, device, start, end, entry.Amounts)
		}
		b.addToHour(w, device, start, next, entry.Cut(float64(next-start)/float64(end-start)))
		start = next
	}
}

func (b *builder) addToHour(w model.Workload, device int, start, end int64, amounts model.Amounts) *Draft {
	key := draftKey{w.ID(), device, floor(start, hour)}
	if _, ok := b.drafts[key]; !ok {
		b.Opened++
		b.drafts[key] = len(b.Open)
		b.Open = append(b.Open, Draft{Number: b.Opened, Workload: w, Device: device, Start: start, End: end})
	}
	d := &b.Open[b.drafts[key]]
	d.fillNames(w)
	d.Start = min(d.Start, start)
	d.End = max(d.End, end)
	d.Amounts.Add(&amounts)
	d.ChangedAt = b.in.Now
	return d
}

// fillNames adds the workload's names that were not known when the record began.
func (d *Draft) fillNames(w model.Workload) {
	if d.Namespace == "" && w.Namespace != "" { // a pod that had only its UID
		d.Namespace = w.Namespace
		d.Name = w.Name
	}
	d.User = cmp.Or(d.User, w.User)
	d.Account = cmp.Or(d.Account, w.Account)
	d.Cluster = cmp.Or(d.Cluster, w.Cluster)
	d.Partition = cmp.Or(d.Partition, w.Partition)
}
