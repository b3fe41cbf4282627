package main

import (
	"fmt"
	"strings"
)

// expand fills in the matchers that nearly every selector has. HOSTS is all hosts that the variables
// choose, and HOST is the one that the host's row shows.
func expand(expr string) string {
	const hosts = `job=~"$job", instance=~"$instance"`
	return strings.NewReplacer("HOSTS", hosts, "HOST", hosts+`, instance="$host"`).Replace(expr)
}

// measured selects a metric without its placeholder zeros.
func measured(metric, matchers string) string {
	return fmt.Sprintf(`(%[1]s{%[2]s} unless ignoring (metric) nvidia_unsupported{%[2]s, metric=%[1]q})`, metric, matchers)
}

// perSecond is a counter's rate by the collector's own clock. A plain rate() zigzags, since a scrape
// every 15 s sees now one and now two of the cycles that run every 10 s.
func perSecond(selector string) string {
	return `(rate(` + selector + `[$__rate_interval]) / on (job, instance) group_left ()` +
		` (sum by (job, instance) (rate(gpu_textfile_last_run_timestamp_seconds{HOSTS}[$__rate_interval])) > 0))`
}

// withOwner puts the owner's namespace into namespace, where the scrape job has renamed it.
func withOwner(expr string) string {
	return `label_replace(` + expr + `, "namespace", "$1", "exported_namespace", "(.+)")`
}

// withIndex adds the index by which nvidia-smi and every message name a GPU.
func withIndex(expr, matchers string) string {
	return expr + ` * on (instance, minor) group_left (index)` +
		` topk by (instance, minor) (1, group by (instance, minor, index) (nvidia_device_up{` + matchers + `} == 1))`
}

// total adds up a recording rule over the dashboard's time range.
func total(rule, matchers string) string {
	return `sum_over_time(` + rule + `:increase1m{` + matchers + `}[$__range])`
}
