package allocation

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

func TestHookedJobIsExact(t *testing.T) {
	h := newHost(t, 2)
	h.start(101, "7", 0, 1)
	h.cycle(101.5).shows("7 GPU-0 hook 1 500ms", "7 GPU-1 hook 1 500ms")
	h.run(1, 1, slurmJob("7"), 102, 90)
	h.cycle(110).shows("7 GPU-0 hook 1 9s", "7 GPU-1 hook 1 0s").warns("")
	h.exit(1)
	h.end(113, "7")
	h.cycle(113.5).shows()
	if allocated, idle := h.totals("a7"); allocated != 24 || idle < 12.5 || idle > 15.5 {
		t.Errorf("billed %v s, %v idle; want 24, with all of one GPU's idle and none of the other's work", allocated, idle)
	}
	h.cycle(120)
	if len(h.state.Jobs) != 0 || len(h.open) != 0 {
		t.Errorf("the job is still known: %+v, %v", h.state.Jobs, h.open)
	}
}

func TestJobBetweenTwoCycles(t *testing.T) {
	h := newHost(t, 1)
	h.start(102, "7", 0)
	h.end(108, "7")
	notes := h.notes
	h.cycle(110).shows().bills("a7", 6, 0)

	h.notes = notes // a kill came before they were removed
	h.cycle(120).shows().bills("a7", 6, 0)
}

func TestUnseenWorkIsNotIdle(t *testing.T) {
	for name, change := range map[string]func(*backend.Device){
		"a sample without a process": func(card *backend.Device) { card.Samples = []backend.Sample{{PID: 5, SM: 80}} },
		"no samples":                 func(card *backend.Device) { card.SampleStatus = backend.Unsupported },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 1)
			h.start(100, "7", 0)
			h.cycle(110)
			change(&h.snapshot.Devices[0])
			h.end(116, "7")
			h.cycle(116).bills("a7", 16, 10)
		})
	}
	t.Run("only its hooks took readings", func(t *testing.T) {
		h := newHost(t, 1)
		h.start(100, "7", 0)
		h.cycle(100.1)
		h.end(106, "7")
		h.cycle(106.1).bills("a7", 6, 0.1)
	})
}

func TestNotesWaitForTheDriver(t *testing.T) {
	h := newHost(t, 1)
	h.snapshot.Fault = backend.Faultf(backend.Timeout, "hung")
	h.start(102, "7", 0)
	h.cycle(110)
	h.end(115, "7")
	h.start(116, "8", 0)
	h.cycle(120).shows()
	h.snapshot.Fault = nil
	h.cycle(130).shows("8 GPU-0 hook 1 10s").bills("a7", 13, 0).bills("a8", 14, 10)
}

func TestDeadGPUStaysHeld(t *testing.T) {
	h := newHost(t, 1)
	h.start(100, "7", 0)
	h.cycle(110)
	card := &h.snapshot.Devices[0]
	card.Fault = backend.Faultf(backend.Timeout, "hung")
	h.cycle(120).shows("7 GPU-0 hook 1 ?").bills("a7", 20, 10)
	card.Fault = nil
	h.cycle(130).shows("7 GPU-0 hook 1 10s").bills("a7", 30, 20)
}

