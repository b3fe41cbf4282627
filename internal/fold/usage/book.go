package usage

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

// In milliseconds, like the dates of a record.
const (
	hour = int64(time.Hour / time.Millisecond)
	day  = 24 * hour
)

// A book finds the open record for an owner, a device and a time, during one cycle.
type book struct {
	State
	in      *Input
	at      map[key]int // positions in Open
	changed []bool      // by those positions
	devices map[roster.DeviceID]int
	// payers holds the user and account of each workload that has a holder's record.
	payers map[Owner]Owner
}

type key struct {
	workload Owner
	device   int
	hour     int64
}

func newBook(st State, in *Input) *book {
	b := &book{
		State: st, in: in, at: make(map[key]int, len(st.Open)), changed: make([]bool, len(st.Open)),
		devices: map[roster.DeviceID]int{}, payers: map[Owner]Owner{},
	}
	for i := range b.Open {
		d := &b.Open[i]
		if b.at[key{d.workload(), d.Device, floor(d.Start, hour)}] = i; d.Allocated > 0 {
			b.learn(d.Owner)
		}
	}
	return b
}

// workload leaves what tells one workload from another. A job or a pod has one payer, whoever
// its processes run as. In a container or a unit, each user pays for their own.
func (o Owner) workload() Owner {
	if o.Kind != observed.KindContainer && o.Kind != observed.KindUnit && o.Kind != observed.KindUser && o.Workload != "" {
		o.User = ""
	}
	o.Account = ""
	return o
}

func (b *book) learn(o Owner) {
	if o.User != "" || o.Account != "" {
		known := b.payers[o.workload()]
		b.payers[o.workload()] = Owner{User: cmp.Or(o.User, known.User), Account: cmp.Or(o.Account, known.Account)}
	}
}

// rename gives a pod's name to this hour's record, if that was opened while only its UID was known.
func (b *book) rename(uid string, named Owner, device int) {
	if uid == "" || uid == named.Workload {
		return
	}
	from := key{Owner{Kind: named.Kind, Workload: uid}, device, floor(b.date(b.in.Now), hour)}
	if i, ok := b.at[from]; ok {
		to := key{named.workload(), device, from.hour}
		b.Open[i].Owner = named
		b.touch(i)
		delete(b.at, from)
		if _, taken := b.at[to]; !taken {
			b.at[to] = i
		}
	}
}

// device returns a position in Devices. What is said of a device stays as it was first noted, so
// that a new host name does not start a second record.
func (b *book) device(gpu, instance string) int {
	id := roster.DeviceID{GPU: gpu, Instance: instance}
	at, ok := b.devices[id]
	if ok {
		return at
	}
	if at = slices.IndexFunc(b.Devices, func(d Device) bool { return d.GPU == gpu && d.Instance == instance }); at < 0 {
		d := Device{Host: b.in.Host, GPU: gpu, Instance: instance}
		if i := slices.IndexFunc(b.in.GPUs, func(g backend.Identity) bool { return g.UUID == gpu }); i >= 0 {
			d.Minor, d.Model = b.in.GPUs[i].Minor, b.in.GPUs[i].Name
		}
		at, b.Devices = len(b.Devices), append(b.Devices, d)
	}
	b.devices[id] = at
	return at
}

// date goes by the date of this cycle. Lengths come from the boot clock alone, so setting the
// date can move a record, but never stretch or shorten it.
func (b *book) date(uptime time.Duration) int64 { return b.in.Date.Add(uptime - b.in.Now).UnixMilli() }

func floor(date, unit int64) int64 { return date - (date%unit+unit)%unit }

// add divides amounts among the hours between two times, and returns the last hour's record.
func (b *book) add(owner Owner, device int, from, to time.Duration, amounts Amounts) *Draft {
	start, end := b.date(min(from, to)), b.date(to)
	for {
		// After a pause of weeks, hours would only make thousands of equal records.
		next := floor(start, hour) + hour
		if end-start > 2*day {
			next = floor(start, day) + day
		}
		if next >= end {
			return b.put(owner, device, start, end, amounts)
		}
		b.put(owner, device, start, next, amounts.cut(float64(next-start)/float64(end-start)))
		start = next
	}
}

func (b *book) put(owner Owner, device int, start, end int64, amounts Amounts) *Draft {
	k := key{owner.workload(), device, floor(start, hour)}
	i, ok := b.at[k]
	if !ok {
		b.Opened++
		i, b.at[k] = len(b.Open), len(b.Open)
		b.Open = append(b.Open, Draft{Entry: Entry{Number: b.Opened, Owner: owner, Start: start, End: end}, Device: device})
		b.changed = append(b.changed, false)
	}
	d, payer := &b.Open[i], b.payers[k.workload]
	d.User, d.Account = cmp.Or(payer.User, d.User, owner.User), cmp.Or(payer.Account, d.Account)
	d.Start, d.End = min(d.Start, start), max(d.End, end)
	d.add(&amounts)
	b.touch(i)
	return d
}

func (b *book) touch(i int) { b.changed[i], b.Open[i].ChangedAt = true, int64(b.in.Now/time.Second) }
