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

// maxRows bounds the devices of a table, and its grants.
const maxRows = 16384

// A holder is a container, with its ids of one resource.
type holder struct {
	observed.Grant
	resource string
	ids      []string
}

// An idParser returns what an id names, and false if that is no GPU at all.
type idParser func(resource, id string) (observed.DeviceName, bool)

// makeTable counts the distinct ids by device. The same input in any order gives the same table.
func makeTable(registered map[string][]string, holders []holder, parse idParser) (observed.GrantTable, error) {
	var t observed.GrantTable
	positions := map[observed.DeviceName]int{}
	// eachID passes each id of a GPU with its device's position, until the table is too large.
	eachID := func(resource string, ids []string, f func(id string, device int)) {
		resource = workload.Clean(resource)
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			name, ok := parse(resource, id)
			if !ok || max(len(t.Devices), len(t.Grants)) > maxRows {
				continue
			}
			name.Resource = resource
			if _, known := positions[name]; !known {
				positions[name] = len(t.Devices)
				t.Devices = append(t.Devices, observed.PluginDevice{DeviceName: name})
			}
			f(id, positions[name])
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(registered)) {
		eachID(resource, registered[resource], func(_ string, device int) { t.Devices[device].Registered++ })
	}

	// Within a pod, the container with the most ids goes first.
	slices.SortFunc(holders, func(a, b holder) int {
		return cmp.Or(strings.Compare(a.UID, b.UID), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Pod, b.Pod),
			len(b.ids)-len(a.ids), strings.Compare(a.Container, b.Container), strings.Compare(a.resource, b.resource))
	})
	type podsID struct{ uid, namespace, pod, resource, id string }
	held := map[podsID]bool{}
	for _, h := range holders {
		grants := map[int]int{} // positions, by device
		eachID(h.resource, h.ids, func(id string, device int) {
			if _, known := grants[device]; !known {
				grants[device] = len(t.Grants)
				t.Grants = append(t.Grants, observed.Grant{
					UID: workload.Clean(h.UID), Namespace: workload.Clean(h.Namespace), Pod: workload.Clean(h.Pod),
					Container: workload.Clean(h.Container), Device: device,
				})
			}
			g, key := &t.Grants[grants[device]], podsID{h.UID, h.Namespace, h.Pod, h.resource, id}
			if g.IDs++; held[key] {
				g.Reused++
			}
			held[key] = true
		})
	}
	if max(len(t.Devices), len(t.Grants)) > maxRows {
		return observed.GrantTable{}, fmt.Errorf("more than the limit of %d devices or grants", maxRows)
	}
	return t, nil
}
