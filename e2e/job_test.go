package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

func TestJobFromPrologToEpilog(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(4))
	h.Write("etc/slurm/gres.conf", "NodeName=n[1-4] Name=gpu File=/dev/nvidia[2-3]\nName=gpu File=/dev/nvidia[0-1]\n")
	h.run(0).lacks("nvidia_allocation_", "nvidia_tenant_allocated_")
	published := h.Text()

	beforeStart := time.Now()
	h.hook("start", 7, "0,1")
	afterStart := time.Now()
	same(t, published, h.Text())
	h.startInJob(slurmCgroup(7), "/step_batch/user/task_0")
	h.Scenario(rig.H100s(4), "[gpu 3]", "process compute 50 1024", "sample 50 90 30")
	o := h.run(0).says().count("nvidia_allocation_ratio", 2).has(job7Holds(2), job7Holds(3), `nvidia_allocation_idle_seconds{minor="3"} 0`)
	if idle := o.Sum(`nvidia_allocation_idle_seconds{minor="2",workload_kind="slurm_job"}`); idle <= 0 {
		t.Errorf("the unused GPU has been idle for %v s", idle)
	}
	contains(t, h.finish(h.Command("doctor")).stdout, `slurm_job "7" of user "user1", account "a7", holds /dev/nvidia2, known by its hook`)

	h.Scenario(rig.H100s(4))
	beforeEnd := time.Now()
	h.hook("end", 7, "") // the state knows the job's GPUs
	afterEnd := time.Now()
	seconds := h.run(0).lacks("nvidia_allocation_").Sum(`nvidia_tenant_allocated_gpu_seconds_total{user="user1",account="a7"}`) / 2
	const tick = 0.011 // of a process's start time
	if least, most := beforeEnd.Sub(afterStart).Seconds()-tick, afterEnd.Sub(beforeStart).Seconds()+tick; seconds < least || seconds > most {
		t.Errorf("the job held its GPUs for %v s, want %v to %v", seconds, least, most)
	}
	same(t, 0, h.waitingNotes())
}

func TestJobHookReadsAsTheServiceDoes(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Write("etc/default/gpu-textfile-collector", `ARGS="--backend=dcgm --interval=1h"`)
	h.logCalls()
	eventually(t, "a hook that has time for its reading", func() bool {
		h.hook("start", 7, "0")
		return h.waitingNotes() == 0
	})
	contains(t, rig.ReadFile(h.Dir+"/calls"), "dcgm")
}

func TestJobHookTakesNoReading(t *testing.T) {
	for name, c := range map[string]struct {
		gpus, flags, cgroup string
		notes               int
	}{
		"for a job without GPUs": {},
		"with the collector off": {gpus: "0", flags: "--no-collector.allocation"},
		"inside the job":         {gpus: "0", cgroup: slurmCgroup(7) + "/step_extern", notes: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1))
			h.logCalls()
			h.Write("proc/self/cgroup", "0::"+c.cgroup+"\n")
			h.hook("start", 7, c.gpus, strings.Fields(c.flags)...).says()
			h.hook("end", 7, c.gpus, strings.Fields(c.flags)...).says()
			same(t, []int{0, c.notes}, []int{len(h.calls()), h.waitingNotes()})
		})
	}
}

func TestJobHookLosesNothing(t *testing.T) {
	for name, try := range map[string]func(*host){
		"to a hung driver": func(h *host) {
			h.Scenario(rig.H100s(1), "fault nvmlDeviceGetPowerUsage hang")
			h.hook("start", 7, "0", "--backend.timeout=1h")
			h.Scenario(rig.H100s(1))
		},
		"to a driver that is down": func(h *host) {
			h.Scenario(rig.H100s(1), "[driver]", "fault nvmlInit_v2 9")
			h.hook("start", 7, "0")
			h.Scenario(rig.H100s(1))
		},
		"to a held lock": func(h *host) {
			lock := rig.Get(os.Open(h.State + "/lock"))
			defer lock.Close()
			rig.Must(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
			h.hook("start", 7, "0")
			rig.Must(unix.Flock(int(lock.Fd()), unix.LOCK_UN))
			same(h.t, 1, h.waitingNotes())
		},
		"to a wrong flag": func(h *host) { h.hook("start", 7, "0", "--no-such-flag").says("--no-such-flag") },
		"to a broken defaults file": func(h *host) {
			state := h.State
			h.Write("etc/default/gpu-textfile-collector", "ARGS=\"--state.directory "+state+"\n")
			h.State = ""
			h.Env = append(h.Env, "XDG_RUNTIME_DIR="+h.Dir)
			h.hook("start", 7, "0").says("a quote is not closed")
			h.State = state
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1))
			h.run(0)
			try(h)
			h.run(0).has(job7Holds(0), "nvidia_up 1")
		})
	}
}

func TestJobHookWithBadInput(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	h.run(0, "job", "start").says("SLURM_JOB_ID is not set")
	h.run(0, "job", "begin").says("start,end")
	h.run(0, "job").says("event")
	h.hook("start", 7, "0")

	contains(t, h.hook("start", 8, "one").stderr, `SLURM_JOB_GPUS=`, "not a number")
	h.Write("etc/slurm/gres.conf", "# GPUs\nName=gpu File=/dev/nvidia[0-1\n")
	contains(t, h.hook("start", 9, "0").stderr, "gres.conf line 2")
	h.startInJob(slurmCgroup(9), "/step_0/user/task_0")
	h.Scenario(rig.H100s(2), "process compute 50 1024")
	o := h.run(0).count("nvidia_allocation_ratio", 2).has(job7Holds(0), `nvidia_allocation_ratio{workload="9",minor="1",account="a9",source="process"} 1`)
	contains(t, o.stderr, "Slurm job 8", "Slurm job 9", "gres.conf line 2")
	contains(t, h.run(1, "doctor").stdout, "gres.conf line 2: a [ is not closed", "fix gres.conf")
}

