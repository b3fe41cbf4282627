package e2e

import (
	"debug/elf"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// random returns a source that depends on -seed and the test alone.
func random(t *testing.T) *rand.Rand {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("to repeat: -seed=%d -soak=%v", *seed, *soak)
		}
	})
	name := fnv.New64()
	name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(*seed, name.Sum64()))
}

// A route is a way to run the binary. Together, the routes reach every entry point.
type route struct {
	backend, set string
	// driver holds further lines of the scenario.
	driver string
	args   []string
	// watches is set for DCGM's profiling, which needs a daemon.
	watches bool
}

var routes = []route{
	{backend: "nvml", set: rig.Current, args: []string{"--collector.profiling"}},
	{backend: "nvml", set: rig.Old470, driver: "driver 470.256.02"},
	{backend: "nvml", set: rig.Current, driver: "fault nvmlDeviceGetGpuFabricInfoV 13"},
	{backend: "nvml", set: rig.Future},
	{backend: "dcgm", set: rig.Current},
	{backend: "dcgm", set: rig.Current, args: []string{"--backend.dcgm.address=" + engineAddress}},
	{backend: "dcgm", set: rig.Current, args: []string{"--collector.profiling", "--backend.keep-open"}, watches: true},
}

// busyCards has no reading of 0 where it can be helped, so that a false one stands out.
func busyCards() string {
	var lines []string
	for key := range strings.FieldsSeq(`compute_mode recovery encoder decoder pstate clock_events ecc_corrected ecc_uncorrected fan slowdown
		ecc_corrected_volatile ecc_uncorrected_volatile remapped_correctable remapped_uncorrectable remap_pending remap_failed mig_pending
		retired_single_bit retired_double_bit retired_pending time_power_ns time_thermal_ns time_sync_ns time_board_ns time_low_ns
		time_reliability_ns time_sw_thermal_ns time_hw_thermal_ns time_brake_ns thermal_margin sram_threshold unrepairable
		channel_repair tpc_repair spare_rows_none inforom_valid`) {
		lines = append(lines, key+" 1")
	}
	return strings.Join([]string{"pcie_call_ms 0", "excluded 00000000:99:00.0", "hostengine " + engineAddress,
		rig.Card("h100", 0), strings.Join(lines, "\n"), "process compute 1 100\nprocess graphics 2 200\nsample 1 30 10\nsample 2 20 5",
		rig.Card("h200-mig", 1), "process compute 3 300 2 1", rig.Card("geforce", 2), "process mps 4 400", "[driver]"}, "\n")
}

func (r route) host(t *testing.T) *host {
	h := newHost(t)
	h.Binary = plain
	h.Set = r.set
	for pid := range 4 {
		h.startIn(pid+1, session)
	}
	h.logCalls()
	return h
}

// publish returns the file that is written under a fault.
func (r route) publish(h *host, fault string) *output {
	h.t.Helper()
	h.Scenario(busyCards(), r.driver, fault)
	h.forgetCalls()
	rig.Must(os.RemoveAll(h.Out + "/gpu_textfile.prom"))
	h.forgetSlowReadings()
	args := append([]string{"--backend=" + r.backend, "--collector.metagpu.shares=4"}, r.args...)
	if strings.HasSuffix(fault, "hang") {
		args = append(args, shortDeadline)
	}
	if !r.watches {
		o := h.finish(h.Command(args...))
		if len(o.Metrics) == 0 || (o.code == 3) != (len(o.Select("nvidia_error")) > 0) || o.code%3 != 0 {
			h.t.Errorf("%s: exit status %d with %v\n%s", fault, o.code, o.Select("nvidia_error"), o.stderr)
		}
		return o
	}
	d := h.daemon(args...)
	h.awaitCycles(2)
	if !strings.HasSuffix(fault, "hang") {
		h.awaitCycles(5) // a watch needs two periods
	}
	same(h.t, 0, strings.Count(d.stop(), "panic"))
	return h.parse(h.Text())
}

// notCalled are the fakes' functions that no route reaches, and why.
var notCalled = []string{
	"nvmlErrorString", "errorString", // they have no return code
	"dcgmConnect_v3", // the binding uses it for addresses with a scheme
	// The tests of package backend fail these, which give no metric of ours.
	"nvmlInitWithFlags", "nvmlDeviceGetHandleByPciBusId_v2", "nvmlSystemGetNVMLVersion", "nvmlDeviceGetBrand",
	"nvmlDeviceGetInforomVersion", "nvmlDeviceGetInforomImageVersion", "nvmlDeviceGetGridLicensableFeatures_v4",
	"nvmlDeviceGetPowerManagementLimit", "nvmlDeviceGetPowerManagementLimitConstraints", "nvmlDeviceGetBAR1MemoryInfo",
}

