package model

import "time"

// A Record is what one workload took of one device within one UTC hour.
type Record struct {
	// Stream and Number are the record's id. Each boot of a host has its own stream.
	Stream string
	Number uint64
	// Open is set on an interim copy, which a later one with the same id replaces.
	Open bool
	// Start and End are in milliseconds since 1970.
	Start, End int64

	Device Device
	Workload
	Amounts
}

// A Device is a GPU or a MIG instance, and where it is.
type Device struct {
	Host string `json:"host"`
	DeviceID
	Index      string `json:"index,omitempty"`
	Minor      string `json:"minor,omitempty"`
	PCIBusID   string `json:"pci_bus_id,omitempty"`
	Model      string `json:"model,omitempty"`
	MIGProfile string `json:"mig_profile,omitempty"`
}

// A Label is one of the names in a record.
type Label struct {
	Key string
	In  func(*Record) *string
}

// Labels lists the names in the order of a record's line.
var Labels = []Label{
	{"host", func(r *Record) *string { return &r.Device.Host }},
	{"gpu", func(r *Record) *string { return &r.Device.GPU }},
	{"gpu_instance", func(r *Record) *string { return &r.Device.Instance }},
	{"minor", func(r *Record) *string { return &r.Device.Minor }},
	{"model", func(r *Record) *string { return &r.Device.Model }},
	{"index", func(r *Record) *string { return &r.Device.Index }},
	{"pci_bus_id", func(r *Record) *string { return &r.Device.PCIBusID }},
	{"mig_profile", func(r *Record) *string { return &r.Device.MIGProfile }},
	{"workload_kind", func(r *Record) *string { return &r.Kind }},
	{"workload", func(r *Record) *string { return &r.Name }},
	{"namespace", func(r *Record) *string { return &r.Namespace }},
	{"user", func(r *Record) *string { return &r.User }},
	{"account", func(r *Record) *string { return &r.Account }},
	{"cluster", func(r *Record) *string { return &r.Cluster }},
	{"partition", func(r *Record) *string { return &r.Partition }},
	{"pod_uid", func(r *Record) *string { return &r.PodUID }},
}

// Length is the time from the first moment that the record covers to the last.
func (r *Record) Length() time.Duration { return time.Duration(r.End-r.Start) * time.Millisecond }

// BillAsBefore gives a record of a release without billed time the bill that it had there.
func (a *Amounts) BillAsBefore() {
	switch {
	case a.Known(BilledSeconds):
	case a.Get(AllocatedSeconds) > 0:
		a.Set(BilledSeconds, a.Get(AllocatedSeconds))
	default:
		a.Set(BilledSeconds, a.Get(GPUSeconds))
	}
}

// Behind reports whether r is an earlier copy of the same record than other. The dates alone
// cannot tell, since the clock may have been set back.
func (r *Record) Behind(other *Record) bool {
	progress := func(r *Record) float64 {
		total := r.Length().Seconds()
		for _, c := range []Column{AllocatedSeconds, GPUSeconds, EnergyJoules, HeldJoules, Xids, CapacitySeconds} {
			total += r.Get(c)
		}
		return total
	}
	return progress(r) < progress(other)
}
