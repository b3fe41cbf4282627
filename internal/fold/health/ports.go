package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpu-textfile-collector/internal/observed"
)

const (
	// expectedAfter is how long a port must be active before it is expected to stay so.
	expectedAfter  = 5 * time.Minute
	maxPorts       = 1024
	unnamedAdapter = "mlx5"
)

// A Port is an RDMA port that is expected to be active.
type Port struct {
	// Adapter is the name that the adapter last had. It identifies only one without an address.
	Adapter  string `json:"adapter"`
	Address  string `json:"pci_bus_id,omitzero"`
	Number   int    `json:"port"`
	Ethernet bool   `json:"ethernet,omitzero"`
	// BestRate is in Gb/s.
	BestRate float64 `json:"best_rate,omitzero"`
}

func (p Port) subject() Subject { return Subject{Adapter: p.Adapter, Address: p.Address} }

func (p Port) key() string { return fmt.Sprint("port/", p.subject().key(), "/", p.Number) }

// A PortStatus is a port that the host has, or should have.
type PortStatus struct {
	Port
	Expected, Active bool
}

// An adapter is what the rules know of an RDMA adapter. One that is gone has only its subject.
type adapter struct {
	Subject
	seen observed.RDMAAdapter
}

func subjectOfAdapter(a observed.RDMAAdapter) Subject {
	return Subject{Adapter: a.Name, Address: a.Address}
}

// port returns one of the adapter's ports, or nil if it has none with that number.
func (a *adapter) port(number int) *observed.RDMAPort {
	return find(a.seen.Ports, func(p observed.RDMAPort) bool { return p.Number == number })
}

// rememberPorts starts to expect the ports that have been active for long enough. Many hosts have
// ports that were never cabled.
func (j *judge) rememberPorts() {
	for _, a := range j.RDMA {
		for _, seen := range a.Ports {
			if seen.State != "" {
				j.rememberPort(Port{Adapter: a.Name, Address: a.Address, Number: seen.Number, Ethernet: seen.Ethernet}, seen)
			}
		}
	}
}

func (j *judge) rememberPort(port Port, seen observed.RDMAPort) {
	known := find(j.Memory.Ports, func(p Port) bool { return p.key() == port.key() })
	if known == nil {
		// A cloud may give the same adapter a new address.
		known = find(j.Memory.Ports, func(p Port) bool {
			stillThere := slices.ContainsFunc(j.RDMA, func(a observed.RDMAAdapter) bool { return a.Address == p.Address })
			return seen.Active() && p.Adapter == port.Adapter && p.Number == port.Number && !stillThere && !j.wasActive(port)
		})
	}
	j.countOutage(port, seen)
	activeFor, _ := j.track(port.key()+"/active", seen.Active(), 0)
	if activeFor >= expectedAfter {
		port.BestRate = seen.Rate
	}
	if known != nil {
		port.BestRate = max(port.BestRate, known.BestRate)
		*known = port
	} else if activeFor >= expectedAfter && len(j.Memory.Ports) < maxPorts {
		j.Memory.Ports = append(j.Memory.Ports, port)
	}
}

// wasActive reports whether the port was active in the cycle before.
func (j *judge) wasActive(port Port) bool {
	_, active := j.Spans[port.key()+"/active"]
	return active
}

// countOutage counts those that the cycles see themselves, for ports that have no counter of them.
func (j *judge) countOutage(port Port, seen observed.RDMAPort) {
	if j.Uptime < portGrace().afterBoot {
		return
	}
	key := port.key() + "/" + seenOutages
	count := j.Counters[key].Value
	if j.wasActive(port) && !seen.Active() {
		count++
	}
	j.follow(key, count)
}

// cannotListAdapters reports whether the list is empty only because sysfs is unreadable or not mounted.
func (j *judge) cannotListAdapters() bool {
	hasSysfs := j.Bus.Stamp != ""
	return len(j.RDMA) == 0 && (j.Failures.Of(observed.FromRDMA) || !hasSysfs)
}

// listAdapters takes those in sysfs, and then those that only the memory or the kernel log knows.
func (j *judge) listAdapters() {
	if !j.Consulted.Has(observed.FromRDMA) {
		return
	}
	add := func(a adapter) {
		if !slices.ContainsFunc(j.adapters, func(listed *adapter) bool { return listed.key() == a.key() }) {
			j.adapters = append(j.adapters, &a)
		}
	}
	for _, seen := range j.RDMA {
		add(adapter{Subject: subjectOfAdapter(seen), seen: seen})
	}
	for _, port := range j.Memory.Ports {
		add(adapter{Subject: port.subject(), seen: observed.RDMAAdapter{Unreadable: j.cannotListAdapters()}})
	}
	for _, open := range j.Memory.Open {
		if open.Adapter != "" {
			add(adapter{Subject: open.Subject})
		}
	}
	for _, line := range j.Xids.AdapterFaults {
		add(adapter{Subject: Subject{Adapter: unnamedAdapter, Address: line.Address}})
	}
}

func (j *judge) expectedPorts(s Subject) []Port {
	return slices.DeleteFunc(slices.Clone(j.Memory.Ports), func(p Port) bool { return p.subject().key() != s.key() })
}

func (j *judge) sumUpPorts() {
	for _, a := range j.adapters {
		var ports []PortStatus
		for _, port := range j.expectedPorts(a.Subject) {
			ports = append(ports, PortStatus{Port: port, Expected: !a.seen.GivenAway})
		}
		for _, seen := range a.seen.Ports {
			port := find(ports, func(p PortStatus) bool { return p.Number == seen.Number })
			if port == nil {
				ports = append(ports, PortStatus{Port: Port{Adapter: a.Adapter, Address: a.Address, Number: seen.Number}})
				port = &ports[len(ports)-1]
			}
			port.Active = seen.Active()
		}
		slices.SortFunc(ports, func(p, q PortStatus) int { return cmp.Compare(p.Number, q.Number) })
		j.Ports = append(j.Ports, ports...)
	}
}
