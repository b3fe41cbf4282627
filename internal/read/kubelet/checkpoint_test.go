package kubelet

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestDeviceIDs(t *testing.T) {
	const uuid = "GPU-92fbf3b0-28f0-1add-7cd7-255fbdbd6e53"
	type result struct {
		gpu   string
		whole bool
	}
	for id, want := range map[string]result{
		uuid:                       {uuid, true},
		uuid + "::12":              {uuid, false},
		"cnvrg-meta-7-103-" + uuid: {uuid, false},
		"nvidia3":                  {"minor:3", true},
		"nvidia3/vgpu1":            {"minor:3", false},
		"nvidia3/gi2/vgpu1":        {"minor:3", false},
		"nvidia3/gi2":              {},
		uuid + "-4":                {}, // HAMi and Volcano
		uuid + "-_-4":              {}, // Aliyun
		"MIG" + uuid[3:]:           {},
		"nvidiactl":                {},
		"":                         {},
	} {
		if gpu, whole := parseID(id); (result{gpu, whole}) != want {
			t.Errorf("%q: got %q %v, want %v", id, gpu, whole, want)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	paths, _ := filepath.Glob("../../../testdata/kubelet-checkpoints/*.json")
	if len(paths) == 0 {
		f.Fatal("no checkpoints")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, "")
		f.Add(data[:len(data)/2], "nvidia.com/gpu")
	}
	f.Add([]byte(`{"Data":{"PodDeviceEntries":[{"DeviceIDs":null},{"ResourceName":"r","DeviceIDs":["nvidia0"]}],"RegisteredDevices":null}}`), "r")
	gpuName := regexp.MustCompile(`^(GPU-[0-9a-f-]{36}|minor:[0-9]+)$`)
	// The file holds tokens, so an error may quote none of it.
	message := regexp.MustCompile(`^(JSON is cut short or broken at byte [0-9]+|JSON has an unexpected layout|not a device checkpoint: it has no Data)$`)
	f.Fuzz(func(t *testing.T, data []byte, resource string) {
		table, err := parse(data, resource)
		if err != nil && !message.MatchString(err.Error()) {
			t.Errorf("the error may quote the file: %v", err)
		}
		for gpu, count := range table.PerGPU {
			if !gpuName.MatchString(gpu) || count < 0 || count > len(data) {
				t.Errorf("%d shares of %q", count, gpu)
			}
		}
		for key, count := range table.Grants {
			if count < 1 || count > len(data) {
				t.Errorf("%d shares granted to %q", count, key)
			}
		}
	})
}
