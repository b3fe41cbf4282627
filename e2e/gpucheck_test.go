package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

var gpuCheck = sync.OnceValue(func() string { return rig.BuildBinary(buildDir+"/gpu-check", "./e2e/gpucheck") })

// A gpuHost has a fake driver, and a fake nvidia-smi that prints what the real one did for its cards.
type gpuHost struct {
	*host
	scenario []string
	smi      []string
}

func newGPUHost(t *testing.T) *gpuHost {
	t.Parallel()
	h := &gpuHost{host: newHost(t)}
	rig.Must(os.Mkdir(h.Dir+"/tmp", 0o755))
	h.logCalls()
	h.Env = append(h.Env,
		"PATH="+rig.Repo("testdata/fake")+":"+os.Getenv("PATH"),
		"TMPDIR="+h.Dir+"/tmp",
		"FAKE_SMI="+h.Dir+"/smi",
		"FAKE_UNITS="+h.Dir+"/units",
		"FAKE_TORCH_LOG="+h.Dir+"/loads",
		"PYTHONPATH="+rig.Repo("testdata/fake/python"),
		"PYTHONDONTWRITEBYTECODE=1",
	)
	return h
}

// addCard adds GPU n with the processes of its capture.
func (h *gpuHost) addCard(card string, n int) {
	smi := rig.ReadFile(rig.Repo("testdata/cards", card+".smi"))
	watts := matches(`power.draw=(\S+)`, smi)[0]
	h.scenario = append(h.scenario, rig.Card(card, n), "energy_watts "+watts, captured[card])
	h.smi = append(h.smi, strings.Replace(smi, rig.UUID(0), rig.UUID(n), 1),
		fmt.Sprintf("index=%d\npci.bus_id=00000000:%02X:00.0\nxml=<minor_number>%d</minor_number>", n, 0x3b+n, n))
	// The captures have no link counters. These are the fake driver's.
	for link := range strings.Count(smi, "GB/s") {
		h.smi = append(h.smi,
			fmt.Sprintf("nvlink -e=\t Link %d: Replay Errors: %d", link, 100+link),
			fmt.Sprintf("nvlink -e=\t Link %d: Recovery Errors: %d", link, 200+link),
			fmt.Sprintf("nvlink -e=\t Link %d: CRC Errors: %d", link, 300+link),
			fmt.Sprintf("nvlink -gt d=\t Link %d: Data Tx: %d KiB", link, 1000000+link),
			fmt.Sprintf("nvlink -gt d=\t Link %d: Data Rx: %d KiB", link, 2000000+link))
	}
}

// addFreeH100 adds GPU n with nobody on it.
func (h *gpuHost) addFreeH100(n int) {
	firstLine := len(h.smi)
	h.addCard("h100", n)
	h.smi[firstLine], _, _ = strings.Cut(h.smi[firstLine], "# The processes.")
	h.smi = append(h.smi, "memory.used=0 MiB")
	h.scenario[len(h.scenario)-1] = "memory_used 0" // in place of the processes
}

func (h *gpuHost) needsPython() {
	_, err := exec.LookPath("python3")
	needs(h.t, "python3", err)
}

// command returns a short run. A flag in args replaces the one here.
func (h *gpuHost) command(args ...string) *exec.Cmd {
	h.Scenario(h.scenario...)
	rig.WriteFile(h.Dir+"/smi", strings.Join(h.smi, "\n")+"\n")
	flags := []string{"-binary=" + plain, "-out=" + h.Dir + "/report", "-span=1s", "-interval=500ms", "-rounds=2"}
	if !slices.Contains(args, "--") {
		args = append(args, "--")
	}
	cmd := exec.Command(gpuCheck(), slices.Concat(flags, args, []string{"--path.rootfs=" + h.Root})...)
	cmd.Env = h.Environ()
	return cmd
}