func TestMissingEpilog(t *testing.T) {
	begin := func(t *testing.T) *host {
		h := newHost(t, 2)
		h.start(100, "7", 0, 1)
		h.cgroups["7"] = 1
		return h.cycle(110)
	}
	t.Run("its cgroup goes", func(t *testing.T) {
		h := begin(t)
		delete(h.cgroups, "7")
		h.cycle(120).shows().cycle(130).bills("a7", 30, 30)
		h.start(135, "8", 0)
		h.cycle(140).bills("a7", 30, 30)
		h.end(145, "7")
		h.cycle(150).bills("a7", 30, 30)
	})
	t.Run("the epilog comes just after", func(t *testing.T) {
		h := begin(t)
		delete(h.cgroups, "7")
		h.cycle(120)
		h.end(121, "7")
		h.cycle(121).shows().bills("a7", 42, 42)
	})
	t.Run("its next step brings the cgroup back", func(t *testing.T) {
		h := begin(t)
		delete(h.cgroups, "7")
		h.cycle(120)
		h.cgroups["7"] = 2
		h.cycle(130).shows("7 GPU-0 hook 1 30s", "7 GPU-1 hook 1 30s").bills("a7", 60, 60)
	})
	t.Run("its cgroup cannot be read", func(t *testing.T) {
		h := begin(t)
		h.hidden["7"] = true
		h.cycle(120).shows("7 GPU-0 hook 1 20s", "7 GPU-1 hook 1 20s")
	})
	t.Run("another job gets one of its GPUs", func(t *testing.T) {
		h := begin(t)
		h.start(112, "8", 1)
		h.cycle(120).shows("8 GPU-1 hook 1 8s").bills("a7", 24, 24)
	})
	t.Run("which Slurm names by UUID", func(t *testing.T) {
		h := begin(t)
		note := prolog(112, "8")
		note.UUIDs = []string{"GPU-1"}
		h.note(note)
		h.cycle(120).shows("8 GPU-1 hook 1 8s").bills("a7", 24, 24)
	})
	t.Run("in the cycle in which its cgroup goes", func(t *testing.T) {
		h := begin(t)
		delete(h.cgroups, "7")
		h.start(118, "8", 1)
		h.cycle(120).shows("8 GPU-1 hook 1 2s").bills("a7", 30, 30)
	})
	t.Run("but its cgroup has processes", func(t *testing.T) {
		h := begin(t)
		h.v2 = true
		h.start(112, "8", 1)
		h.cycle(120).shows("7 GPU-0 hook 1 20s", "7 GPU-1 hook 1 20s", "8 GPU-1 hook 1 8s")
	})
	t.Run("but the note names a GPU that is not there", func(t *testing.T) {
		h := begin(t)
		h.start(112, "8", 1, 2)
		h.cycle(120).shows("7 GPU-0 hook 1 20s", "7 GPU-1 hook 1 20s", "8 GPU-1 hook 1 8s").warns("GPU 2")
	})
	t.Run("its cgroup is never seen", func(t *testing.T) {
		h := newHost(t, 1)
		h.start(100, "7", 0)
		h.cycle(400).shows("7 GPU-0 hook 1 5m0s") // nor is any other of Slurm's
		h.end(400, "7")
		h.v2 = true
		h.start(400, "8", 0)
		h.cycle(580).shows("8 GPU-0 hook 1 3m0s").cycle(590).shows().cycle(900).bills("a8", 185, 185)
		h.end(905, "8")
		h.cycle(910).bills("a8", 505, 505)
	})
	t.Run("but it still runs there", func(t *testing.T) {
		h := begin(t)
		h.run(1, 1, slurmJob("7"), 111, 50)
		h.start(112, "8", 1)
		h.cycle(120).shows("7 GPU-0 hook 1 20s", "7 GPU-1 hook 1 0s", "8 GPU-1 hook 1 8s")
	})
	t.Run("it is requeued", func(t *testing.T) {
		h := begin(t)
		h.start(112, "7", 1)
		h.cycle(120).shows("7 GPU-1 hook 1 8s").bills("a7", 32, 32)
	})
}

func TestProcessOutlivesItsJob(t *testing.T) {
	h := newHost(t, 1)
	h.start(100, "7", 0)
	h.run(1, 0, slurmJob("7"), 101, 50)
	h.cycle(110)
	h.end(112, "7")
	h.cycle(112).shows().cycle(120).shows().bills("a7", 12, 0).bills("", 0, 0)
}

