package read

import (
	"os"
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/kernellog"
	"gpu-textfile-collector/internal/read/pci"
	"gpu-textfile-collector/internal/read/rdma"
)

// healthReader holds what the sources of the verdict keep open between cycles.
type healthReader struct {
	log  kernellog.Reader
	rdma rdma.Reader
}

// NodeMemory is what the sources in observed.Node leave to the next cycle.
type NodeMemory struct {
	RDMA             rdma.Memory `json:"rdma,omitempty"`
	FabricManagerPID int         `json:"fabric_manager_pid,omitzero"`
}

// looking reports whether a person or a check asked for this reading, and not the service's clock.
func (r *Reader) looking() bool { return r.Driver.Cautious }

func (r *Reader) readKernelLog(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromKernelLog) {
		return
	}
	var err error
	o.KernelLog, err = r.health.log.Read(st.Xid.Next)
	noteFailure(o, observed.FromKernelLog, "Xid counts", err, "give it /dev/kmsg and CAP_SYSLOG, or pass --no-collector.xid")
	if len(o.KernelLog.Xids) > 0 {
		o.KernelLog.BootTime = r.Root.BootTime()
	}
}

func (r *Reader) readBus(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromBus) && !r.LetSleep {
		return
	}
	var err error
	o.Bus, err = pci.Read(r.Root, st.Health.Bus, r.LetSleep || r.looking())
	noteFailure(o, observed.FromBus, "view of the PCI bus", err, "give it the host's /sys, or pass --no-collector.health")
	// A service in a pod is denied the device of a GPU that failed to start, and must still report it.
	checkAccess := r.looking() || os.Geteuid() != 0
	o.Bus.Confined, o.Bus.UsableMinors = pci.Confinement(r.Root, o.Bus, checkAccess)
}

// readNode reads the sources in observed.Node. It runs while the driver is being asked.
func (r *Reader) readNode(o *observed.Observation, st *fold.State, memory *NodeMemory, now time.Duration) {
	if !r.sources.Has(observed.FromBus) {
		return // there is no verdict
	}
	if r.sources.Has(observed.FromRDMA) {
		r.readRDMA(o, st.Health.Memory.Ports, memory, now)
	}
	if r.sources.Has(observed.FromFabricManager) && o.Bus.HasSwitches() {
		o.FabricManager = findFabricManager(r.Root, memory.FabricManagerPID)
		memory.FabricManagerPID = o.FabricManager.PID
	}
}

// findFabricManager goes through all processes only if the last one that it found has ended.
func findFabricManager(root host.Root, lastPID int) observed.FabricManager {
	const name = "nv-fabricmanage" // the kernel keeps 15 bytes
	someUnreadable := false
	isManager := func(pid int) bool {
		stat, err := root.Stat(pid)
		if err != nil && !host.Absent(err) {
			someUnreadable = true
		}
		return stat.Comm == name && !stat.Exited()
	}
	if isManager(lastPID) {
		return observed.FabricManager{PID: lastPID}
	}
	for _, pid := range root.PIDs() {
		if isManager(pid) {
			return observed.FabricManager{PID: pid}
		}
	}
	// A PID namespace and the mount option hidepid both hide the kernel's threads.
	stat, _ := root.Stat(2)
	sawAll := stat.Comm == "kthreadd" && !someUnreadable
	return observed.FabricManager{Absent: sawAll, Hidden: !sawAll}
}

func (r *Reader) readRDMA(o *observed.Observation, ports []health.Port, memory *NodeMemory, now time.Duration) {
	var expected []rdma.Expected
	for _, port := range ports {
		expected = append(expected, rdma.Expected{Adapter: port.Adapter, Address: port.Address, Port: port.Number})
	}
	var err error
	o.RDMA, memory.RDMA, err = r.health.rdma.Read(expected, memory.RDMA, now)
	noteFailure(o, observed.FromRDMA, "state of the RDMA ports", err, "look for the adapter's errors in `dmesg`, or pass --no-collector.rdma")

	// A virtual function logs a fatal error whenever it is removed.
	o.KernelLog.AdapterFaults = slices.DeleteFunc(o.KernelLog.AdapterFaults, func(line observed.DeviceLine) bool {
		listed := slices.ContainsFunc(o.RDMA, func(a observed.RDMAAdapter) bool { return a.Address == line.Address })
		remembered := slices.ContainsFunc(ports, func(p health.Port) bool { return p.Address == line.Address })
		return !listed && !remembered && !pci.IsPhysical(r.Root, line.Address)
	})
}
