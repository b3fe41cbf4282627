package allocation

import (
	"encoding/json"
	"testing"
)

// storedJobs returns the running jobs as they come back from their file.
func (h *host) storedJobs() (jobs RunningJobs) {
	h.t.Helper()
	data, err := json.Marshal(h.state.RunningJobs())
	if err == nil {
		err = json.Unmarshal(data, &jobs)
	}
	if err != nil {
		h.t.Fatal(err)
	}
	return jobs
}

func (h *host) loseState() {
	h.state = State{}
	clear(h.open)
}

// hostWithJob has job 7 on both GPUs since 100 s, and its last cycle at 110 s.
func hostWithJob(t *testing.T) *host {
	h := newHost(t, 2)
	note := prolog(100, "7", 0, 1)
	note.Cluster = "north"
	note.Partition = "gpu"
	h.note(note)
	h.cgroups["7"] = 1
	return h.cycle(110)
}

func TestResumeAfterALostState(t *testing.T) {
	h := hostWithJob(t)
	stored := h.storedJobs()
	h.loseState()
	h.state = h.state.Resume(stored, at(119))
	h.cycle(120).shows("7 GPU-0 hook 1 1s", "7 GPU-1 hook 1 1s").bills("a7", 2, 2)
	if a := h.view.Current[0]; a.Since != at(100) || a.Cluster != "north" || a.Partition != "gpu" || !h.view.Hooked {
		t.Errorf("got %+v", h.view)
	}
	h.end(125, "7")
	h.cycle(130).shows().bills("a7", 12, 12)
	if jobs := h.storedJobs(); len(jobs) != 0 {
		t.Errorf("still stored: %+v", jobs)
	}
}

// An earlier release lost the state, and has known the job by its process since.
func TestResumeReplacesAJobKnownByItsProcess(t *testing.T) {
	h := hostWithJob(t)
	stored := h.storedJobs()
	h.loseState()
	h.run(1, 1, slurmJob("7"), 111, 50)
	h.cycle(120).cycle(130).shows("7 GPU-1 process 1 0s")
	h.state = h.state.Resume(stored, at(139))
	h.cycle(140).shows("7 GPU-0 hook 1 10s", "7 GPU-1 hook 1 0s").bills("", 10, 0).bills("a7", 20, 10)
}

func TestResumeLeavesAHookedJobAlone(t *testing.T) {
	h := hostWithJob(t)
	h.state = h.state.Resume(h.storedJobs(), at(119))
	h.cycle(120).shows("7 GPU-0 hook 1 20s", "7 GPU-1 hook 1 20s").bills("a7", 40, 40)
}

// An earlier release does not update the stored jobs.
func TestResumeBillsNoJobThatEndedMeanwhile(t *testing.T) {
	t.Run("its cgroup is gone", func(t *testing.T) {
		h := hostWithJob(t)
		stored := h.storedJobs()
		delete(h.cgroups, "7")
		h.end(115, "7")
		h.cycle(120)
		h.state = h.state.Resume(stored, at(199))
		h.cycle(200).shows().bills("a7", 30, 30)
	})
	t.Run("it never had one", func(t *testing.T) {
		h := newHost(t, 1)
		h.start(100, "7", 0)
		stored := h.cycle(110).storedJobs()
		h.end(115, "7")
		h.start(116, "8", 0)
		h.cycle(120)
		h.state = h.state.Resume(stored, at(129))
		h.cycle(130).shows("8 GPU-0 hook 1 14s").bills("a7", 15, 15)
	})
	t.Run("a process has outlived it", func(t *testing.T) {
		h := hostWithJob(t)
		stored := h.storedJobs()
		h.loseState()
		h.run(1, 1, slurmJob("7"), 111, 50)
		h.cycle(120)
		h.end(125, "7")
		h.cycle(130)
		h.state = h.state.Resume(stored, at(139))
		h.cycle(140).shows().bills("a7", 0, 0)
	})
}

func TestResumedJobWithoutACgroupIsBilledAtItsEpilog(t *testing.T) {
	h := newHost(t, 1)
	h.start(100, "7", 0)
	stored := h.cycle(110).storedJobs()
	h.loseState()
	h.state = h.state.Resume(stored, at(119))
	h.cycle(120)
	h.end(129, "7")
	h.cycle(130).shows().bills("a7", 10, 10)
}

// Their file is written only when it changes.
func TestRunningJobsAreTheSameInEveryCycle(t *testing.T) {
	h := hostWithJob(t)
	before, _ := json.Marshal(h.state.RunningJobs())
	after, _ := json.Marshal(h.cycle(120).state.RunningJobs())
	if string(before) != string(after) {
		t.Errorf("%s\nbecame\n%s", before, after)
	}
}