func TestCampaignEveryEntryPoint(t *testing.T) {
	t.Parallel()
	reached := map[string]bool{}
	for _, r := range routes {
		h := r.host(t)
		healthy := r.publish(h, "").count("nvidia_info", 3).lacks("nvidia_read_failed")
		for _, c := range h.calls() {
			if name := r.backend + "/" + c.name; !reached[name] {
				reached[name] = true
				t.Run(name, func(t *testing.T) { r.tryFaults(t, c.name, healthy) })
			}
		}
	}
	for _, library := range []string{"libnvidia-ml.so.1", "libdcgm.so.4"} {
		file := rig.Get(elf.Open(buildDir + "/" + rig.Current + "/" + library))
		for _, s := range rig.Get(file.DynamicSymbols()) {
			if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC && !reached["nvml/"+s.Name] && !reached["dcgm/"+s.Name] && !slices.Contains(notCalled, s.Name) {
				t.Errorf("no route reaches %s", s.Name)
			}
		}
		rig.Must(file.Close())
	}
}

// actions returns every fault of a function or, for a short run, garbage and a seeded few.
func actions(t *testing.T, function string) []string {
	sign := 1
	last := 30
	all := []string{"999"}
	if strings.HasPrefix(function, "dcgm") {
		sign = -1
		last = 67
		all = nil
	}
	for code := range last {
		all = append(all, fmt.Sprint(sign*(code+1)))
	}
	rng := random(t)
	if *soak {
		return append(all, "garbage", "crash", "hang")
	}
	few := []string{all[rng.IntN(len(all))], "garbage", "crash"}
	if rng.IntN(10) == 0 {
		few = append(few, "hang")
	}
	return few
}

func (r route) tryFaults(t *testing.T, function string, healthy *output) {
	t.Parallel()
	h := r.host(t)
	for _, action := range actions(t, function) {
		fault := "fault " + function + " " + action
		for _, s := range untrue(healthy, r.publish(h, fault), fault) {
			t.Errorf("%s: %s is %v", fault, s.ID(), s.Value)
		}
		if h.countCalls(function) == 0 {
			t.Errorf("%s was not called", function)
		}
	}
	if !r.watches {
		same(t, healthy.ByID(moving...), r.publish(h, "").ByID(moving...))
	}
}

// moving are the metrics that differ between two healthy runs.
var moving = append([]string{"nvidia_workload_gpu_seconds", "nvidia_tenant_gpu_seconds", "nvidia_workload_power_watts", "nvidia_health_problem_info"}, varying...)

// answers are return codes that are no failure but a statement, with the metrics that follow from it.
var answers = map[string]string{
	`^fault nvml\w+ (3|13|26)$`:              "^nvidia_unsupported",                                // the card lacks it
	`nvmlDeviceGetMemoryInfo_v2 (3|13|26)$`:  "memory_used",                                        // the older call includes reserved memory
	`RunningP\w+ (3|13|26)$`:                 "^(my_gpu|nvidia_workload|nvidia_compute_processes)", // there are none such
	`nvmlDeviceGetMigMode (3|13|26)$`:        "^nvidia_profiling_",                                 // it is not partitioned
	`nvmlDeviceGetProcessUtilization (6|7)$`: "utilization",                                        // nothing was active
}

// untrue returns the series that neither have their healthy value nor tell of the fault.
func untrue(healthy, faulty *output, fault string) (wrong rig.Metrics) {
	allowed := `^(nvidia_(up|device_up|error|read_failed)$|gpu_textfile_|` + strings.Join(moving, "|") + ")"
	for pattern, metrics := range answers {
		if regexp.MustCompile(pattern).MatchString(fault) {
			allowed += "|" + metrics
		}
	}
	exempt := regexp.MustCompile(allowed)
	want := healthy.ByID()
	for _, s := range faulty.Metrics {
		if value, known := want[s.ID()]; (known && value == s.Value) || exempt.MatchString(s.Name) {
			continue
		}
		placeholder := s.Value == 0 && len(faulty.Select(fmt.Sprintf("nvidia_unsupported{minor=%q,metric=%q}", s.Labels["minor"], s.Name))) > 0
		if !placeholder && !followsFromFault(s, want, faulty) && !lacksOnlyLabels(s, healthy.Select(s.Name)) {
			wrong = append(wrong, s)
		}
	}
	return wrong
}

// followsFromFault reports whether a verdict says that something is down, or is milder for lack of a
// reading. A failed read must raise no other alarm.
func followsFromFault(s rig.Series, healthy map[string]float64, faulty *output) bool {
	down := len(faulty.Select("nvidia_error")) > 0
	switch s.Name {
	case "nvidia_health_status":
		return (down && s.Value == 2) || s.Value <= healthy[s.ID()]
	case "nvidia_health_problem":
		return down && slices.Contains([]string{"driver_down", "gpu_down"}, s.Labels["problem"])
	default:
		return false
	}
}

// lacksOnlyLabels reports whether an info or health series is a healthy one with some labels left empty.
func lacksOnlyLabels(s rig.Series, healthy rig.Metrics) bool {
	named := strings.HasSuffix(s.Name, "_info") || strings.HasPrefix(s.Name, "nvidia_health_")
	return named && slices.ContainsFunc(healthy, func(whole rig.Series) bool {
		return s.Value == whole.Value && maps.EqualFunc(s.Labels, whole.Labels, func(got, want string) bool { return got == want || got == "" })
	})
}
