package kubelet

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/observed"
)

const (
	gpuUUID     = "GPU-92fbf3b0-28f0-1add-7cd7-255fbdbd6e53"
	migUUID     = "MIG-92fbf3b0-28f0-1add-7cd7-255fbdbd6e53"
	checkpoints = "../../../testdata/kubelet-checkpoints/"
)

type name = observed.DeviceName

func TestPluginIDs(t *testing.T) {
	for id, want := range map[string]name{
		gpuUUID:                       {UUID: gpuUUID},
		gpuUUID + "::12":              {UUID: gpuUUID, Shared: true},
		migUUID:                       {UUID: migUUID},
		migUUID + "::0":               {UUID: migUUID, Shared: true},
		"cnvrg-meta-7-103-" + gpuUUID: {UUID: gpuUUID, Shared: true},
		"nvidia3":                     {Minor: "3"},
		"nvidia3/vgpu1":               {Minor: "3", Shared: true},
		"nvidia3/gi2":                 {Minor: "3", Instance: "2"},
		"nvidia3/gi2/vgpu1":           {Minor: "3", Instance: "2", Shared: true},
		gpuUUID + "-4":                {}, // HAMi and Volcano
		gpuUUID + "-_-4":              {}, // Aliyun
		gpuUUID + "::x":               {},
	} {
		if got, isGPU := parsePluginID("example.com/any", id); got != want || !isGPU {
			t.Errorf("%q: got %+v %v, want %+v", id, got, isGPU, want)
		}
	}
	for _, id := range []string{"nvidiactl", "nvidia3/gi", "0000:3b:00.0", "0", ""} {
		if got, isGPU := parsePluginID("nvidia.com/hostdev", id); isGPU {
			t.Errorf("%q is taken for the GPU %+v", id, got)
		}
		if got, isGPU := parsePluginID("nvidia.com/gpu", id); !isGPU || got.Trusted() {
			t.Errorf("%q of a GPU resource: got %+v %v", id, got, isGPU)
		}
	}
}

func TestClaimIDs(t *testing.T) {
	for id, want := range map[string]name{
		"gpu-3":                    {Minor: "3"},
		"gpu-3-mig-1g18gb-19-2":    {Minor: "3", ProfileID: "19", Start: "2"},
		"gpu-3-mig-1g18gb-me-20-6": {Minor: "3", ProfileID: "20", Start: "6"},
		"gpu-3-mig-9-4-4":          {Minor: "3", ProfileID: "9", Start: "4"},
		"gpu-3-mig-1g18gb-19":      {},
		"gpu-3-other-1-2-3":        {},
		"gpu-vfio-3":               {},
		"gpu":                      {},
	} {
		if got, _ := parseClaimID(draDriver, id); got != want {
			t.Errorf("%q: got %+v, want %+v", id, got, want)
		}
	}
}

func TestCheckpointsCountDistinctIDs(t *testing.T) {
	// The ids are shortened: a pod's UID to 1 character, and a GPU's UUID to 6.
	type grant struct {
		Pod, Container, GPU     string
		IDs, Reused, Registered int
	}
	for file, want := range map[string][]grant{
		"metagpu-stale-init": {
			{Pod: "a", Container: "server", GPU: "GPU-92", IDs: 4, Registered: 11},
			{Pod: "a", Container: "warmup", GPU: "GPU-92", IDs: 2, Reused: 2, Registered: 11},
			{Pod: "b", Container: "trainer", GPU: "GPU-92", IDs: 2, Registered: 11},
			{Pod: "b", Container: "trainer", GPU: "GPU-5c", IDs: 11, Registered: 11},
			{Pod: "d", Container: "finished", GPU: "GPU-92", IDs: 3, Registered: 11},
		},
		"time-slicing": {
			{Pod: "a", Container: "server", GPU: "GPU-92", IDs: 1, Registered: 4},
			{Pod: "b", Container: "worker", GPU: "GPU-5c", IDs: 1, Registered: 4},
			{Pod: "b", Container: "worker", GPU: "GPU-92", IDs: 2, Registered: 4},
		},
		"old-array": {
			{Pod: "a", Container: "trainer", GPU: "GPU-5c", IDs: 1, Registered: 1},
			{Pod: "a", Container: "trainer", GPU: "GPU-92", IDs: 1, Registered: 1},
			{Pod: "b", Container: "notebook", GPU: "GPU-e8", IDs: 1, Registered: 1},
		},
		"numa-map": {
			{Pod: "a", Container: "trainer", GPU: "GPU-92", IDs: 1, Registered: 1},
			{Pod: "a", Container: "trainer", GPU: "GPU-e8", IDs: 1, Registered: 1},
			{Pod: "b", Container: "notebook", GPU: "GPU-17", IDs: 1},
		},
	} {
		table, err := loadCheckpoint(checkpoints + file + ".json")
		var got []grant
		for _, g := range table.Grants {
			d := table.Devices[g.Device]
			got = append(got, grant{Pod: g.UID[:1], Container: g.Container, GPU: d.UUID[:6], IDs: g.IDs, Reused: g.Reused, Registered: d.Registered})
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v; -want +got:\n%s", file, err, diff)
		}
	}
}

func TestTooManyGrantsAreRefused(t *testing.T) {
	entries := strings.Repeat(`{"PodUID":"a","DeviceIDs":["nvidia0"]},`, maxRows+1)
	if _, err := parseCheckpoint([]byte(`{"Data":{"PodDeviceEntries":[` + entries + `{}]}}`)); !strings.Contains(fmt.Sprint(err), "limit of 16384") {
		t.Errorf("got %v", err)
	}
}

func checkTable(t *testing.T, table observed.GrantTable, inputSize int) {
	uuid := regexp.MustCompile(`^((GPU|MIG)-[0-9a-f-]{36})?$`)
	number := regexp.MustCompile(`^[0-9]*$`)
	for _, d := range table.Devices {
		if !uuid.MatchString(d.UUID) || !number.MatchString(d.Minor+d.Instance+d.ProfileID+d.Start) || d.Registered > inputSize {
			t.Errorf("malformed %+v", d)
		}
	}
	for _, g := range table.Grants {
		if !table.Has(&g) || g.IDs < 1 || g.IDs > inputSize || g.Reused > g.IDs {
			t.Errorf("malformed %+v", g)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	paths, _ := filepath.Glob(checkpoints + "*.json")
	if len(paths) == 0 {
		f.Fatal("no checkpoints")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Add([]byte(`{"Data":{"PodDeviceEntries":[{"DeviceIDs":null},{"PodUID":"a","DeviceIDs":["nvidia0/gi1/vgpu2"]}],"RegisteredDevices":null}}`))
	// The file holds tokens, so an error may quote none of it.
	message := regexp.MustCompile(`^(JSON is cut short or broken at byte [0-9]+|JSON has an unexpected layout|not a device checkpoint: it has no Data)$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := parseCheckpoint(data)
		if err != nil && !message.MatchString(err.Error()) {
			t.Errorf("the error may quote the file: %v", err)
		}
		checkTable(t, table, len(data))
	})
}
