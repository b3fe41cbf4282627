package allocation

import (
	"strings"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

func files(minors ...string) (list []observed.GresFile) {
	for _, minor := range minors {
		list = append(list, observed.GresFile{Minor: minor})
	}
	return list
}

// The host has GPU 2 first on the bus, then GPU 0, then GPU 1 with the instances 13 and 2.
func TestResolve(t *testing.T) {
	type (
		note = observed.JobNote
		gres = observed.Gres
	)
	for name, c := range map[string]struct {
		note    note
		want    string
		problem string
	}{
		"PCI order":            {note{Indexes: []int{0}}, "GPU-2 hook 1", ""},
		"instances by id":      {note{Indexes: []int{2}}, "GPU-1/2 hook 0.429", ""},
		"the last instance":    {note{Indexes: []int{3}}, "GPU-1/13 hook 0.143", ""},
		"gres.conf":            {note{Indexes: []int{0}, Gres: gres{Files: files("0", "2")}}, "GPU-0 hook 1", ""},
		"an instance's files":  {note{Indexes: []int{0}, Gres: gres{Files: []observed.GresFile{{Minor: "1", Instance: "13"}}}}, "GPU-1/13 hook 0.143", ""},
		"a UUID beats index":   {note{Indexes: []int{0}, UUIDs: []string{"MIG-1-2"}}, "GPU-1/2 hook 0.429", ""},
		"unless it is unknown": {note{Indexes: []int{1}, UUIDs: []string{"MIG-9"}}, "GPU-0 hook 1", ""},
		"even shards":          {note{Indexes: []int{0}, Shards: 2, Gres: gres{Files: files("0", "2"), Shards: 16}}, "GPU-0 hook 0.25", ""},
		"shards by file":       {note{Indexes: []int{1}, Shards: 1, Gres: gres{ShardFiles: []observed.GresFile{{Minor: "0", Shards: 10}}}}, "GPU-0 hook 0.1", ""},
		"shards of how many":   {note{Indexes: []int{1}, Shards: 1}, "GPU-0 hook 1", "number of shards"},
		"MPS":                  {note{Indexes: []int{1}, MPSPercent: 30}, "GPU-0 hook 0.3", ""},
		"an index too high":    {note{Indexes: []int{1, 4}}, "GPU-0 hook 1", "GPU 4 is not"},
		"a file too many":      {note{Indexes: []int{0, 1}, Gres: gres{Files: files("5", "0")}}, "GPU-0 hook 1", "GPU 0 is not"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 3)
			h.snapshot.Devices[2].PCIBusID = "00000000:01:00.0"
			h.partition(1, [2]int{13, 1}, [2]int{2, 3})
			c.note.At = at(100)
			c.note.Job = "7"
			h.note(c.note)
			h.cycle(110).shows("7 " + c.want + " 10s").warns(c.problem)
		})
	}
}

func TestIndexWaitsForEveryGPU(t *testing.T) {
	h := newHost(t, 2)
	h.partition(0, [2]int{1, 3}, [2]int{2, 3})
	instances := h.snapshot.Devices[0].Instances
	h.snapshot.Devices[0].Instances = nil
	h.snapshot.Devices[0].InstanceStatus = backend.Failed
	h.start(100, "7", 1)
	h.cycle(110).shows().warns("until the driver answers")
	h.snapshot.Devices[0].Instances = instances
	h.snapshot.Devices[0].InstanceStatus = backend.OK
	h.cycle(120).shows("7 GPU-0/2 hook 0.429 10s").warns("")
}

func TestGPUThatNeverSaidItsName(t *testing.T) {
	h := newHost(t, 4)
	h.snapshot.Devices[1] = backend.Device{Fault: backend.Faultf(backend.Unknown, "999")}
	byUUID := prolog(100, "8", 2)
	byFile := prolog(100, "9", 3)
	byUUID.UUIDs = []string{"GPU-2"}
	byFile.Gres.Files = files("0", "1", "2", "3")
	h.start(100, "7", 0)
	h.note(byUUID)
	h.note(byFile)
	want := []string{"7 GPU-0 hook 1 10s", "8 GPU-2 hook 1 10s", "9 GPU-3 hook 1 10s"}
	h.cycle(110).shows(want...).warns("")
	h.start(110, "10", 1)
	h.cycle(110).shows(want...).warns("until the driver answers")
}

func TestShardsShareAGPU(t *testing.T) {
	h := newHost(t, 1)
	shard := func(seconds float64, job string, shards int) {
		note := prolog(seconds, job, 0)
		note.Shards = shards
		note.MayShare = shards == 0
		note.Gres.Shards = 4
		h.note(note)
	}
	shard(100, "7", 1)
	shard(102, "8", 2)
	h.run(1, 0, slurmJob("8"), 103, 50)
	h.cycle(110).shows("7 GPU-0 hook 0.25 10s", "8 GPU-0 hook 0.5 0s").bills("a7", 2.5, 2.5).bills("a8", 4, 0)

	h.exit(1)
	h.start(110, "9", 0)
	h.cycle(120).shows("9 GPU-0 hook 1 10s")
	h.end(120, "9")
	shard(120, "10", 0)
	shard(120, "11", 0)
	h.cycle(130).shows("10 GPU-0 hook 0.5 10s", "11 GPU-0 hook 0.5 10s")
}

