package main

import (
	"fmt"
	"regexp"
	"strings"
)

// linkSpeedUnit is in the state of every active link, as in "Link 0: 26.562 GB/s".
const linkSpeedUnit = "GB/s"

var (
	linkStateLine   = regexp.MustCompile(`(?m)^\s*Link (\d+): (.*)$`)
	linkCounterLine = regexp.MustCompile(`(?m)^\s*Link (\d+): ([^:\n]+): (.*)$`)
)

// linkCounters are by nvidia-smi's name.
func linkCounters() map[string]field {
	const errors = "nvidia_nvlink_errors_total"
	return map[string]field{
		"Data Tx":         {metric: "nvidia_nvlink_transmit_bytes_total", unit: 1024},
		"Data Rx":         {metric: "nvidia_nvlink_receive_bytes_total", unit: 1024},
		"Replay Errors":   {metric: errors, labels: `type="replay"`},
		"Recovery Errors": {metric: errors, labels: `type="recovery"`},
		"CRC Errors":      {metric: errors, labels: `type="crc"`},
		// NVLink 5 has these in place of the three before.
		"Total link recovery events": {metric: errors, labels: `type="recovery"`},
		"Rx Errors":                  {metric: errors, labels: `type="packet"`},
	}
}

// addLinks adds the state of each link, and the counters of the active ones.
func addLinks(l *figureList, states, counters string) {
	if strings.Contains(strings.ToLower(states), "all links are inactive") {
		l.add("active NVLinks", "0", field{metric: "nvidia_nvlink_up", zeroIfAbsent: true})
	}
	active := map[string]bool{}
	for _, match := range linkStateLine.FindAllStringSubmatch(states, -1) {
		link := match[1]
		up := field{metric: "nvidia_nvlink_up", labels: fmt.Sprintf("link=%q", link)}
		if strings.Contains(match[2], linkSpeedUnit) {
			active[link] = true
			l.add("NVLink "+link, "Active", up)
		} else if strings.Contains(match[2], "inactive") {
			up.zeroIfAbsent = true
			l.add("NVLink "+link, "Not Active", up)
		}
	}

	known := linkCounters()
	for _, match := range linkCounterLine.FindAllStringSubmatch(counters, -1) {
		link := match[1]
		name := match[2]
		counter, published := known[name]
		if published && active[link] {
			counter.labels = strings.TrimSuffix(fmt.Sprintf("link=%q,%s", link, counter.labels), ",")
			l.add("NVLink "+link+" "+name, strings.TrimSpace(match[3]), counter)
		}
	}
}
