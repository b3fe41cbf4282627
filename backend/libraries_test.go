package backend_test

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/dcgm"
	"gpu-textfile-collector/backend/nvml"
	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/e2e/rig"
)

// These tests check what a Snapshot holds beyond the metrics, through a worker and the fake libraries.

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == worker.Command {
		rig.Must(worker.Serve(func(t worker.Target) backend.Backend {
			return map[string]backend.Backend{"nvml": nvml.New(), "dcgm": dcgm.New("")}[t.Name]
		}))
		return
	}
	m.Run()
}

// A fake reads scenarios with one back end.
type fake struct {
	*testing.T
	client worker.Client
	dir    string
}

func (f *fake) read(req backend.Request, scenario ...string) backend.Snapshot {
	f.Helper()
	rig.WriteFile(f.dir+"/scenario", rig.ScenarioText(scenario...))
	s, _ := f.client.Read(f.Context(), req, nil, 0)
	if f.client.Reap(); s.Degraded() {
		f.Fatalf("down: %v, %+v", s.Fault, s.Devices)
	}
	return s
}

// profile returns the first GPU once its profiling has warmed up.
func (f *fake) profile(need backend.Need, scenario ...string) *backend.Device {
	f.client.KeepOpen = true
	defer f.client.Close()
	for ; ; time.Sleep(110 * time.Millisecond) {
		if dev := &f.read(backend.Request{Need: need}, scenario...).Devices[0]; dev.Readings[backend.SMActivity].Status != backend.Pending {
			return dev
		}
	}
}

func (f *fake) same(want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("-want +got:\n%s", diff)
	}
}

func (f *fake) has(dev *backend.Device, values map[backend.Field]float64) {
	f.Helper()
	for field, want := range values {
		f.same(backend.Value(want), dev.Readings[field])
	}
}

func TestBothLibraries(t *testing.T) {
	rig.DependOnSources()
	libraries := t.TempDir()
	rig.BuildLibrary("gcc", "nvml", libraries+"/libnvidia-ml.so.1")
	rig.BuildLibrary("gcc", "dcgm", libraries+"/libdcgm.so.4")
	t.Setenv("LD_LIBRARY_PATH", libraries)
	for _, name := range []string{"nvml", "dcgm"} {
		for what, test := range map[string]func(*fake){
			"MIG": testMIG, "placements": testPlacements, "video": testVideo, "extras": testExtras, "profiling": testProfiling, "sleep": testSleep,
			"prepare": testPrepare,
		} {
			t.Run(name+" "+what, func(t *testing.T) {
				f := &fake{t, worker.Client{Source: worker.Target{Name: name}, Timeout: time.Minute, Log: slog.Default()}, t.TempDir()}
				t.Setenv("FAKE_GPU_SCENARIO", f.dir+"/scenario")
				t.Setenv("FAKE_GPU_LOG", f.dir+"/calls")
				test(f)
			})
		}
	}
}

func testMIG(f *fake) {
	dev := f.read(backend.Request{Need: backend.NeedMIG}, rig.Card("h200-mig", 0)).Devices[0]
	const uuid = "MIG-00000000-0000-4000-8000-0000"
	first, last := dev.Instances[0], dev.Instances[3]
	f.same([]int{7, 3, 2, 1}, []int{dev.Slices, first.Slices, dev.Instances[1].Slices, last.Slices})
	f.same([][]string{{uuid + "00020000", uuid + "00020001"}, {uuid + "00100000"}}, [][]string{first.UUIDs.List(), last.UUIDs.List()})
	f.same([]float64{9, 4, 19, 3}, []float64{first.ProfileID.Value, first.Start.Value, last.ProfileID.Value, last.Start.Value})

	dev = f.read(backend.Request{Need: backend.NeedMIG}, rig.Card("h200-mig", 0), "fault nvmlDeviceGetGpuInstanceById 4").Devices[0]
	f.same([]backend.Status{backend.OK, backend.NoPermission}, []backend.Status{dev.InstanceStatus, dev.Instances[0].Start.Status})
}

func testPlacements(f *fake) {
	for mode, want := range map[string]int{"0": 0, "!3": 0, "1": 1, "!999": 1} {
		s := f.read(backend.Request{Need: backend.NeedProcesses}, rig.H100s(1), "mig_mode "+mode, "process compute 7 10 0 0")
		f.same(want, len(s.Devices[0].Processes[0].Placements))
	}
}

func testVideo(f *fake) {
	s := f.read(backend.Request{Need: backend.NeedLists}, rig.H100s(1), "sample 7 0 1 0 100 20", "sample 7 0 3 0 80 40")
	f.same([]backend.Sample{{PID: 7, Memory: 2, Encoder: 90, Decoder: 30}}, s.Devices[0].Samples)
}