func TestMIGProcessIsNotCalledIdle(t *testing.T) {
	h := newHost(t, 1)
	h.partition(0, [2]int{1, 3}, [2]int{2, 1})
	h.start(100, "7", 0)
	h.start(100, "8", 1)
	h.run(1, 0, slurmJob("7"), 101, 0, 1)
	h.cycle(114).shows("7 GPU-0/1 hook 0.429 ?", "8 GPU-0/2 hook 0.143 14s").bills("a7", 6, 0).bills("a8", 2, 2).warns("")
}

// The bus has the minors 3, 0, 2, 1. Minor 0 is a T400, minor 1 an A10, and the others are A100s.
func TestNumberDetectedGPUs(t *testing.T) {
	type (
		gres   = observed.Gres
		counts = []observed.GresCount
	)
	loseMinor2 := func(h *host) { h.snapshot.Devices[2] = backend.Device{Fault: backend.Faultf(backend.Unknown, "999")} }
	for name, c := range map[string]struct {
		gres   gres
		change func(*host)
		// want lists the minors by index, with ? for one that is unsure.
		want, doubt string
	}{
		"nvml":               {want: "3 0 2 1"},
		"nvidia":             {gres: gres{ByMinor: true}, want: "0 1 2 3"},
		"files":              {gres: gres{Files: files("0", "3")}, want: "3 0"},
		"fewer, of any type": {gres: gres{Counts: counts{{Count: 3}}}, want: "0 2 1"},
		"one type":           {gres: gres{Counts: counts{{Type: "a100", Count: 2}}}, want: "3 2"},
		"a type in another":  {gres: gres{Counts: counts{{Type: "a10", Count: 1}, {Type: "nvidia_a100", Count: 2}}}, want: "3 2 1"},
		"a file and a count": {gres: gres{Files: files("3"), Counts: counts{{Count: 1}}}, want: "3 0"},
		"too many":           {gres: gres{Counts: counts{{Count: 5}}}, want: "? ? ? ?", doubt: "fewer GPUs"},
		"an unknown type":    {gres: gres{Counts: counts{{Type: "h100", Count: 1}}}, want: "? ? ? ?", doubt: "other types"},

		"a GPU without a name":   {gres: gres{Counts: counts{{Count: 4}}}, change: loseMinor2, want: "3 0 ?"},
		"which may be left out":  {gres: gres{Counts: counts{{Count: 3}}}, change: loseMinor2, want: "? ? ?"},
		"whose minor is unknown": {gres: gres{ByMinor: true}, change: loseMinor2, want: "? ? ?"},
		"MIG":                    {change: func(h *host) { h.partition(2, [2]int{1, 3}, [2]int{2, 3}) }, want: "? ? ? ? ?", doubt: "MIG"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, 4)
			for i, card := range [][2]string{{"3", "NVIDIA A100-PCIE-40GB"}, {"0", "NVIDIA T400"}, {"2", "NVIDIA A100-PCIE-40GB"}, {"1", "NVIDIA A10"}} {
				h.snapshot.Devices[i].Minor = card[0]
				h.snapshot.Devices[i].Name = card[1]
			}
			if c.change != nil {
				c.change(h)
			}
			c.gres.AutoDetect = true
			numbering := NumberGPUs(c.gres, &h.snapshot, roster.Devices(h.snapshot.Devices))
			var minors []string
			for _, gpu := range numbering.GPUs {
				if gpu.Unsure {
					minors = append(minors, "?")
				} else {
					minors = append(minors, gpu.Device.Card.Minor)
				}
			}
			doubt := numbering.Doubt.Text
			if strings.Join(minors, " ") != c.want || (doubt == "") != (c.doubt == "") || !strings.Contains(doubt, c.doubt) {
				t.Errorf("got %v, %q; want %s, %q", minors, doubt, c.want, c.doubt)
			}
		})
	}
}

func TestDetectedMIGInstanceIsFoundByItsUUIDAlone(t *testing.T) {
	h := newHost(t, 2)
	h.partition(1, [2]int{1, 3}, [2]int{2, 3})
	detected := observed.Gres{AutoDetect: true, Counts: []observed.GresCount{{Type: "3g.20gb", Count: 2}, {Type: "a100", Count: 1}}}
	instance := prolog(100, "7", 2)
	instance.Gres = detected
	instance.UUIDs = []string{"MIG-1-2"}
	h.note(instance)
	h.cycle(110).shows("7 GPU-1/2 hook 0.429 10s").warns("")

	whole := prolog(110, "8", 0)
	whole.Gres = detected
	h.note(whole)
	h.cycle(120).shows("7 GPU-1/2 hook 0.429 20s").warns("depends on Slurm's version")
	h.run(1, 0, slurmJob("8"), 122, 50)
	h.cycle(130).shows("7 GPU-1/2 hook 0.429 30s", "8 GPU-0 process 1 0s").bills("a8", 8, 0)
}
