package usage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/selection"
)

const (
	// maxNamed is how many hosts or devices a kind of warning names.
	maxNamed = 10
	// maxDeviceTypes is far more than there are.
	maxDeviceTypes = 1000
	// harmlessUnmeteredRatio is the part of a row's time that may lack its energy.
	harmlessUnmeteredRatio = 0.01
)

// Incomplete says, in one message for each cause, what the bill lacks. It is empty if nothing is
// known to be missing. The messages contain names as they are in the records.
func (b *Bill) Incomplete() []string {
	return slices.Concat(b.missingHosts(), b.missingHours(), b.droppedRecords(), b.missingEnergy(), b.missingPrices())
}

// missingHosts names those that were asked for, and of which there is no record at all.
func (b *Bill) missingHosts() (messages []string) {
	hosts := slices.Collect(maps.Keys(b.coverage))
	for _, pattern := range b.Hosts {
		if !slices.ContainsFunc(hosts, selection.Patterns{pattern}.Match) {
			messages = append(messages, fmt.Sprintf("there are no records of the host %q", pattern))
		}
	}
	return shortened(messages, "hosts have no records")
}

// windows returns the time that the records of each host should cover.
func (b *Bill) windows() map[string]span {
	windows := map[string]span{}
	if b.summary {
		for _, row := range b.rows {
			windows[row.Name(Host)] = join(windows[row.Name(Host)], span{row.Start, row.End})
		}
		return windows
	}

	var window span
	for _, host := range b.coverage {
		window = join(window, host.extent)
	}
	if !b.Since.IsZero() {
		window.from = b.Since.UnixMilli()
	}
	if !b.Until.IsZero() && !b.Until.After(b.Now) {
		window.to = b.Until.UnixMilli()
	}
	if window.from == 0 { // there is neither a record nor a first bound
		return nil
	}
	for name := range b.coverage {
		windows[name] = window
	}
	return windows
}

func (b *Bill) missingHours() (messages []string) {
	type shortfall struct {
		host    string
		missing int64
		gaps    []span
	}
	var shortfalls []shortfall
	windows := b.windows()
	for host, window := range windows {
		s := shortfall{host: host, gaps: b.coverage[host].gaps(window)}
		for _, gap := range s.gaps {
			s.missing += gap.length()
		}
		if s.missing > 0 {
			shortfalls = append(shortfalls, s)
		}
	}
	slices.SortFunc(shortfalls, func(a, b shortfall) int {
		return cmp.Or(cmp.Compare(b.missing, a.missing), strings.Compare(a.host, b.host))
	})

	for _, s := range shortfalls {
		longest := slices.MaxFunc(s.gaps, func(a, b span) int { return cmp.Compare(a.length(), b.length()) })
		which := ""
		if len(s.gaps) > 1 {
			which = fmt.Sprintf("in %d gaps, the longest ", len(s.gaps))
		}
		messages = append(messages, fmt.Sprintf("host %s has no records for %.1f of %.1f hours, %sfrom %s until %s",
			s.host, hours(s.missing), hours(windows[s.host].length()), which, b.date(longest.from), b.date(longest.to)))
	}
	return shortened(messages, "hosts have missing hours")
}

func hours(milliseconds int64) float64 { return float64(milliseconds) / float64(hourMillis) }

func (b *Bill) droppedRecords() (messages []string) {
	for _, host := range slices.Sorted(maps.Keys(b.coverage)) {
		if dropped := b.coverage[host].dropped; dropped > 0 {
			messages = append(messages, fmt.Sprintf("host %s dropped %.0f of its records while it could not write them", host, dropped))
		}
	}
	return shortened(messages, "hosts dropped records")
}

// missingEnergy warns of time without energy. It ignores the few seconds lost to a clock change or a failed reading.
func (b *Bill) missingEnergy() []string {
	var seconds float64
	matters := false
	for _, row := range b.rows {
		seconds += row.Get(model.UnmeteredSeconds)
		matters = matters || row.ShareOf(model.UnmeteredSeconds) > harmlessUnmeteredRatio
	}
	if !matters {
		return nil
	}
	return []string{fmt.Sprintf("the energy of %s GPU hours is in no workload's row, since a card's counter could not be read or divided; --sort=%s shows whose it is",
		model.Decimals(seconds/3600, 2), model.Columns[model.UnmeteredSeconds].Key)}
}

func (b *Bill) noteDevice(r *model.Record) {
	from, until := b.Clip(r.Start, r.End)
	if len(b.perHour) == 0 || from >= until || len(b.devices) >= maxDeviceTypes {
		return
	}
	amounts := r.Amounts
	amounts.BillAsBefore()
	device := typeOf(&r.Device)
	b.devices[device] = b.devices[device] || (amounts.Get(model.BilledSeconds) > 0 && b.Match(r))
}

func (b *Bill) missingPrices() (messages []string) {
	for device, billed := range b.devices {
		if _, err := b.perGPUHour(device); billed && err != nil {
			name := strings.TrimSpace(device.model + " " + device.profile)
			messages = append(messages, fmt.Sprintf("%q has no price, so the cost of its rows is unknown: %v", name, err))
		}
	}
	slices.Sort(messages)
	return shortened(messages, "devices have no price")
}

// UnusedPrices names the patterns that match no device of the period, as a typing error would.
// A summary has none, since a site's prices are for more devices than those of one job.
func (b *Bill) UnusedPrices() (messages []string) {
	if b.summary || len(b.devices) == 0 {
		return nil
	}
	devices := slices.Collect(maps.Keys(b.devices))
	for _, h := range b.perHour {
		if !slices.ContainsFunc(devices, h.matchesModel) && !slices.ContainsFunc(devices, h.matchesProfile) {
			messages = append(messages, fmt.Sprintf("--price.gpu-hour: %q is not part of any model or MIG profile in these records; --by=model lists the models", h.pattern))
		}
	}
	return messages
}

func shortened(messages []string, rest string) []string {
	if len(messages) <= maxNamed+1 {
		return messages
	}
	return append(messages[:maxNamed], fmt.Sprintf("%d more %s", len(messages)-maxNamed, rest))
}
