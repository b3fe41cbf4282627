package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/observed"
)

const (
	rdmaPortDown      = "rdma_port_down"
	rdmaAdapterFailed = "rdma_adapter_failed"

	// OutageCounter is the kernel's name for the number of times that a port has lost its link.
	OutageCounter = "link_downed"
	// seenOutages is the same number as the cycles count it.
	seenOutages = "seen_outages"
	// flapOutages in an hour are a flapping port.
	flapOutages = 3

	adviseCable = "check the cable, the transceivers and the switch port"
)

func rdmaRules() []rule {
	sysfs := observed.Sources{observed.FromRDMA}
	return []rule{
		{
			name: rdmaAdapterFailed, severity: Critical, sources: observed.Sources{observed.FromRDMA, observed.FromKernelLog},
			adapter: findAdapterFailed, accept: acceptKernelLog, latches: true,
		},
		{
			name: rdmaPortDown, severity: Critical, sources: sysfs, host: findTooFewPorts, adapter: findPortDown, accept: acceptPortsDown,
			endsOnRepair: true, symptom: true, causedBy: []string{rdmaAdapterFailed, rdmaPortDown},
		},
		{
			name: "rdma_port_degraded", severity: Warning, sources: sysfs,
			adapter: findPortDegraded, accept: acceptPortsDegraded, endsOnRepair: true, symptom: true,
		},
	}
}

// portGrace is the time that a port gets to come up. No port is missed until afterBoot.
func portGrace() grace { return grace{length: time.Minute, afterBoot: 5 * time.Minute} }

// portErrorLimits returns how much each of a port's error counters may rise in an hour.
func portErrorLimits() map[string]float64 {
	return map[string]float64{
		"symbol_error":                    120,
		"link_error_recovery":             5,
		"port_rcv_errors":                 600,
		"local_link_integrity_errors":     0,
		"excessive_buffer_overrun_errors": 0,
	}
}

// PortCounters returns the files in a port's counters directory that the rules need.
func PortCounters() []string {
	return append(slices.Sorted(maps.Keys(portErrorLimits())), OutageCounter)
}

func findAdapterFailed(j *judge, a *adapter) finding {
	fault := find(j.Xids.AdapterFaults, func(line observed.DeviceLine) bool {
		return line.Address == a.Address && j.isUnacknowledged(a.Subject, line)
	})
	if fault == nil {
		return finding{}
	}
	f := found(Reboot, "the adapter's firmware failed", "drain the host, save the mlx5 lines of `dmesg`, and reboot; replace the adapter if this recurs")
	f.Line = fault.Line
	return f.withDetail("the kernel log has a fatal error of the adapter's firmware").fromHistory()
}

// portsOutlastGrace is outlasts for ports, which are not missed in the first minutes of a boot.
func (j *judge) portsOutlastGrace(key string, missing bool) bool {
	return j.outlasts(key, missing, portGrace()) && j.Uptime >= portGrace().afterBoot
}

// noteUndecided keeps check from passing a host whose expected ports cannot be read.
func (j *judge) noteUndecided(sentence string) {
	if !slices.Contains(j.Ignore, rdmaPortDown) {
		j.Undecided = append(j.Undecided, sentence)
	}
}

func findTooFewPorts(j *judge) finding {
	var active, unreadable int
	for _, a := range j.adapters {
		switch {
		case a.seen.GivenAway:
			active += len(j.expectedPorts(a.Subject))
		case a.seen.Unreadable:
			unreadable += max(len(j.expectedPorts(a.Subject)), 1)
		}
		for _, port := range a.seen.Ports {
			if port.Active() {
				active++
			} else if port.State == "" {
				unreadable++
			}
		}
	}
	expected := expectation{flag: float64(j.ExpectedRDMAPorts)}
	s, short := expected.compare(float64(active), "active RDMA ports")
	mayBeEnough := j.cannotListAdapters() || active+unreadable >= j.ExpectedRDMAPorts
	if short && mayBeEnough {
		j.noteUndecided("the state of some RDMA ports cannot be read")
		return finding{unknown: true}
	}
	if j.portsOutlastGrace("ports/too_few", short) {
		return found(Inspect, "the host has "+s.words, "find the port with `rdma link` or `ibstat`; "+adviseCable)
	}
	// Only root can tell a board's management ports from the others.
	return finding{unknown: short || (j.ExpectedRDMAPorts > 0 && j.isFirstCycle())}
}

