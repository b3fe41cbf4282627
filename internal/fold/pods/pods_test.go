package pods

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

type (
	name  = observed.DeviceName
	grant = observed.Grant
)

// gpus returns a whole GPU whose minor is not its index, and one of 8 slices with two instances.
func gpus() []backend.Device {
	return []backend.Device{
		{Identity: backend.Identity{UUID: "GPU-a", Index: 0, Minor: "1"}},
		{Identity: backend.Identity{UUID: "GPU-b", Index: 1, Minor: "0"}, Slices: 8, InstanceStatus: backend.OK, Instances: []backend.Instance{
			{ID: 2, Slices: 4, UUIDs: backend.MIGUUIDs{"MIG-c", "MIG-d"}, ProfileID: backend.Value(9), Start: backend.Value(4)},
			{ID: 9, Slices: 1, UUIDs: backend.MIGUUIDs{"MIG-e"}, ProfileID: backend.Value(19), Start: backend.Value(0)},
		}},
	}
}

func kubelet(device name, registered int, grants ...grant) *observed.Kubelet {
	devices := []observed.PluginDevice{{DeviceName: device, Registered: registered}}
	return &observed.Kubelet{Checkpoint: observed.GrantTable{Devices: devices, Grants: grants}}
}

func check(t *testing.T, what string, v View, want ...string) {
	t.Helper()
	var got []string
	for _, g := range v.Grants {
		got = append(got, fmt.Sprintf("%s/%s %s/%s %v", g.Pod, g.Container, g.Device.GPU, g.Device.Instance, g.Ratio))
	}
	for _, r := range v.Refusals {
		got = append(got, string(r.Reason))
	}
	if diff := cmp.Diff(want, got); diff != "" || !v.Complete {
		t.Errorf("%s: complete %v; -want +got:\n%s", what, v.Complete, diff)
	}
}

func TestEachKindOfID(t *testing.T) {
	for device, want := range map[name]string{
		{UUID: "GPU-a"}:                           "p/c GPU-a/ 1",
		{UUID: "GPU-a", Shared: true}:             "p/c GPU-a/ 0.25",
		{Minor: "1"}:                              "p/c GPU-a/ 1",
		{UUID: "MIG-e"}:                           "p/c GPU-b/9 0.125",
		{UUID: "MIG-e", Shared: true}:             "p/c GPU-b/9 0.03125",
		{UUID: "MIG-d"}:                           "p/c GPU-b/2 0.25",
		{Minor: "0", Instance: "2"}:               "p/c GPU-b/2 0.5",
		{Minor: "0", ProfileID: "19", Start: "0"}: "p/c GPU-b/9 0.125",
		{Minor: "0", ProfileID: "19", Start: "4"}: string(NoSuchDevice),
		{Minor: "1", Instance: "2"}:               string(NoSuchDevice),
		{UUID: "GPU-z"}:                           string(NoSuchDevice),
		{Resource: "nvidia.com/gpu"}:              string(Untrusted),
	} {
		_, v := Fold(State{}, kubelet(device, 4, grant{UID: "p", Container: "c", IDs: 1}), roster.Devices(gpus()))
		check(t, fmt.Sprint(device), v, want)
	}
}

func TestWhoHoldsHowMuch(t *testing.T) {
	shared := name{UUID: "GPU-a", Shared: true}
	claimed := name{Minor: "1"}
	for what, c := range map[string]struct {
		read *observed.Kubelet
		want []string
	}{
		"an init container hands its ids on": {
			kubelet(shared, 8, grant{UID: "p", Container: "main", IDs: 4}, grant{UID: "p", Container: "init", IDs: 2, Reused: 2}), []string{"p/main GPU-a/ 0.5"}},
		"containers add up": {
			kubelet(shared, 8, grant{UID: "p", Container: "main", IDs: 4}, grant{UID: "p", Container: "side", IDs: 2}), []string{"p/main GPU-a/ 0.75"}},
		"a pod that is gone holds nothing": {
			kubelet(claimed, 1, grant{UID: "p", IDs: 1, Gone: true}, grant{UID: "q", Pod: "named", IDs: 1}), []string{"named/ GPU-a/ 1"}},
		"pods share a claim": {
			kubelet(claimed, 0, grant{Namespace: "n", Pod: "p", IDs: 1}, grant{Namespace: "n", Pod: "q", IDs: 1}), []string{"p/ GPU-a/ 0.5", "q/ GPU-a/ 0.5"}},
		"the number of shares was never known": {kubelet(shared, 0, grant{UID: "p", IDs: 1}), []string{"p/ GPU-a/ 0"}},
		"untrusted ids are named unused":       {kubelet(name{}, 10), []string{string(Untrusted)}},
		"an unused id may name nothing":        {kubelet(name{UUID: "GPU-z"}, 1), nil},
		"a damaged state":                      {kubelet(claimed, 1, grant{UID: "p", IDs: 1, Device: 5}, grant{UID: "q", IDs: 1, Device: -1}), nil},
	} {
		_, v := Fold(State{}, c.read, roster.Devices(gpus()))
		check(t, what, v, c.want...)
	}
}

func TestGrantStandsWhileNobodyCanSayOtherwise(t *testing.T) {
	device := name{UUID: "MIG-e", Shared: true}
	holder := grant{UID: "p", IDs: 1}
	first, _ := Fold(State{}, kubelet(device, 2, holder), roster.Devices(gpus()))
	const stands = "p/ GPU-b/9 0.0625"
	for what, c := range map[string]struct {
		change func(*backend.Device)
		want   string
	}{
		"the GPU is down": {func(d *backend.Device) { *d = backend.Device{Identity: d.Identity, Fault: &backend.Fault{}} }, stands},
		"its instances fail": {func(d *backend.Device) {
			d.Instances = nil
			d.InstanceStatus = backend.Failed
		}, stands},
		"their UUIDs fail":       {func(d *backend.Device) { d.Instances[1].UUIDs = backend.MIGUUIDs{} }, stands},
		"their slices fail":      {func(d *backend.Device) { d.Slices = 0 }, stands},
		"the instance is gone":   {func(d *backend.Device) { d.Instances = d.Instances[:1] }, string(NoSuchDevice)},
		"another one has its id": {func(d *backend.Device) { d.Instances[1].UUIDs = backend.MIGUUIDs{"MIG-f"} }, string(NoSuchDevice)},
	} {
		cards := gpus()
		s := first
		c.change(&cards[1])
		for range 2 { // kubelet, too, has forgotten the device
			var v View
			s, v = Fold(s, kubelet(device, 0, holder), roster.Devices(cards))
			check(t, what, v, c.want)
		}
	}
}

func TestMinorNamesTheGPUThatIsUp(t *testing.T) {
	lost := backend.Device{Identity: backend.Identity{UUID: "GPU-lost", Minor: "1"}, Fault: &backend.Fault{}}
	for _, cards := range [][]backend.Device{{lost, gpus()[0]}, {gpus()[0], lost}} {
		_, v := Fold(State{}, kubelet(name{Minor: "1"}, 1, grant{UID: "p", IDs: 1}), roster.Devices(cards))
		check(t, cards[0].UUID+" first", v, "p/ GPU-a/ 1")
	}
}

func TestUnreadCgroupsEndNothing(t *testing.T) {
	k := kubelet(name{UUID: "GPU-a"}, 1, grant{UID: "p", IDs: 1})
	k.Cgroups = -1
	if _, v := Fold(State{}, k, roster.Devices(gpus())); v.Complete || len(v.Grants) > 0 {
		t.Errorf("got %+v", v)
	}
}
