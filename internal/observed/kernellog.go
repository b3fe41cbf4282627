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
	// BootTime is in seconds since 1970. It is 0 if unknown, or if there is no Xid to date.
	BootTime int64 `json:"boot_time,omitzero"`
}

// An Xid is one error of a GPU or an NVSwitch.
type Xid struct {
	// Micros is the log's own time.
	Micros  uint64 `json:"micros"`
	Address string `json:"address" anonymize:"no"`
	Code    int    `json:"code"`
	Switch  bool   `json:"switch,omitzero"` // an SXid
	Fatal   bool   `json:"fatal,omitzero"`
	// Companion marks the prose that says a GPU fell off the bus, with or without an Xid 79.
	Companion bool `json:"companion,omitzero"`
}
