package kubelet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/workload"
)

// maxRows is the most devices that a table may have, and also the most grants.
const maxRows = 16384

// A holder is a container, with its ids of one resource.
type holder struct {
	observed.Grant
	resource string
	ids      []string
}

// An idParser returns the device that an id names. For a GPU whose id cannot be trusted, the name
// is empty. isGPU is false for other hardware.
type idParser func(resource, id string) (name observed.DeviceName, isGPU bool)

// makeTable counts the distinct ids by device. The same input in any order gives the same table.
func makeTable(registered map[string][]string, holders []holder, parse idParser) (observed.GrantTable, error) {
	b := tableBuilder{parse: parse, deviceIndex: map[observed.DeviceName]int{}, held: map[heldID]bool{}}
	for _, resource := range slices.Sorted(maps.Keys(registered)) {
		for _, id := range distinct(registered[resource]) {
			if device, ok := b.device(resource, id); ok {
				b.table.Devices[device].Registered++
			}
		}
	}
	slices.SortFunc(holders, compareHolders)
	for _, h := range holders {
		b.addHolder(h)
	}
	if b.tooLarge() {
		return observed.GrantTable{}, fmt.Errorf("more than the limit of %d devices or grants", maxRows)
	}
	return b.table, nil
}

func distinct(ids []string) []string {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// compareHolders sorts by pod. Within a pod, the container with the most ids comes first.
func compareHolders(a, b holder) int {
	return cmp.Or(
		strings.Compare(a.UID, b.UID),
		strings.Compare(a.Namespace, b.Namespace),
		strings.Compare(a.Pod, b.Pod),
		cmp.Compare(len(b.ids), len(a.ids)),
		strings.Compare(a.Container, b.Container),
		strings.Compare(a.resource, b.resource),
	)
}

type tableBuilder struct {
	table       observed.GrantTable
	parse       idParser
	deviceIndex map[observed.DeviceName]int
	held        map[heldID]bool
}

// A heldID is a device id that some container of a pod holds.
type heldID struct{ uid, namespace, pod, resource, id string }

func (b *tableBuilder) tooLarge() bool {
	return max(len(b.table.Devices), len(b.table.Grants)) > maxRows
}

// device returns the index of an id's device, which it adds if it is new. It reports false if the
// id is not a GPU's, or if the table is too large already.
func (b *tableBuilder) device(resource, id string) (int, bool) {
	name, isGPU := b.parse(resource, id)
	if !isGPU || b.tooLarge() {
		return 0, false
	}
	name.Resource = workload.Clean(resource)
	if _, known := b.deviceIndex[name]; !known {
		b.deviceIndex[name] = len(b.table.Devices)
		b.table.Devices = append(b.table.Devices, observed.PluginDevice{DeviceName: name})
	}
	return b.deviceIndex[name], true
}

// addHolder adds one grant for each device of which the container holds ids.
func (b *tableBuilder) addHolder(h holder) {
	grantIndex := map[int]int{} // by the device's index
	for _, id := range distinct(h.ids) {
		device, ok := b.device(h.resource, id)
		if !ok {
			continue
		}
		if _, known := grantIndex[device]; !known {
			grantIndex[device] = len(b.table.Grants)
			b.table.Grants = append(b.table.Grants, observed.Grant{
				UID:       workload.Clean(h.UID),
				Namespace: workload.Clean(h.Namespace),
				Pod:       workload.Clean(h.Pod),
				Container: workload.Clean(h.Container),
				Device:    device,
			})
		}
		grant := &b.table.Grants[grantIndex[device]]
		grant.IDs++
		key := heldID{h.UID, h.Namespace, h.Pod, h.resource, id}
		if b.held[key] {
			grant.Reused++
		}
		b.held[key] = true
	}
}
