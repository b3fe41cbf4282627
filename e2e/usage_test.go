package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

type usageRow struct {
	Kind                    string `json:"workload_kind"`
	Workload, User, Account string
	Allocated               float64 `json:"allocated_gpu_seconds"`
	Energy                  float64 `json:"energy_joules"`
	Held                    float64 `json:"held_joules"`
	Xids                    int
}

func (h *host) recordsDir() string { return h.State + "/data/usage" }

func (h *host) usageRows(args ...string) (rows []usageRow) {
	h.t.Helper()
	rig.Must(json.Unmarshal([]byte(h.run(0, append([]string{"usage", "--format=json"}, args...)...).stdout), &rows))
	return rows
}

// billed compares each workload's joules.
func (h *host) billed(want string, args ...string) {
	h.t.Helper()
	var got []string
	for _, row := range h.usageRows(args...) {
		if onlyCapacity := row.Kind == "none" && row.Energy == 0; !onlyCapacity {
			got = append(got, fmt.Sprintf("%s/%s=%v", row.Kind, row.Workload, row.Energy+row.Held))
		}
	}
	same(h.t, want, strings.Join(got, " "))
}

// burn runs a cycle in which process 1 has had the GPU, and the counter stands at so many joules.
func (h *host) burn(counter int, args ...string) *output {
	h.t.Helper()
	h.Scenario(rig.H100s(1), onGPU(1), "sample 1 80 1", joules(counter))
	return h.run(0, args...)
}

func usageHost(t *testing.T) *host {
	t.Parallel()
	h := newHost(t)
	h.startIn(1, "/system.slice/ollama.service")
	return h
}

func TestUsageOutlivesRebootsAndALostState(t *testing.T) {
	h := usageHost(t)
	h.burn(0).says()
	h.burn(100).says()
	h.burn(300).says()
	h.billed("unit/ollama.service=300")

	h.Write("proc/sys/kernel/random/boot_id", "second boot\n")
	h.billed("unit/ollama.service=300")
	h.burn(0)
	h.burn(40)
	h.billed("unit/ollama.service=340")

	rig.Must(os.Remove(h.State + "/state.json"))
	h.burn(50)
	h.burn(55)
	h.billed("unit/ollama.service=345")
	h.billed("unit/ollama.service=345", h.recordsDir())
	h.billed("", "--until=1h")
	same(t, os.FileMode(0o700), rig.Get(os.Stat(h.recordsDir())).Mode().Perm())
}

func TestUsageDiskThatIsFullOrReadOnlyIsNamedAndCaughtUpOn(t *testing.T) {
	for _, c := range diskFaults {
		t.Run(c.cause, func(t *testing.T) {
			h := usageHost(t)
			d := newDisk(t)
			h.underSystemd()
			data := "--data.directory=" + d.path
			dir := d.path + "/usage"
			d.shell(c.begin)
			contains(t, h.burn(0, data).stderr, "cannot write the usage records in "+dir+": "+c.cause, "--no-usage")
			h.burn(100, data).says().has("nvidia_workload_energy_joules_total 100")
			contains(t, h.run(1, "doctor", data).stdout, "PROBLEM  cannot write the usage records")
			h.billed("unit/ollama.service=100", data)

			d.shell(c.end)
			contains(t, h.burn(150, data).stderr, `"fault ended" was="cannot write the usage records`)
			h.billed("unit/ollama.service=150", dir)
			contains(t, h.finish(h.Command("doctor", data)).stdout, "ok       the directory is "+dir)
		})
	}
}

