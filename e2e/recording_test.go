package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// privateHost has names of every kind, on a whole GPU, a shared one and a partitioned one.
func privateHost(t *testing.T, more ...string) (h *host, secrets []string) {
	h = newHost(t)
	pod := rig.NewPod(7, "secret-team", "secret-pod", "secret-main")
	container := strings.Repeat("d", 64)
	h.Write("proc/sys/kernel/hostname", "secret-host\n")
	h.Write("etc/passwd", "secret-user:x:1001:1001::/:/bin/sh\n")
	h.Write("var/lib/docker/containers/"+container+"/config.v2.json", `{"Name":"/secret-box"}`)
	h.Write(checkpointPath, strings.ReplaceAll(checkpoint("time-slicing"), firstUUID, rig.UUID(0)))
	h.Write("dev/kmsg", "4,0,1000,-;NVRM: Xid (PCI:0000:3b:00): 31, pid=1, name=secret-prog, MMU Fault\n")
	for i, cgroup := range []string{
		h.Add(pod), "/system.slice/docker-" + container + ".scope", "/system.slice/secret.service", "/system.slice/slurmstepd.scope/job_77123/step_0", session,
	} {
		h.Start(rig.Process{PID: i + 1, UID: 1001, Start: 1, Name: "secret-prog", Cmdline: "/home/secret-user/run", Cgroup: cgroup})
	}
	h.Scenario(rig.Card("h100", 0), "serial 1650000000077", onGPU(1, 2, 3), "sample 1 30 1", rig.Card("h200-mig", 1), rig.Card("h100", 2), onGPU(4, 5), strings.Join(more, "\n"))
	return h, []string{"secret", "1650000000077", "job_77123", `"77123"`, pod.UID, pod.ID, container, "-0000-4000-8000-00000000000", firstUUID, h.Dir}
}

// replayed returns the metrics of a recording, on a host with no driver and no files.
func replayed(t *testing.T, recording string, args ...string) *output {
	t.Helper()
	h := newHost(t)
	h.Set = rig.NoDriver
	h.Binary = plain
	rig.WriteFile(h.Dir+"/recording", recording)
	o := h.parse(h.run(0, append(args, "replay", h.Dir+"/recording")...).says().stdout)
	if _, err := os.Stat(h.State); err == nil || h.Text() != "" {
		t.Error("replay wrote a state or metrics")
	}
	return o
}

func TestAReplayGivesTheMetricsOfTheLiveRun(t *testing.T) {
	for _, backend := range []string{"nvml", "dcgm"} {
		for fault, code := range map[string]int{"": 0, "temperature !999": 0, "fault * 15": 3, "[driver]\nfault nvmlInit_v2 9\nfault dcgmInit -3": 3} {
			t.Run(fmt.Sprintf("%s %.16s", backend, fault), func(t *testing.T) {
				t.Parallel()
				h, _ := privateHost(t, fault)
				h.Binary = plain
				flags := []string{"--backend=" + backend, "--no-collector.clocks"}
				recording := h.run(0, append(flags, "record", "--cycles=1", "--no-anonymize")...).stdout
				same(t, h.run(code, flags...).ByID(varying...), replayed(t, recording).ByID(varying...))
			})
		}
	}
}

func TestARecordingFollowsTheHostAndEndsWholeOnCtrlC(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	before := rig.ReadFile(h.State + "/state.json")
	cmd := h.Command("record", "--cycles=1000000", "--interval=50ms", "--no-anonymize")
	lines := bufio.NewReader(rig.Get(cmd.StdoutPipe()))
	recorder := startProcess(t, cmd)
	var recording string
	until := func(part string) {
		for line := ""; !strings.Contains(line, part); recording += line {
			line = rig.Get(lines.ReadString('\n'))
		}
	}
	until(`"version":1`)
	h.meter(40)
	h.Scenario(rig.ReadFile(h.Dir+"/scenario"), "temperature !999")
	until(`"code":999`)
	h.Scenario(rig.ReadFile(h.Dir+"/scenario"), "fault * 15")
	until(`"reason":"lost"`)
	rig.Must(cmd.Process.Signal(syscall.SIGINT))
	recording += string(rig.Get(io.ReadAll(lines)))
	rig.Must(recorder.wait())

	replayed(t, recording).credited(40).has(`nvidia_error{` + identity(1) + `,reason="lost"} 1`)
	replayed(t, recording, excludeShared).has("nvidia_tenant_energy_joules_total 40")
	same(t, before, rig.ReadFile(h.State+"/state.json"))
}

func TestNoNameSurvivesAnonymizing(t *testing.T) {
	t.Parallel()
	h, secrets := privateHost(t)
	record := []string{"record", "--cycles=2", "--interval=0"}
	named := h.run(0, append(record, "--no-anonymize")...).stdout
	anonymous := h.run(0, record...).stdout
	contains(t, named, "secret-host", "secret-user", "secret-pod", "secret-box", "secret-prog", "secret.service", "1650000000077", rig.UUID(2))
	for _, secret := range secrets {
		if at := strings.Index(strings.ReplaceAll(anonymous, "a11a5000-0000", ""), secret); at >= 0 {
			t.Errorf("%q is in the recording, near byte %d", secret, at)
		}
	}
	// The aliases must join as the names did.
	shape := func(recording string) map[string]int {
		series := map[string]int{}
		for _, s := range replayed(t, recording).Metrics {
			series[s.Name]++
		}
		return series
	}
	same(t, shape(named), shape(anonymous))
}

func TestReplayRefusesABadRecordingByItsLine(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	whole := h.run(0, "record", "--cycles=3", "--interval=0").stdout
	lines := strings.SplitAfter(whole, "\n")
	path := h.Dir + "/recording"
	for _, c := range []struct{ text, line, cause string }{
		{"", "line 1:", "cut short"},
		{whole[:len(whole)-100], "line 3:", "cut short"},
		{lines[0] + lines[1], "line 3:", "cut short"},
		{whole + whole, "line 4:", "one recording at a time"},
		{lines[0] + `{"version":2,"snapshot":"of another shape"}` + "\n", "line 2:", "a later release"},
		{lines[0] + strings.Repeat(" ", 33<<20), "line 2:", "limit of 32 MiB"},
		{`{"version":1,"snapshot":{"devices":[` + strings.Repeat("{},", 1_000_000) + "{}]}}", "line 1:", "limit of 200000 items"},
		{"nvidia_up 1\n", "line 1:", "broken"},
	} {
		rig.WriteFile(path, c.text)
		same(t, "", h.run(1, "replay", path).says(path, c.line, c.cause).stdout)
	}
}

// Each recording in testdata keeps giving the series beside it.
func TestStoredRecordingsKeepTheirMetrics(t *testing.T) {
	t.Parallel()
	stored := 0
	for _, name := range names(rig.Repo("testdata/recordings")) {
		if stem, ok := strings.CutSuffix(rig.Repo("testdata/recordings", name), ".jsonl"); ok {
			stored++
			want := rig.Get(rig.Parse(rig.ReadFile(stem + ".prom"))).ByID(varying...)
			got := replayed(t, rig.ReadFile(stem+".jsonl")).ByID()
			for id, value := range want {
				if now, ok := got[id]; !ok || now != value {
					t.Errorf("%s: %s was %v, and is %v (present: %v)", name, id, value, now, ok)
				}
			}
			if len(want) == 0 {
				t.Errorf("%s has no metrics beside it", name)
			}
		}
	}
	if stored == 0 {
		t.Error("there is no recording")
	}
}
