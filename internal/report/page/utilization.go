package page

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

// A fleet of more than maxHostRows shows its least used hosts by name, and the others in groups.
const (
	maxHostRows = 32
	namedHosts  = 16
	hostGroups  = 12
)

// utilizationMap takes rows by time and host.
func (o *overviewReport) utilizationMap(axis *timeAxis, rows []*usage.Row, total *usage.Sums) *heatMap {
	h := newUtilizationMap(axis)
	if _, known := total.BusyRatio(); known {
		h = newHeatMap(h.Title, h.Palette, axis, percentage((*usage.Sums).BusyRatio))
		h.Note = "The part of all observed time in which a kernel ran. A free GPU counts as 0."
	}
	if o.detail != nil {
		o.detail.addGPUs(h)
	} else {
		addHosts(h, groupBy(rows, usage.Host))
	}
	return h
}

func (d *hostDetail) addGPUs(h *heatMap) {
	h.Title = "Utilization by GPU"
	h.RowTitle = "GPU"
	devices := slices.SortedFunc(maps.Values(d.devices), func(a, b model.Device) int {
		return cmp.Or(usage.CompareNames(a.Index, b.Index), usage.CompareNames(a.Minor, b.Minor), strings.Compare(a.GPU, b.GPU))
	})
	rowsOf := groupBy(d.byGPU.rows(h.Time), usage.GPU)
	for _, device := range devices[:min(len(devices), maxHostRows)] {
		label := cmp.Or(device.Index, "nvidia"+device.Minor) + " · " + strings.TrimPrefix(device.Model, "NVIDIA ")
		hover := model.GPUName(device.Index, cmp.Or(device.PCIBusID, device.GPU)) + ", " + device.Model
		h.addRow(rowName{Label: label, Hover: hover}, rowsOf[device.GPU], nil)
	}
	if more := len(devices) - maxHostRows; more > 0 {
		h.Note += fmt.Sprintf(" Not shown: %s.", count(more, "more GPU"))
	}
	if slices.ContainsFunc(h.Rows, func(row heatRow) bool { return row.Summary == noData }) {
		h.Note += " A card under MIG reports no utilization without --collector.profiling."
	}
}

func addHosts(h *heatMap, rowsOf map[string][]*usage.Row) {
	h.Title = "Utilization by host"
	h.RowTitle = "Host"
	hosts := slices.Sorted(maps.Keys(rowsOf))
	var grouped []string
	if len(hosts) > maxHostRows {
		sortLeastUsedFirst(hosts, rowsOf, h.measure)
		grouped = hosts[namedHosts:]
		hosts = hosts[:namedHosts]
		h.Note += fmt.Sprintf(" The %d least used hosts come first. The other %s follow in groups, from less used to more.", namedHosts, count(len(grouped), "host"))
	}
	for _, host := range hosts {
		h.addRow(rowName{Label: host, Hover: host}, rowsOf[host], nil)
	}
	if grouped == nil {
		return
	}
	for group := range slices.Chunk(grouped, (len(grouped)+hostGroups-1)/hostGroups) {
		var rows []*usage.Row
		for _, host := range group {
			rows = append(rows, rowsOf[host]...)
		}
		const maxListed = 20
		hover := strings.Join(group[:min(len(group), maxListed)], ", ")
		if len(group) > maxListed {
			hover += " and more"
		}
		h.addRow(rowName{Label: count(len(group), "host"), Hover: hover}, rows, nil)
	}
}

// sortLeastUsedFirst puts the hosts whose use is not known last.
func sortLeastUsedFirst(hosts []string, rowsOf map[string][]*usage.Row, m measure) {
	means := map[string]float64{}
	for _, host := range hosts {
		mean, known := m.of(usage.Total(rowsOf[host]))
		if !known {
			mean = math.Inf(1)
		}
		means[host] = mean
	}
	slices.SortStableFunc(hosts, func(a, b string) int { return cmp.Compare(means[a], means[b]) })
}