func TestJobOnAnotherGPUThanItsHookNamed(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2), "process compute 50 1024")
	h.startInJob(slurmCgroup(7), "/step_0/user/task_0")
	h.hook("start", 7, "0")
	h.run(0).says("Slurm job 7", "runs on /dev/nvidia1", "gres.conf").
		count("nvidia_allocation_ratio", 1).has(`nvidia_allocation_ratio{minor="1",account="a7",source="process"} 1`)
}

func TestJobOnAMIGInstance(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.Card("h200-mig", 0))
	h.hook("start", 7, "1")
	h.Env = append(h.Env, "CUDA_VISIBLE_DEVICES=MIG-00000000-0000-4000-8000-000000100000")
	h.hook("start", 8, "0")
	h.run(0).says().has(
		fmt.Sprint(`nvidia_allocation_ratio{workload="7",gpu_instance="3"} `, 2.0/7),
		fmt.Sprint(`nvidia_allocation_ratio{workload="8",gpu_instance="10"} `, 1.0/7))
}

func TestJobEndsWithItsCgroup(t *testing.T) {
	t.Parallel()
	const pbs = "/pbs_jobs.service/jobid/8.server"
	h := newHost(t, rig.H100s(2), "process compute 50 1024")
	h.startInJob(pbs, "")
	h.hook("start", 7, "0")
	h.Write("sys/fs/cgroup"+slurmCgroup(7)+"/cgroup.events", "populated 1\n")
	const unhooked = `nvidia_allocation_ratio{workload_kind="pbs_job",minor="1",user="user1",account="",source="process"} 1`
	h.run(0).has(job7Holds(0), unhooked)

	h.End(50)
	h.Scenario(rig.H100s(2))
	h.run(0).has(job7Holds(0), unhooked)
	h.Remove("sys/fs/cgroup" + pbs)
	h.Remove("sys/fs/cgroup" + slurmCgroup(7))
	h.run(0).says().lacks("nvidia_allocation_")
}

func TestJobsStartAtOnceBesideADaemon(t *testing.T) {
	t.Parallel()
	const jobs = 50
	h := newHost(t, rig.H100s(2))
	address := freeAddress()
	h.Binary = plain
	h.Out = ""
	h.Write("etc/slurm/gres.conf", "Name=shard Count=64\n")
	flags := []string{"--web.listen-address=" + address, "--backend.keep-open", "--interval=100ms"}
	h.Write("etc/default/gpu-textfile-collector", fmt.Sprintf("ARGS=%q", strings.Join(flags, " ")))
	startProcess(t, h.Command(flags...))
	h.Env = append(h.Env, "SLURM_SHARDS_ON_NODE=1")

	all := func(event string, held float64) (o *output) {
		var hooks sync.WaitGroup
		for job := range jobs {
			hooks.Go(func() {
				if out, err := h.hookCommand(event, job+1, fmt.Sprint(job%2)).CombinedOutput(); err != nil {
					t.Errorf("job %s: %v\n%s", event, err, out)
				}
			})
		}
		hooks.Wait()
		eventually(t, "the daemon to have every job's "+event, func() bool {
			o = h.parse(awaitStatus(t, http.DefaultClient, "http://"+address+"/metrics", http.StatusOK))
			return o.Sum("nvidia_allocation_ratio") == held
		})
		return o
	}
	all("start", jobs/32.0).count("nvidia_allocation_ratio", jobs)
	all("end", 0).count("nvidia_tenant_allocated_gpu_seconds_total", jobs).has("nvidia_up 1")
}

// Not parallel, as all tests of stuck workers.
func TestJobHookAddsNoStuckWorker(t *testing.T) {
	h := newHost(t, rig.H100s(2), "fault nvmlDeviceGetPowerUsage wedge")
	h.logCalls()
	h.wedge()
	h.hook("start", 7, "0")
	same(t, []int{0, 1}, []int{len(h.calls()), h.waitingNotes()})
}

func TestJobSetUpInDoctor(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	says := func(want map[string]bool) {
		t.Helper()
		report := h.finish(h.Command("doctor")).stdout
		for text, there := range want {
			if strings.Contains(report, text) != there {
				t.Errorf("has %q should be %v:\n%s", text, there, report)
			}
		}
	}
	says(map[string]bool{"Batch jobs": false})
	h.Write("etc/slurm/slurm.conf", "PrologFlags=Alloc\n")
	says(map[string]bool{"by PCI order: 0 is /dev/nvidia0, 1 is /dev/nvidia1": true, "to turn the hooks on": true})
	h.hook("start", 7, "0")
	says(map[string]bool{"to turn the hooks on": false, "lacks PrologFlags=Contain": true})
	h.Write("etc/slurm/slurm.conf", "PrologFlags=Alloc,Contain\n")
	h.Write("etc/slurm/gres.conf", "Name=gpu File=/dev/nvidia[1-2]\n")
	says(map[string]bool{"PrologFlags": false, "by gres.conf: 0 is /dev/nvidia1": true, "in gres.conf is not among those of the driver": true})
}
