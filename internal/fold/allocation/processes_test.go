package allocation

import (
	"testing"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

func TestJobWithoutHook(t *testing.T) {
	for _, kind := range []string{model.KindSlurmJob, model.KindPBSJob, model.KindLSFJob, model.KindSGEJob, model.KindCondorJob, model.KindNomadTask} {
		t.Run(kind, func(t *testing.T) {
			h := newHost(t, 2)
			h.cgroups["7"] = 1
			h.run(1, 1, jobOwner(kind, "7"), 104, 50)
			h.run(2, 0, observed.Owner{Kind: model.KindUnit, Workload: "a.service"}, 104, 50)
			h.cycle(110).shows("7 GPU-1 process 1 0s").bills("", 6, 0)
			h.exit(1)
			h.cycle(120).cycle(130)
			_, idle := h.totals("")
			h.cycle(140).bills("", 36, idle+10)
			delete(h.cgroups, "7")
			h.cycle(150).shows().bills("", 41, idle+15)
			if len(h.state.Jobs) > 0 {
				t.Errorf("the job is still known: %+v", h.state.Jobs)
			}
		})
	}
}

func TestJobWhoseCgroupIsNotMounted(t *testing.T) {
	h := newHost(t, 1)
	h.run(1, 0, slurmJob("7"), 100, 50)
	h.cycle(110).cycle(120).shows("7 GPU-0 process 1 0s")
	h.exit(1)
	if allocated, _ := h.cycle(130).shows().totals(""); allocated != 25 {
		t.Errorf("billed %v s, want 25", allocated)
	}
}

func TestRequeuedWithoutHook(t *testing.T) {
	h := newHost(t, 2)
	h.cgroups["7"] = 1
	h.run(1, 0, slurmJob("7"), 100, 50)
	h.cycle(110)
	h.exit(1)
	h.cgroups["7"] = 2
	h.run(2, 1, slurmJob("7"), 118, 50)
	h.cycle(120).shows("7 GPU-1 process 1 0s").cycle(130).shows("7 GPU-1 process 1 0s")
}

func TestJobsWithoutHooksDivideAGPU(t *testing.T) {
	h := newHost(t, 1)
	h.run(1, 0, slurmJob("7"), 100, 50)
	h.run(2, 0, slurmJob("8"), 100, 50)
	h.cycle(110).shows("7 GPU-0 process 0.5 0s", "8 GPU-0 process 0.5 0s").bills("", 10, 0)
}

func TestLingeringCgroupGivesWayToAHook(t *testing.T) {
	h := newHost(t, 1)
	h.cgroups["7"] = 1
	h.run(1, 0, slurmJob("7"), 100, 50)
	h.cycle(110)
	h.exit(1)
	h.start(115, "8", 0)
	h.cycle(120).shows("8 GPU-0 hook 1 5s")
}

func TestJobKnownByItsSLUID(t *testing.T) {
	const sluid = "s7F1MAPDBCFG00"
	h := newHost(t, 2)
	note := prolog(100, "7", 0)
	note.SLUID = sluid
	h.note(note)
	h.run(1, 0, slurmJob(sluid), 101, 50)
	h.cycle(110).shows("7 GPU-0 hook 1 0s")
}

func TestNothingIsAssumedOfALongGap(t *testing.T) {
	h := newHost(t, 2)
	h.start(100, "7", 0)
	h.cycle(110)
	h.run(1, 1, slurmJob("8"), 200, 50)
	h.cycle(3700).bills("a7", 3600, 10).bills("", 0, 0)
	h.cycle(3710).shows("7 GPU-0 hook 1 10s", "8 GPU-1 process 1 0s")
}

func TestJobIDUsedAgainByAnotherUser(t *testing.T) {
	// replace ends the process of user1, and starts one of user2 under the same job id.
	replace := func(h *host) {
		h.exit(1)
		h.run(2, 0, slurmJob("7"), 116, 50)
		identity := h.visible[2]
		identity.UID = "1002"
		identity.User = "user2"
		h.visible[2] = identity
	}
	for name, c := range map[string]struct {
		first, second func(*host)
	}{
		"with hooks": {
			first: func(h *host) { h.start(100, "7", 0) },
			second: func(h *host) {
				h.end(115, "7")
				note := prolog(116, "7", 0)
				note.User = "user2"
				h.note(note)
			},
		},
		"with a new cgroup": {
			first:  func(h *host) { h.cgroups["7"] = 1 },
			second: func(h *host) { h.cgroups["7"] = 2 },
		},
		"where cgroups cannot be seen": {first: func(*host) {}, second: func(*host) {}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 1)
			c.first(h)
			h.run(1, 0, slurmJob("7"), 100, 50)
			h.cycle(110)
			c.second(h)
			replace(h)
			h.cycle(120).cycle(130)
			got := map[string]float64{}
			for _, tenant := range h.view.Tenants {
				got[tenant.User] += tenant.Allocated.Seconds()
			}
			if got["user1"] != 15 || got["user2"] != 14 || len(h.view.Current) != 1 {
				t.Errorf("seconds by user: %v, want 15 and 14; current: %+v", got, h.view.Current)
			}
		})
	}
}
