package status

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/check"
	"gpu-textfile-collector/internal/report/text"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"
)

// sample is a host with every kind of row. The name stands wherever a user or a driver has a say.
func sample(name string) *Report {
	load := Load{Utilization: new(1.0), MemoryUsed: new(130.0 * gibibyte), MemoryTotal: new(140.4 * gibibyte)}
	return &Report{
		Host: name, Time: time.Date(2026, 11, 1, 8, 0, 0, 0, time.UTC), DriverVersion: "590.48.01", Status: "critical",
		GPUs: []GPU{
			{Index: new(0), UUID: "a", Model: "NVIDIA " + name, State: stateUp, Status: "ok", Temperature: new(61.0), Power: new(998.6), PowerLimit: new(1000.0), Load: load},
			{Index: new(1), UUID: "b", Model: "NVIDIA H200", State: stateUp, Status: "ok", Power: new(80.0),
				Instances: []Instance{{"1", "3g.71gb", Load{}}, {"13", "1g.18gb", Load{MemoryUsed: new(0.0), Free: true}}}},
			{Index: new(2), UUID: "c", Model: "NVIDIA GeForce RTX 4060", State: stateAsleep, Status: "ok"},
			{Index: new(15), UUID: "d", Model: "NVIDIA H200", State: stateDown, Status: "critical"},
			{PCIBusID: "00000000:5E:00.0", State: stateNotStarted, Status: "critical"},
		},
		faults: check.GroupFaults([]health.Problem{{Subject: health.Subject{Index: "15"}, Name: "gpu_down", Severity: health.Critical, Action: health.Reboot, Detail: name, Advice: "reboot"}}),
		Workloads: []Workload{
			{Index: new(0), UUID: "a", Kind: "slurm_job", Name: name, User: name, Account: name, Idle: new(0.0), Utilization: new(1.0), Memory: new(130.0 * gibibyte),
				Power: new(998.6), Energy: new(4.5e8), Processes: []Process{{4194304, name}, {7, name}}},
			{Index: new(0), UUID: "a", Memory: new(3.0 * (1 << 20)), Energy: new(360.0), Processes: []Process{{PID: 9}}},
			{Index: new(1), UUID: "b", Instance: "1", Kind: "pod", Name: name, Namespace: name, Idle: new(93784.0)},
		},
		Unseen: []string{name},
	}
}

func TestScreen(t *testing.T) {
	const want = `Health critical on x at 2026-11-01 08:00:00, driver 590.48.01

GPU   MODEL             HEALTH    TEMP       POWER  UTIL           MEMORY  HOLDER
0     x                 ok        61 C  999/1000 W  100%  130.0/140.4 GiB  job x +1
1     H200              ok           -        80 W     -                -
1/1     MIG 3g.71gb                                    -                -  x/x
1/13    MIG 1g.18gb                                    -          0.0 GiB  free
2     RTX 4060          ok           -           -     -                -  asleep
15    H200              critical     -           -     -                -  down
-     00000000:5E:00.0  critical     -           -     -                -  not started

critical GPU 15, gpu_down: x
    To do: reboot

GPU  WORKLOAD  USER  PROCESS       UTIL     MEMORY  POWER     ENERGY   IDLE
0    job x     x:x   4194304 x +1  100%  130.0 GiB  999 W  125.0 kWh
0    unknown         9                -      3 MiB      -     0.1 Wh
1/1  pod x/x         -                -          -      -          -  1d02h

Not seen: x`
	if diff := cmp.Diff(want, strings.Join(sample("x").Lines(text.Screen{}), "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestAShortScreenKeepsTheWorkloads(t *testing.T) {
	for _, c := range []struct {
		rows             int
		has, lacks, last string
	}{
		{20, "driver 590", "see `", "Not seen: x"},
		{19, "To do: reboot", "\n\n", "Not seen: x"},
		{15, "critical GPU 15 gpu_down (reboot); see `gpu-textfile-collector check`", "To do", "Not seen: x"},
		{5, "H200", "gpu_down", "(11 more lines)"},
	} {
		lines := sample("x").Lines(text.Screen{Rows: c.rows})
		screen := strings.Join(lines, "\n")
		if len(lines) > c.rows || !strings.Contains(screen, c.has) || strings.Contains(screen, c.lacks) || !strings.HasSuffix(screen, c.last) {
			t.Errorf("in %d rows:\n%s", c.rows, screen)
		}
	}
}

// FuzzNames holds the screen to its width, and to escape sequences of its own.
func FuzzNames(f *testing.F) {
	for _, name := range []string{
		strings.Repeat("long-", 60), strings.Repeat("学習", 40), strings.Repeat("a b ", 70), strings.Repeat("👩‍🔬e\u0301🇸🇪", 20),
		"\x1b]0;owned\a\x1b[2J\r\n\u009b31m\u202e\xff", "\u0301", "",
	} {
		for _, columns := range []uint8{0, 60, 80, 200} {
			f.Add(name, columns)
		}
	}
	ownColours := strings.NewReplacer("\x1b[0m", "", "\x1b[1m", "", "\x1b[2m", "", "\x1b[1;31m", "", "\x1b[32m", "", "\x1b[33m", "")
	f.Fuzz(func(t *testing.T, name string, columns uint8) {
		room := text.PipeWidth
		if columns > 0 {
			room = max(int(columns), text.MinWidth)
		}
		lines, coloured := sample(name).Lines(text.Screen{Columns: int(columns)}), sample(name).Lines(text.Screen{Columns: int(columns), Colour: true})
		for i, line := range lines {
			if uniseg.StringWidth(line) > room || strings.ContainsFunc(line, func(r rune) bool { return !strconv.IsPrint(r) }) {
				t.Errorf("in %d columns: %q", room, line)
			}
			if got := ownColours.Replace(coloured[i]); strings.TrimRight(got, " ") != strings.TrimRight(line, " ") {
				t.Errorf("with colour %q, without %q", got, line)
			}
		}
	})
}