func TestProcessesOverruleTheHook(t *testing.T) {
	t.Run("in a wrong order", func(t *testing.T) {
		h := newHost(t, 2)
		h.start(100, "7", 0)
		h.run(1, 1, slurmJob("7"), 101, 50)
		h.cycle(110).shows("7 GPU-1 process 1 0s").warns("/dev/nvidia1").bills("a7", 10, 0)
		h.start(110, "8", 1)
		h.cycle(115)
		h.run(2, 0, slurmJob("8"), 116, 50)
		h.cycle(120).shows("7 GPU-1 process 1 0s", "8 GPU-0 process 1 0s").bills("a7", 20, 0).bills("a8", 10, 5)
	})
	t.Run("beyond their own GPU", func(t *testing.T) {
		h := newHost(t, 2)
		h.start(100, "7", 0)
		h.run(1, 1, slurmJob("7"), 104, 50)
		h.run(2, 0, slurmJob("7"), 104, 50)
		h.cycle(110).shows("7 GPU-0 hook 1 0s", "7 GPU-1 process 1 0s").warns("/dev/nvidia1").bills("a7", 16, 0)
	})
	t.Run("where gres.conf is broken", func(t *testing.T) {
		h := newHost(t, 2)
		h.start(100, "7", 0)
		broken := prolog(100, "8", 0)
		broken.Gres.Broken = true
		broken.MayShare = true
		broken.Problem = "gres.conf line 2"
		h.note(broken)
		h.cycle(110).shows("7 GPU-0 hook 1 10s").warns("line 2")
		h.run(1, 1, slurmJob("8"), 112, 50)
		h.cycle(120).shows("7 GPU-0 hook 1 20s", "8 GPU-1 process 1 0s").bills("a8", 8, 0)
		h.end(120, "8")
		h.exit(1)
		h.cycle(121).warns("line 2").cycle(721).warns("")
	})
	t.Run("before the note", func(t *testing.T) {
		h := newHost(t, 2)
		h.run(1, 0, slurmJob("7"), 104, 50)
		h.cycle(110)
		h.start(103, "7", 0)
		h.cycle(120).shows("7 GPU-0 hook 1 0s").bills("", 6, 0).bills("a7", 10, 0)
	})
}

func TestWorkBesideTheJob(t *testing.T) {
	for name, c := range map[string]struct {
		owner observed.Owner
		user  string
		want  string
	}{
		"its user, logged in": {observed.Owner{Kind: model.KindUser, Workload: "user1"}, "user1", "0s"},
		"another user":        {observed.Owner{Kind: model.KindUser, Workload: "user1"}, "user2", "10s"},
		"an unknown process":  {observed.Owner{}, "user1", "?"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 1)
			note := prolog(100, "7", 0)
			note.User = c.user
			h.note(note)
			h.run(1, 0, c.owner, 101, 50)
			h.cycle(110).shows("7 GPU-0 hook 1 " + c.want)
		})
	}
}

// However the cycles fall, and whichever notes come twice, every job is billed its own time.
func TestRandomJobsAreExact(t *testing.T) {
	seed := rand.Uint64()
	random := rand.New(rand.NewPCG(seed, 0))
	h := newHost(t, 4)
	want := map[string]float64{}
	var holder [4]int
	var since [4]float64
	for now, next := 100.0, 1; now < 1500; now += float64(random.IntN(12)) / 4 {
		n := random.IntN(4)
		job := strconv.Itoa(holder[n])
		switch action := random.IntN(8); {
		case action == 0:
			again := h.notes
			h.cycle(now)
			if random.IntN(2) == 0 {
				h.notes = again
			}
		case holder[n] == 0:
			holder[n] = next
			since[n] = now
			next++
			h.start(now, strconv.Itoa(holder[n]), n)
		case action == 1:
			h.exit(holder[n])
			h.run(holder[n], n, slurmJob(job), since[n], float64(random.IntN(2)*50))
			h.cgroups[job] = uint64(holder[n])
		case action == 2:
			h.exit(holder[n])
			delete(h.cgroups, job)
		case action == 3:
			h.exit(holder[n])
			h.end(now, job)
			want["a"+job] = now - since[n]
			holder[n] = 0
		}
	}
	h.cycle(1500).bills("", 0, 0).warns("")
	for account, seconds := range want {
		if got, _ := h.totals(account); math.Abs(got-seconds) > 1e-6 {
			t.Fatalf("seed %d: %s is billed %v s, want %v", seed, account, got, seconds)
		}
	}
}