func TestUsageSurvivesKills(t *testing.T) {
	h := usageHost(t)
	h.burn(0)
	begin := time.Now()
	h.burn(0)
	length := time.Since(begin)
	const kills = 20
	for i := range kills {
		h.Scenario(rig.H100s(1), onGPU(1), "sample 1 80 1", joules(10*i))
		cmd := h.Command()
		rig.Must(cmd.Start())
		time.Sleep(length * time.Duration(kills+2*i) / (2 * kills)) // the writing is at the end
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	h.burn(10 * kills)
	h.billed(fmt.Sprint("unit/ollama.service=", 10*kills), h.recordsDir())
}

func TestUsageOfAJobOnTwoHosts(t *testing.T) {
	t.Parallel()
	fleet := t.TempDir()
	var h *host
	for i, name := range []string{"node1", "node2"} {
		h = newHost(t, rig.H100s(1), joules(0))
		hook := func(event string) {
			cmd := h.Command("job", event)
			cmd.Env = append(cmd.Env, "SLURM_JOB_ID=42", "SLURM_JOB_USER=alice", "SLURM_JOB_ACCOUNT=physics", "SLURM_JOB_GPUS=0")
			h.finish(cmd)
			h.run(0) // on a busy machine, a hook leaves its note to the next cycle
		}
		h.run(0)
		hook("start")
		h.Scenario(rig.H100s(1), joules(100*(i+1)))
		h.run(0)
		hook("end")
		rig.Must(os.CopyFS(filepath.Join(fleet, name), os.DirFS(h.recordsDir())))
	}
	rig.Must(exec.Command("gzip", fleet+"/node2/open.jsonl").Run())
	rig.WriteFile(fleet+"/copy.jsonl", rig.ReadFile(fleet+"/node1/open.jsonl")+"{\"version\":1,\"id\n\x00garbage\n")

	rows := slices.DeleteFunc(h.usageRows("--by=workload,user", "--by=account", fleet), func(r usageRow) bool { return r.Kind == "none" })
	if len(rows) != 1 || rows[0].Allocated <= 0 {
		t.Fatalf("%+v", rows)
	}
	same(t, usageRow{Kind: "slurm_job", Workload: "42", User: "alice", Account: "physics", Allocated: rows[0].Allocated, Held: 300}, rows[0])
	summary := h.run(0, "usage", "--workload=42", fleet).says("skipped 2 damaged lines", "of "+fleet+"/copy.jsonl").stdout
	contains(t, summary, "GPU usage of slurm_job 42, user alice, account physics", "H100")
}

func TestUsageFlags(t *testing.T) {
	h := usageHost(t)
	h.burn(0, "--no-usage")
	h.burn(10, "--no-usage")
	if _, err := os.Stat(h.recordsDir()); !os.IsNotExist(err) {
		t.Errorf("--no-usage left %s: %v", h.recordsDir(), err)
	}
	h.run(1, "usage", "--no-usage").says("keeps no usage records")
	contains(t, h.run(0, "usage").says("does not exist").stdout, "There are no records.")

	old := h.recordsDir() + "/2020-01.jsonl"
	long := time.Date(2020, 2, 1, 0, 0, 0, 0, time.UTC)
	rig.WriteFile(old, "")
	rig.Must(os.Chtimes(old, long, long))
	h.burn(46, "--usage.retention=400d")
	if _, err := os.Stat(old); !os.IsNotExist(err) {
		t.Errorf("a month beyond the retention stays: %v", err)
	}

	h.Write("etc/default/gpu-textfile-collector", `ARGS="--price.kwh=50000,0"`)
	contains(t, h.run(0, "usage", "--by=model", "--format=csv", "--since", "-7d").stdout, ",xids,cost,", ",0,0.5,")
	h.run(2, "usage", "--since=2026-02-30").says("--since", "day out of range")
	h.run(2, "usage", "--workload=").says("--workload is empty")
	h.run(1, "usage", "--workload=7").says(`no record of the workload "7"`)
	h.run(1, "usage", "--since=2026-11-01", "08:00").says("in quotes")
	h.run(1, "usage", t.TempDir()).says("there is no *.jsonl")
}

func TestUsageCountsAnXidForItsProcess(t *testing.T) {
	h := usageHost(t)
	h.startIn(2, "/system.slice/other.service")
	h.Scenario(rig.H100s(1), onGPU(1, 2))
	h.Write("dev/kmsg", "")
	h.run(0)
	h.Write("dev/kmsg", "4,1,1000000,-;NVRM: Xid (PCI:0000:3b:00): 31, pid=2, name=python, MMU Fault\n")
	h.run(0)
	h.run(0)
	xids := map[string]int{}
	for _, row := range h.usageRows() {
		xids[row.Workload] += row.Xids
	}
	same(t, [2]int{0, 1}, [2]int{xids["ollama.service"], xids["other.service"]})
}

func TestUsageRunByHandLeavesTheRecordsToTheService(t *testing.T) {
	h := usageHost(t)
	data := t.TempDir()
	byHand := slices.Clone(h.Env)
	h.underSystemd()
	service := h.Env
	h.burn(0, "--data.directory="+data)
	h.Env = byHand
	h.burn(10)
	h.burn(30)
	h.Env = service
	h.burn(70, "--data.directory="+data)
	h.billed("unit/ollama.service=70", data)
	if _, err := os.Stat(h.recordsDir()); !os.IsNotExist(err) {
		t.Errorf("the run by hand wrote %s: %v", h.recordsDir(), err)
	}
}

func TestUsageRefusesWhatWouldSilentlyMoveABill(t *testing.T) {
	h := usageHost(t)
	h.burn(0)
	h.burn(100)
	h.run(2, "usage", "--since=3M").says("months or minutes")
	other := t.TempDir()
	rig.WriteFile(other+"/usage/2026-11.jsonl", "")
	h.billed("", "--data.directory="+other)
	h.Env = append(h.Env, "TZ=Europe/Berlim")
	h.run(2, "usage").says("TZ", "Europe/Berlim")
}