// check runs gpu-check, and returns its saved report.
func (h *gpuHost) check(code int, args ...string) string {
	h.t.Helper()
	o := h.finish(h.command(args...))
	if o.code != code {
		h.t.Errorf("exit status %d, want %d\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	h.leftNothingBehind()
	return h.report()
}

func (h *gpuHost) report() string { return rig.ReadFile(h.Dir + "/report/gpu-check.txt") }

// loads returns "KIND UUID" of each load that was started.
func (h *gpuHost) loads() []string { return matches(`(?m)^(.*) \d+$`, rig.ReadFile(h.Dir+"/loads")) }

func (h *gpuHost) leftNothingBehind() {
	h.t.Helper()
	same(h.t, nil, names(h.Dir+"/tmp"))
	h.awaitEndOfChildren()
}

// awaitEndOfChildren waits for every load, and every process that has called the driver.
func (h *gpuHost) awaitEndOfChildren() {
	h.t.Helper()
	pids := map[string]bool{}
	for _, pid := range matches(`(?m) (\d+)$`, rig.ReadFile(h.Dir+"/loads")+rig.ReadFile(h.Dir+"/calls")) {
		pids[pid] = true
	}
	for pid := range pids {
		eventually(h.t, "the end of PID "+pid, func() bool {
			state := rig.State(rig.Get(strconv.Atoi(pid)))
			return state == "" || state == "Z"
		})
	}
}

// reportSection returns the text below a heading of the report.
func reportSection(report, heading string) string {
	_, rest, _ := strings.Cut(report, "\n== "+heading+" (")
	text, _, _ := strings.Cut(rest, "\n== ")
	return text
}

// comparisons returns "GPU WHAT" of each row with the verdict.
func comparisons(verdict, text string) []string {
	var rows []string
	for _, match := range regexp.MustCompile(`(?m)^`+verdict+` +(\S+) +(.*?)  `).FindAllStringSubmatch(text, -1) {
		rows = append(rows, match[1]+" "+match[2])
	}
	return rows
}

// atLeast checks the first number that the pattern captures.
func atLeast(t *testing.T, least float64, pattern, text string) {
	t.Helper()
	found := matches(pattern, text)
	if len(found) == 0 || rig.Get(strconv.ParseFloat(found[0], 64)) < least {
		t.Errorf("%s: got %v, want at least %v in\n%s", pattern, found, least, text)
	}
}

func TestGPUCheckAgreesWithTheCapturesOfNvidiaSMI(t *testing.T) {
	h := newGPUHost(t)
	h.addCard("geforce", 0)
	h.addCard("h100", 1)
	h.addCard("h200-mig", 2)
	h.scenario = append(h.scenario, "[driver]", "call_ms 1", "start_ms_per_gpu 30", "pcie_call_ms 25")
	report := h.check(0)

	values := reportSection(report, "Values, no load")
	passed := strings.Join(comparisons("ok", values), "\n") + "\n"
	contains(t, passed, "all CUDA version\n", "0 shutdown temperature\n", "0 active NVLinks\n", "0 memory of PID 1720\n",
		"1 NVLink 17\n", "1 NVLink 17 Data Rx\n", "1 NVLink 0 CRC Errors\n", "1 fabric state\n", "1 SM utilization of PID 11345\n",
		"2 MIG instance 2 profile\n", "2 MIG instance 10 free\n", "2 MIG instance of PID 12267\n")
	same(t, nil, matches(`(Not compared.*)`, values))
	same(t, nil, matches(`(1650000000001)`, report))
	for gpu := range 3 {
		passed := strings.Join(comparisons("ok", reportSection(report, "Energy, no load")), "\n")
		contains(t, passed, fmt.Sprint(gpu, " energy against power"), fmt.Sprint(gpu, " credited + unattributed"))
	}

	timings := reportSection(report, "Driver calls, no load")
	atLeast(t, 90, `start of the worker and the driver +10 +(\S+) ms .* 150.000 ms`, timings)
	atLeast(t, 25, `nvmlDeviceGetPcieThroughput +2 +2 +(\S+) ms .* 20.000 ms`, timings)
	atLeast(t, 1, `nvmlDeviceGetPowerUsage +1 +1 +(\S+) ms .* 0.400 ms`, timings)
	contains(t, h.run(0, "replay", h.Dir+"/report/gpu-check.jsonl").stdout, "nvidia_temperatures{")

	same(t, nil, h.loads())
	contains(t, reportSection(report, "Summary"), "GPU 1: in use by a process; GPU 2: in MIG mode; -share", "SKIPPED Slowdown: no load")
}

func TestGPUCheckFindsEachKindOfDisagreement(t *testing.T) {
	h := newGPUHost(t)
	h.addCard("h100", 0)
	h.smi = append(h.smi, "name=Other", "serial=1", "fan.speed=30 %", "pstate=[N/A]", "compute_mode=Prohibited", "app=77, 5 MiB")
	h.scenario = append(h.scenario, "temperature 70", "pcie_replays !999", "energy_watts 100", "fabric 4", "links_down 1")
	h.addFreeH100(1)
	h.scenario = append(h.scenario, "fault nvmlDeviceGetTemperature 15")
	report := h.check(1, "-python=")
	same(t, []string{
		"0 name", "0 serial", "0 temperature.gpu", "0 fan.speed", "0 compute_mode", "0 pstate", "0 PCIe replays", "0 fabric state",
		"0 NVLink 0", "0 NVLink 0 Replay Errors", "0 NVLink 0 Recovery Errors", "0 NVLink 0 CRC Errors", "0 NVLink 0 Data Tx", "0 NVLink 0 Data Rx",
		"0 compute processes", "0 memory of PID 77", "1 answers", "0 nvidia_pcie_replays_total", "0 energy against power",
	}, comparisons("FAIL", report))
}

func TestGPUCheckLoadsOnlyTheFreeGPU(t *testing.T) {
	h := newGPUHost(t)
	h.needsPython()
	h.addFreeH100(0)
	h.addCard("h100", 1)
	// Neither the service's flags nor the user's may lead to the service's directories.
	h.Write("etc/default/gpu-textfile-collector", "ARGS=--no-such-flag\n")
	report := h.check(0, "--", "--state.directory="+h.State, "--data.directory="+h.State, "--output.directory="+h.State)
	if _, err := os.Stat(h.State); err == nil {
		t.Error("it has used the service's directory")
	}
	same(t, nil, matches(`(SKIPPED.*|NOTE Slowdown.*)`, report))

	var want []string
	for _, kind := range []string{"launch", "heavy", "heavy", "light", "spin", "train", "launch", "allocate"} {
		want = append(want, kind+" "+rig.UUID(0))
	}
	same(t, want, h.loads())
	contains(t, reportSection(report, "Values, one load"), "SM utilization of PID 3")
	atLeast(t, 100, `share of the heavy load +100.0 % +(\S+) %`, reportSection(report, "Energy, one load"))
	atLeast(t, 66, `share of the heavy load +\S+ % +(\S+) %`, reportSection(report, "Energy, two loads"))
	atLeast(t, 33, `share of the light load +\S+ % +(\S+) %`, reportSection(report, "Energy, two loads"))

	processes := map[string]float64{"": 0, "-one-load": 1, "-two-loads": 2, "-spin": 1, "-train": 1}
	for name, count := range processes {
		replayed := h.run(0, "replay", h.Dir+"/report/gpu-check"+name+".jsonl").stdout
		h.parse(replayed).has(fmt.Sprint(`nvidia_compute_processes{minor="0"} `, count))
	}

	// The stand-in's allocations stall for 150 ms whenever the driver starts.
	launches, allocations, _ := strings.Cut(reportSection(report, "Slowdown"), "ALLOCATIONS/S")
	atLeast(t, 1, `LAUNCHES/S.*\nnone +(\S+)`, launches)
	atLeast(t, 150, `\ntimer .* ± .* (\S+) ms +\S+ ms`, allocations)
	atLeast(t, 1, `\ndaemon +(\S+)`, allocations)
}

func TestGPUCheckGoesOnAfterALoadFails(t *testing.T) {
	h := newGPUHost(t)
	h.needsPython()
	h.addCard("h100", 0)
	h.Env = append(h.Env, "FAKE_TORCH_FAULT=heavy crash")
	report := h.check(1, "-share", "-span=300ms", "-interval=200ms")
	same(t, []string{"One load", "Two loads"}, matches(`ERROR (.*): the heavy load: .*out of memory`, reportSection(report, "Summary")))
	contains(t, report, "gpu-check-spin.jsonl", "gpu-check-train.jsonl", "ALLOCATIONS/S", "someone else was using the GPU")
}

func TestGPUCheckSaysWhatItSkipsWithoutPyTorch(t *testing.T) {
	h := newGPUHost(t)
	h.addFreeH100(0)
	python := filepath.Join(h.Dir, "python")
	rig.Must(os.WriteFile(python, []byte("#!/bin/sh\necho \"No module named 'torch'\" >&2\nexit 1\n"), 0o755))
	h.scenario = append(h.scenario, "energy_mj !3")
	summary := reportSection(h.check(0, "-python="+python, "-span=100ms"), "Summary")
	contains(t, summary, "SKIPPED Energy, no load, GPU 0: the collector has no energy counter")
	contains(t, summary, "No module named 'torch'; -python names another interpreter")
	same(t, 5, strings.Count(summary, "no load: PyTorch does not run"))
}

func TestGPUCheckSavesARecordingOfADriverThatIsDown(t *testing.T) {
	h := newGPUHost(t)
	h.addCard("h100", 0)
	h.scenario = append(h.scenario, "[driver]", "fault nvmlInit_v2 18")
	contains(t, h.check(1, "-span=100ms"), "the collector cannot read the driver: version_mismatch")
	contains(t, rig.ReadFile(h.Dir+"/report/gpu-check.jsonl"), "version_mismatch")
}

func TestGPUCheckOutlastsHangs(t *testing.T) {
	t.Parallel()
	t.Run("of one command", func(t *testing.T) {
		h := newGPUHost(t)
		h.addCard("h100", 0)
		h.smi = append(h.smi, "hang=nvlink -e")
		report := h.check(0, "-timeout=3s", "-span=100ms")
		contains(t, report, "nvidia-smi nvlink -e: nvidia-smi did not answer within 3s", "NVLink 17 Data Tx", "energy against power")
	})
	t.Run("up to the limit", func(t *testing.T) {
		h := newGPUHost(t)
		h.addCard("h100", 0)
		h.scenario = append(h.scenario, "fault nvmlDeviceGetPowerUsage hang")
		report := h.check(1, "-limit=1s", "-timeout=1h")
		contains(t, reportSection(report, "Summary"), "ERROR Slowdown: the run reached its -limit of 1s")
	})
}

func TestGPUCheckEndsItsLoadOnASignal(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			h := newGPUHost(t)
			h.needsPython()
			h.addFreeH100(0)
			h.Env = append(h.Env, "FAKE_TORCH_FAULT=launch hang")
			run := startProcess(t, h.command("-span=100ms"))
			eventually(t, "the load", func() bool { return len(h.loads()) > 0 })
			rig.Must(run.Process.Signal(signal))
			if run.wait() == nil {
				t.Error("an interrupted run counts as passed")
			}
			h.awaitEndOfChildren()
			contains(t, h.report(), "comparisons agree")
			if signal == syscall.SIGINT {
				h.leftNothingBehind()
			}
		})
	}
}

func TestGPUCheckRefusesProfilingBesideTheService(t *testing.T) {
	h := newGPUHost(t)
	h.addFreeH100(0)
	rig.WriteFile(h.Dir+"/units", "is-active gpu-textfile-collector.timer\n")
	contains(t, h.check(1, "--", "--collector.profiling"), "profiling is not safe beside gpu-textfile-collector.timer")
	same(t, 0, len(h.calls()))
}
