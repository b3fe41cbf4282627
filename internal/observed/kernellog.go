package observed

// FromKernelLog is /dev/kmsg.
const FromKernelLog Source = "kernel_log"

// KernelLog is what the kernel has logged since the last cycle.
type KernelLog struct {
	// Next is the sequence number of the first record that has not been read.
	Next uint64 `json:"next"`
	// Lost counts the records that were overwritten before they were read.
	Lost uint64 `json:"lost,omitzero"`
	Xids []Xid  `json:"xids,omitzero"`
	// FailedStarts are the GPUs that the driver could not initialize, and AdapterFaults the fatal errors of mlx5 adapters.
	FailedStarts  []DeviceLine `json:"failed_starts,omitzero"`
	AdapterFaults []DeviceLine `json:"adapter_faults,omitzero"`
	// BootTime is in seconds since 1970. It is 0 if unknown, or if there is no Xid to date.
	BootTime int64 `json:"boot_time,omitzero"`
}

// An Xid is one error of a GPU or an NVSwitch, with its repeats in the same cycle.
type Xid struct {
	XidKind
	Repeats uint64 `json:"repeats,omitzero"`
	// Sequence and Micros are the log's own number and time of the last, and Line is the first.
	Sequence uint64 `json:"sequence"`
	Micros   uint64 `json:"micros"`
	Line     string `json:"line,omitzero"`
}

// An XidKind is what an Xid and its repeats have in common.
type XidKind struct {
	Address  string `json:"address" anonymize:"no"`
	Instance string `json:"instance,omitzero" anonymize:"no"` // under MIG
	Code     int    `json:"code"`
	PID      int    `json:"pid,omitzero"`
	Switch   bool   `json:"switch,omitzero"` // an SXid
	// NonFatal is set if the line says so.
	NonFatal bool `json:"non_fatal,omitzero"`
	// ShutsDown is set if the line says that an NVSwitch turns itself off.
	ShutsDown bool `json:"shuts_down,omitzero"`
	// Companion marks the line that says a GPU fell off the bus, with or without an Xid 79.
	Companion bool `json:"companion,omitzero"`
}

// A DeviceLine is one kind of message about one device.
type DeviceLine struct {
	Address string `json:"address" anonymize:"no"`
	// Sequence is that of the last such record, and Line is the first.
	Sequence uint64 `json:"sequence"`
	Line     string `json:"line,omitzero"`
}