func findPortDown(j *judge, a *adapter) finding {
	if a.seen.GivenAway {
		return finding{}
	}
	var descriptions []string
	advice := adviseCable
	severity := Warning // an Ethernet port may serve something other than the jobs
	unknown := false
	for _, expected := range j.expectedPorts(a.Subject) {
		port := a.port(expected.Number)
		if a.seen.Unreadable || (port != nil && port.State == "") {
			j.noteUndecided(fmt.Sprintf("the state of port %d of %s cannot be read", expected.Number, a.Name()))
			unknown = true
			continue
		}
		isDown := port == nil || !port.Active()
		if !j.portsOutlastGrace(expected.key()+"/down", isDown) {
			unknown = unknown || isDown
			continue
		}
		if !expected.Ethernet || j.ExpectedRDMAPorts > 0 {
			severity = Critical
		}
		switch {
		case port == nil:
			descriptions = append(descriptions, fmt.Sprintf("port %d is gone", expected.Number))
			advice = "look for the adapter in `lspci` and `dmesg`, and check that its RDMA driver is loaded"
		case port.State == "INIT" || port.State == "ARMED":
			descriptions = append(descriptions, fmt.Sprintf("port %d has a link, and is not active", expected.Number))
			advice = "check the subnet manager"
		default:
			descriptions = append(descriptions, fmt.Sprintf("port %d is down", expected.Number))
		}
	}
	if len(descriptions) == 0 {
		return finding{unknown: unknown}
	}
	f := found(Inspect, strings.Join(descriptions, ", "), advice).withSeverity(severity).fromHistory()
	f.unknown = unknown
	return f
}

func (j *judge) adapterOf(s Subject) *adapter {
	if a := find(j.adapters, func(a *adapter) bool { return a.key() == s.key() }); a != nil {
		return *a
	}
	return &adapter{}
}

// acceptPortsDown forgets the ports that are not active.
func acceptPortsDown(j *judge, s Subject) {
	a := j.adapterOf(s)
	j.Memory.Ports = slices.DeleteFunc(j.Memory.Ports, func(p Port) bool {
		port := a.port(p.Number)
		return p.subject().key() == s.key() && (port == nil || !port.Active())
	})
}

func findPortDegraded(j *judge, a *adapter) finding {
	var descriptions []string
	unknown := a.seen.Unreadable || j.isFirstCycle()
	for _, expected := range j.expectedPorts(a.Subject) {
		port := a.port(expected.Number)
		if port == nil {
			continue
		}
		unknown = unknown || port.Garbled || port.Rate == 0
		for _, defect := range j.portDefects(expected, port) {
			descriptions = append(descriptions, fmt.Sprint("port ", port.Number, " ", defect))
		}
	}
	if len(descriptions) == 0 {
		return finding{unknown: unknown}
	}
	return found(Inspect, descriptions[0], adviseCable).withDetail(strings.Join(descriptions, ", ")).fromHistory()
}

func (j *judge) portDefects(expected Port, port *observed.RDMAPort) (defects []string) {
	s, slow := expectation{best: expected.BestRate}.compare(port.Rate, "Gb/s")
	if slow && port.Rate > 0 {
		defects = append(defects, "runs at "+s.words)
	}
	// Ports go up and down while a fabric comes up.
	if j.Uptime < portGrace().afterBoot {
		return defects
	}
	rise := func(name string) float64 {
		key := expected.key() + "/" + name
		if count, read := port.Counters[name]; read {
			j.follow(key, float64(count))
		}
		return j.Counters[key].total()
	}
	if outages := max(rise(OutageCounter), rise(seenOutages)); outages >= flapOutages {
		defects = append(defects, fmt.Sprintf("lost its link %.0f times in the last hour", outages))
	}
	limits := portErrorLimits()
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if errors := rise(name); errors > limits[name] {
			defects = append(defects, fmt.Sprintf("counted %.0f %s in the last hour", errors, name))
		}
	}
	return defects
}

func acceptPortsDegraded(j *judge, s Subject) {
	for i := range j.Memory.Ports {
		expected := &j.Memory.Ports[i]
		port := j.adapterOf(s).port(expected.Number)
		if expected.subject().key() == s.key() && port != nil {
			expected.BestRate = port.Rate
			maps.DeleteFunc(j.Counters, func(key string, _ Counter) bool { return strings.HasPrefix(key, expected.key()+"/") })
		}
	}
}