func testExtras(f *fake) {
	req := backend.Request{Need: backend.NeedInventory | backend.NeedLicense | backend.NeedLinkTotals}
	s := f.read(req, "nvml 13.590.48.01", rig.H100s(2), "licensed 1", "inforom_power 1.0")
	f.same("13.590.48.01", s.Driver.NVMLVersion)
	f.same(backend.Inventory{Brand: "NVIDIA", OEMInforom: "2.1", ECCInforom: "7.16", PowerInforom: "1.0", InforomImage: "G520.0200.00.05"}, s.Devices[1].Inventory)
	f.has(&s.Devices[1], map[backend.Field]float64{
		backend.Licensed: 1, backend.LinkFlitErrors: 11, backend.LinkDataErrors: 12, backend.LinkReplays: 13, backend.LinkRecoveries: 14,
	})
	f.same(backend.Unsupported, s.Devices[0].Readings[backend.Licensed].Status)

	for _, action := range []string{"999", "garbage"} {
		scenario := []string{"nvml 13.590.48.01", "fault nvmlSystemGetNVMLVersion " + action, rig.H100s(1), "licensed 1"}
		for _, call := range []string{"Brand", "InforomVersion", "InforomImageVersion", "GridLicensableFeatures_v4"} {
			scenario = append(scenario, "fault nvmlDeviceGet"+call+" "+action)
		}
		s = f.read(req, scenario...)
		f.same([]any{"", backend.Inventory{}, backend.Failed}, []any{s.Driver.NVMLVersion, s.Devices[0].Inventory, s.Devices[0].Readings[backend.Licensed].Status})
	}

	for _, action := range []string{"999", "garbage"} {
		scenario := []string{rig.H100s(1), "power_requested_mw 1", "power_min_mw 1", "power_max_mw 1", "bar1_total 1", "bar1_used 1"}
		for _, call := range []string{"PowerManagementLimit", "PowerManagementLimitConstraints", "BAR1MemoryInfo"} {
			scenario = append(scenario, "fault nvmlDeviceGet"+call+" "+action)
		}
		s = f.read(backend.Request{Need: backend.NeedExtras}, scenario...)
		for _, field := range []backend.Field{backend.PowerLimitRequested, backend.PowerLimitMin, backend.PowerLimitMax, backend.BAR1Total, backend.BAR1Used} {
			f.same(backend.Failed, s.Devices[0].Readings[field].Status)
		}
	}
}

func testProfiling(f *fake) {
	const need = backend.NeedProfiling | backend.NeedPipes | backend.NeedTraffic
	f.has(f.profile(need, rig.H100s(1)), map[backend.Field]float64{
		backend.FP64Activity: 0.05, backend.FP32Activity: 0.15, backend.FP16Activity: 0.35,
		backend.ProfiledTransmit: 3092 << 10, backend.ProfiledReceive: 6346 << 10, backend.ProfiledLinkTransmit: 1000 << 20, backend.ProfiledLinkReceive: 2000 << 20,
	})

	dev := f.profile(need, strings.NewReplacer("activity_fp64", "#", "links_tx_mib", "#").Replace(rig.H100s(1)))
	f.has(dev, map[backend.Field]float64{backend.SMActivity: 0.9, backend.FP32Activity: 0.15, backend.ProfiledTransmit: 3092 << 10})
	f.same(backend.Unsupported, dev.Readings[backend.FP64Activity].Status)

	// The card may be partitioned, and then a value of the whole means nothing.
	f.same(backend.Failed, f.profile(need, rig.H100s(1), "mig_mode !999").Readings[backend.SMActivity].Status)
}

func testSleep(f *fake) {
	req := backend.Request{Need: backend.NeedDevice | backend.NeedLists, LeaveAsleep: []string{"00000000:3C:00.0"}, Awake: []string{"00000000:3D:00.0", "00000000:3B:00.0"}}
	s := f.read(req, rig.H100s(3))
	f.same([]string{rig.UUID(0), rig.UUID(2)}, []string{s.Devices[0].UUID, s.Devices[2].UUID})
	if f.client.Source.Name == "dcgm" { // its engine wakes every GPU
		f.same(backend.Value(59), s.Devices[1].Readings[backend.Temperature])
		return
	}
	f.same(backend.Device{Identity: backend.Identity{Index: 1, PCIBusID: "00000000:3C:00.0"}, Asleep: true}, s.Devices[1])
	if calls := rig.ReadFile(f.dir + "/calls"); strings.Contains(calls, " 1 ") || strings.Contains(calls, "nvmlInit_v2") {
		f.Errorf("the GPU was woken:\n%s", calls)
	}

	rig.WriteFile(f.dir+"/scenario", rig.ScenarioText(rig.H100s(3), "fault nvmlDeviceGetHandleByPciBusId_v2 15"))
	s, _ = f.client.Read(f.Context(), req, nil, 0)
	f.same([]any{true, backend.Lost}, []any{s.Devices[0].Up(), s.Devices[2].Fault.Reason})

	req.Awake = req.Awake[:1] // one is not accounted for
	f.same(backend.Value(59), f.read(req, rig.H100s(3)).Devices[1].Readings[backend.Temperature])
}

func testPrepare(f *fake) {
	f.client.Prepare()
	f.client.Close()
	f.same("", rig.ReadFile(f.dir+"/calls"))

	before := rig.Children(os.Getpid())
	f.client.Prepare()
	started := slices.DeleteFunc(rig.Children(os.Getpid()), func(pid int) bool { return slices.Contains(before, pid) })
	f.read(backend.Request{}, rig.H100s(1))
	f.same([]string{"-1", fmt.Sprint(started[0])}, strings.Fields(rig.ReadFile(f.dir + "/calls"))[1:3])
}
