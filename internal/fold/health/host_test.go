package health_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
)

// A host has two healthy, busy GPUs. A test changes what the next cycles observe.
type host struct {
	t *testing.T
	observed.Observation
	options health.Options
	state   fold.State
	view    *fold.View
}

func address(n int) string { return fmt.Sprintf("00000000:%02X:00.0", 0x3b+n) }

func newHost(t *testing.T) *host {
	h := &host{t: t}
	h.BootID, h.Date = "boot", time.Unix(1_700_000_000, 0)
	h.Consulted = observed.Sources{observed.FromBus, observed.FromKernelLog}
	h.Bus.Stamp = "stamp"
	h.plug(0)
	h.plug(1)
	return h
}

func (h *host) plug(n int) {
	dev := backend.Device{
		Identity: backend.Identity{UUID: fmt.Sprint("GPU-", n), Index: n, Minor: fmt.Sprint(n), PCIBusID: address(n)},
		Serial:   fmt.Sprint("serial", n), LinkStatus: backend.OK, Links: []backend.Link{{Up: backend.Value(1)}, {Up: backend.Value(1)}, {Up: backend.Value(0)}},
	}
	for field, value := range map[backend.Field]float64{
		backend.PersistenceMode: 1, backend.GPUUtilization: 100, backend.PerformanceState: 0, backend.Power: 600_000, backend.PowerLimit: 700_000,
		backend.RecoveryAction: 0, backend.ECCUncorrected: 4, backend.ECCVolatileUncorrected: 0, backend.RemapFailed: 0, backend.RemapPending: 0,
		backend.RetirementPending: 0, backend.ClockEvents: 0, backend.FabricState: 3, backend.MIGMode: 0,
		backend.PCIeGeneration: 4, backend.PCIeWidth: 8, backend.PCIeGenerationMax: 5, backend.PCIeWidthMax: 16,
	} {
		dev.Readings[field] = backend.Value(value)
	}
	h.Snapshot.Devices = append(h.Snapshot.Devices, dev)
	h.Bus.GPUs = append(h.Bus.GPUs, observed.BusGPU{Address: address(n), Driver: "nvidia"})
}

// gpu is the one that tests break.
func (h *host) gpu() *backend.Device { return &h.Snapshot.Devices[1] }

func (h *host) set(field backend.Field, value float64) {
	h.gpu().Readings[field] = backend.Value(value)
}

func (h *host) fail(reason backend.Reason) {
	*h.gpu() = backend.Device{Identity: h.gpu().Identity, Fault: backend.Faultf(reason, "made up")}
}

func (h *host) stopDriver() {
	h.Snapshot = backend.Snapshot{Fault: backend.Faultf(backend.DriverNotLoaded, "made up")}
}

func (h *host) uncount() { h.Snapshot.Devices = h.Snapshot.Devices[:1] }

func (h *host) unplug() {
	h.uncount()
	h.Bus.GPUs = h.Bus.GPUs[:1]
}

func (h *host) log(kind observed.XidKind) {
	if kind.Address == "" {
		kind.Address = address(1)
	}
	h.KernelLog.Xids = append(h.KernelLog.Xids, observed.Xid{XidKind: kind, Sequence: h.KernelLog.Next, Line: fmt.Sprint("line ", kind.Code)})
	h.KernelLog.Next++
}

func (h *host) xid(codes ...int) {
	for _, code := range codes {
		h.log(observed.XidKind{Code: code})
	}
}

func throughJSON[T any](t *testing.T, value T) (decoded T) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// cycles runs that many, 10 s apart, with the state saved between them.
func (h *host) cycles(n int) {
	h.t.Helper()
	for range n {
		h.Uptime, h.Date = h.Uptime+10*time.Second, h.Date.Add(10*time.Second)
		o, before := h.Observation, throughJSON(h.t, h.state)
		o.Bus.GPUs = slices.Clone(o.Bus.GPUs)
		next, view := fold.Fold(h.state, &o, fold.Options{Health: h.options})
		h.same(before.Health, throughJSON(h.t, h.state).Health)
		h.state, h.view = throughJSON(h.t, next), view
		h.KernelLog.Xids, h.KernelLog.FailedStarts = nil, nil
	}
}

func (h *host) reboot() {
	h.BootID += "+"
	h.Uptime, h.KernelLog = 0, observed.KernelLog{}
	h.forgetState()
}

func (h *host) forgetState() {
	h.state = fold.State{Health: health.State{}.Recall(h.state.Health.Memory, h.BootID)}
}

func (h *host) acknowledge(gpu string) {
	h.options.Acknowledge, h.options.Only = true, gpu
	h.cycles(1)
	h.options.Acknowledge = false
}

// expect runs a cycle, and checks its problems, as in "GPU 1 xid critical reset".
func (h *host) expect(want ...string) {
	h.t.Helper()
	h.cycles(1)
	var got []string
	for _, p := range h.view.Health.Problems {
		got = append(got, fmt.Sprint(shortName(p.Subject), " ", p.Name, " ", p.Severity, " ", p.Action))
		if p.Detail == "" || p.Advice == "" {
			h.t.Errorf("%+v lacks words", p)
		}
	}
	h.same(want, got)
}

// events takes the pending ones, as in "start xid".
func (h *host) events() (list []string) {
	for _, e := range h.state.Health.Pending {
		name := e.Problem
		if e.Kind == health.Ended {
			name = strings.TrimSpace(name + " " + e.Detail)
		} else if name == "" {
			name = fmt.Sprint(e.Xid, " x", e.Count)
		}
		list = append(list, e.Kind+" "+name)
	}
	h.state.Health.Pending = nil
	return list
}

func (h *host) same(want, got any) {
	h.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		h.t.Errorf("-want +got:\n%s", diff)
	}
}

func shortName(s health.Subject) string {
	if s.UUID != "" {
		return strings.Replace(s.UUID, "-", " ", 1)
	}
	return s.Name()
}
