package shares

import (
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func checkpoint(devices ...observed.PluginDevice) *observed.Kubelet {
	return &observed.Kubelet{Checkpoint: observed.GrantTable{Stamp: "read", Devices: devices}}
}

func TestRememberedSharesExpireAndYieldToTheFlag(t *testing.T) {
	gpu := backend.Identity{UUID: "GPU-a", Minor: "0"}
	shared := observed.PluginDevice{DeviceName: observed.DeviceName{UUID: "GPU-a", Shared: true}, Registered: 4}
	whole := observed.PluginDevice{DeviceName: observed.DeviceName{Resource: "nvidia.com/gpu", UUID: "GPU-a"}, Registered: 1}
	stale := checkpoint(shared)
	stale.Checkpoint.Stamp = ""

	var table Table
	for _, step := range []struct {
		what            string
		minute          int
		read            *observed.Kubelet
		plain, withFlag int
	}{
		{"kubelet says", 1, checkpoint(shared), 4, 4},
		{"it restarts", 30, checkpoint(), 4, 9},
		{"it is back", 39, checkpoint(shared), 4, 4},
		{"its file breaks", 40, stale, 4, 9},
		{"its file goes", 49, &observed.Kubelet{}, 4, 9},
		{"and stays away", 50, &observed.Kubelet{}, 0, 9},
		{"it is back again", 51, checkpoint(shared), 4, 4},
		{"sharing ends", 52, checkpoint(whole), 0, 9},
	} {
		table = Fold(table, step.read, time.Duration(step.minute)*time.Minute)
		if plain, withFlag := table.Count(gpu, 0), table.Count(gpu, 9); plain != step.plain || withFlag != step.withFlag {
			t.Errorf("%s: %d shares, and %d with the flag", step.what, plain, withFlag)
		}
	}
}

func TestSharesOfMIGInstancesAddUpOnlyOnGKE(t *testing.T) {
	device := func(name observed.DeviceName) observed.PluginDevice {
		name.Shared = true
		return observed.PluginDevice{DeviceName: name, Registered: 3}
	}
	k := checkpoint(device(observed.DeviceName{Minor: "0", Instance: "1"}), device(observed.DeviceName{Minor: "0", Instance: "2"}),
		device(observed.DeviceName{UUID: "MIG-b"}))
	k.Checkpoint.Grants = []observed.Grant{{UID: "p", Container: "c", IDs: 2}, {UID: "p", Container: "c", Device: 1, IDs: 1}, {Device: 7}}
	table := Fold(Table{}, k, time.Minute)
	gpu := backend.Identity{UUID: "GPU-a", Minor: "0"}
	if granted, known := table.Granted(gpu, "p", "c"); granted != 3 || !known || table.Count(gpu, 0) != 6 || len(table.PerGPU) != 1 {
		t.Errorf("granted %d %v in %+v", granted, known, table)
	}
}
