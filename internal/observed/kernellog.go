package observed

// FromKernelLog is /dev/kmsg.
const FromKernelLog Source = "kernel_log"

// KernelLog is what the kernel has logged since the last cycle.
type KernelLog struct {
	// Next is the sequence number of the first record that has not been read.
	Next uint64 `json:"next"`
	// Lost counts the records that were overwritten before they were read.
	Lost         uint64        `json:"lost,omitzero"`
	Xids         []Xid         `json:"xids,omitzero"`
	FailedStarts []FailedStart `json:"failed_starts,omitzero"`
	// BootTime is in seconds since 1970. It is 0 if unknown, or if there is no Xid to date.
	BootTime int64 `json:"boot_time,omitzero"`
	// Skipped is set if the log was not read, because journald had seen no new record either.
	Skipped bool `json:"skipped,omitzero"`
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
	// Companion marks the prose that says a GPU fell off the bus, with or without an Xid 79.
	Companion bool `json:"companion,omitzero"`
}

// A FailedStart is the driver's word that it could not initialize a GPU.
type FailedStart struct {
	Address string `json:"address" anonymize:"no"`
	// Sequence is that of the last such record, and Line is the first.
	Sequence uint64 `json:"sequence"`
	Line     string `json:"line,omitzero"`
}
