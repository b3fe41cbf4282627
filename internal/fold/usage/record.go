package usage

import "time"

// KindNone is the kind of the records that hold what nobody was credited.
const KindNone = "none"

// A Record is what one workload took of one device within one UTC hour.
type Record struct {
	// Stream and the entry's Number are the record's id. Each boot of a host has its own stream.
	Stream string
	Device Device
	Entry
	// Open is set on an interim copy, which a later one with the same id replaces.
	Open bool
}

// A Device is a GPU or a MIG instance, and where it is.
type Device struct {
	Host     string `json:"host"`
	GPU      string `json:"gpu"`
	Instance string `json:"instance,omitempty"`
	Minor    string `json:"minor,omitempty"`
	Model    string `json:"model,omitempty"`
}

// An Entry is the part of a record that the state keeps for each.
type Entry struct {
	Number uint64
	Owner
	// Start and End are in milliseconds since 1970.
	Start, End int64
	Amounts
}

// An Owner is a workload and whoever pays for it.
type Owner struct {
	Kind      string
	Workload  string
	Namespace string
	User      string
	Account   string
}

// Amounts are the figures of a record. None of them ever falls.
type Amounts struct {
	// Allocated, Idle and Time, which is that with a process, are scaled by the part of the GPU.
	Allocated time.Duration
	Idle      time.Duration
	Time      time.Duration

	// Energy is in millijoules, and includes Apportioned. Held is the unattributed energy of a
	// GPU that the owner alone held. Without Metered, the three are unknown.
	Energy      uint64
	Apportioned uint64
	Held        uint64
	Metered     bool

	// Sampled is the part of Time with a known utilization, and Busy is that times the utilization.
	Sampled time.Duration
	Busy    time.Duration
	// Memory is the peak in bytes, or 0 if it is unknown.
	Memory uint64
	Xids   uint64
}

func (a *Amounts) add(b *Amounts) {
	a.Allocated += b.Allocated
	a.Idle += b.Idle
	a.Time += b.Time
	a.Energy += b.Energy
	a.Apportioned += b.Apportioned
	a.Held += b.Held
	a.Metered = a.Metered || b.Metered
	a.Sampled += b.Sampled
	a.Busy += b.Busy
	a.Memory = max(a.Memory, b.Memory)
	a.Xids += b.Xids
}

// cut takes a part, from 0 to 1, out of the sums. What is rounded off stays, so nothing is lost.
func (a *Amounts) cut(part float64) Amounts {
	return Amounts{
		Allocated: take(&a.Allocated, part), Idle: take(&a.Idle, part), Time: take(&a.Time, part),
		Energy: take(&a.Energy, part), Apportioned: take(&a.Apportioned, part), Held: take(&a.Held, part), Metered: a.Metered,
		Sampled: take(&a.Sampled, part), Busy: take(&a.Busy, part), Memory: a.Memory,
	}
}

func take[T time.Duration | uint64](from *T, part float64) T {
	piece := min(T(float64(*from)*part), *from)
	*from -= piece
	return piece
}

// Behind reports whether r is an earlier copy of the same record than other. The dates alone
// cannot tell, since the clock may have been set back.
func (r *Record) Behind(other *Record) bool {
	progress := func(r *Record) uint64 {
		return uint64((r.Allocated+r.Time).Milliseconds()+r.End-r.Start) + r.Energy + r.Held + r.Xids
	}
	return progress(r) < progress(other)
}
