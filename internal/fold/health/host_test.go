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
	interval time.Duration
	options  health.Options
	state    fold.State
	view     *fold.View
}

// healthyFabric is a health mask in which every condition is false.
const healthyFabric = 0x1aa

func address(n int) string { return fmt.Sprintf("00000000:%02X:00.0", 0x3b+n) }

func newHost(t *testing.T) *host {
	h := &host{t: t}
	h.BootID = "boot"
	h.Date = time.Unix(1_700_000_000, 0)
	h.interval = 10 * time.Second
	h.Consulted = health.Sources()
	h.Bus.Stamp = "stamp"
	h.plug(0)
	h.plug(1)
	return h
}

func (h *host) plug(n int) {
	dev := backend.Device{
		Identity: backend.Identity{UUID: fmt.Sprint("GPU-", n), Index: n, Minor: fmt.Sprint(n), PCIBusID: address(n), Name: "NVIDIA H100 80GB HBM3"},
		Serial:   fmt.Sprint("serial", n), LinkStatus: backend.OK, Links: []backend.Link{{Up: backend.Value(1)}, {Up: backend.Value(1)}, {Up: backend.Value(0)}},
	}
	for field, value := range map[backend.Field]float64{
		backend.PersistenceMode: 1, backend.GPUUtilization: 100, backend.PerformanceState: 0, backend.Power: 600_000, backend.PowerLimit: 700_000,
		backend.RecoveryAction: 0, backend.ECCUncorrected: 4, backend.ECCVolatileUncorrected: 0, backend.RemapFailed: 0, backend.RemapPending: 0,
		backend.RetirementPending: 0, backend.ClockEvents: 0, backend.FabricState: 3, backend.MIGMode: 0,
		backend.PCIeGeneration: 4, backend.PCIeWidth: 8, backend.PCIeGenerationMax: 5, backend.PCIeWidthMax: 16, backend.PCIeReplays: 0,
		backend.SMClock: 1980, backend.SMClockMax: 1980, backend.ECCMode: 1, backend.FabricHealth: healthyFabric,
		backend.RetiredSingleBit: 0, backend.RetiredDoubleBit: 0, backend.SRAMThresholdExceeded: 0, backend.MemoryUnrepairable: 0,
		backend.ChannelRepairPending: 0, backend.TPCRepairPending: 0, backend.BanksWithoutSpareRows: 0, backend.InforomCorrupt: 0,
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

// cycles runs that many, with the state saved between them.
func (h *host) cycles(n int) {
	h.t.Helper()
	for range n {
		h.Uptime += h.interval
		h.Date = h.Date.Add(h.interval)
		o, before := h.Observation, throughJSON(h.t, h.state)
		o.Bus.GPUs = slices.Clone(o.Bus.GPUs)
		next, view := fold.Fold(h.state, &o, fold.Options{Health: h.options})
		h.same(before.Health, throughJSON(h.t, h.state).Health)
		h.state, h.view = throughJSON(h.t, next), view
		h.KernelLog = observed.KernelLog{Next: h.KernelLog.Next}
	}
}

// minutes runs a cycle in each of that many.
func (h *host) minutes(n int) {
	h.t.Helper()
	usual := h.interval
	h.interval = time.Minute
	h.cycles(n)
	h.interval = usual
}

// cable adds an adapter whose port is active.
func (h *host) cable(n int) {
	h.RDMA = append(h.RDMA, observed.RDMAAdapter{
		Name: fmt.Sprint("mlx5_", n), Address: address(0x10 + n),
		Ports: []observed.RDMAPort{{Number: 1, State: "ACTIVE", Rate: 400, Counters: map[string]uint64{"link_downed": 7, "symbol_error": 9000}}},
	})
}

// port is the one that tests break.
func (h *host) port() *observed.RDMAPort { return &h.RDMA[0].Ports[0] }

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
	if s.Adapter != "" {
		return s.Adapter
	}
	return s.Name()
}
