package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

const onHost = `instance="$instance"`

// measured selects a metric without its placeholder zeros.
func measured(metric, matchers string) string {
	return metric + `{` + matchers + `} unless ignoring (metric) nvidia_unsupported{metric="` + metric + `"}`
}

func host() []dashboard.Panel {
	const gpu = "nvidia{{minor}}"
	gauge := func(metric, suffix string) query { return query{measured(metric, onHost), gpu + suffix} }
	rate := func(by, metric string) string {
		return `sum by (` + by + `) (rate(` + metric + `{` + onHost + `}[$__rate_interval]))`
	}
	return []dashboard.Panel{
		graph("Utilization", "percent", gauge("nvidia_utilization_gpu_average", "")),
		graph("Memory used", "bytes", gauge("nvidia_memory_used", "")),
		graph("Power and its limit", "mwatt", gauge("nvidia_power_usage_average", ""), gauge("nvidia_power_limit_milliwatts", " limit")),
		graph("Temperature", "celsius", gauge("nvidia_temperatures", ""), query{`nvidia_memory_temperature_celsius{` + onHost + `}`, gpu + " memory"}),
		graph("SM clock", "rotmhz", gauge("nvidia_clock_sm_mhz", "")),
		graph("Time slowed down", "percentunit", query{rate("minor, reason", "nvidia_clock_event_seconds_total"), gpu + " {{reason}}"}),
		graph("PCIe traffic", "KiBs", gauge("nvidia_pcie_rx_throughput_kb", " in"), gauge("nvidia_pcie_tx_throughput_kb", " out")),
		graph("NVLink traffic", "Bps", query{rate("minor", "nvidia_nvlink_receive_bytes_total"), gpu + " in"},
			query{rate("minor", "nvidia_nvlink_transmit_bytes_total"), gpu + " out"}),
		graph("ECC errors in the card's lifetime", "none",
			gauge("nvidia_ecc_errors_corrected_total", " corrected"), gauge("nvidia_ecc_errors_uncorrected_total", " uncorrected")),
		wide(list("Who is on each GPU, and their memory", "bytes",
			`sum by (minor, workload_kind, workload, namespace, user) (nvidia_workload_memory_used_bytes{`+onHost+`})`)),
		wide(graph("Memory of MIG instances", "bytes", query{`nvidia_mig_memory_used_bytes{` + onHost + `}`, gpu + " instance {{gpu_instance}}"})),
	}
}

func workloads() []dashboard.Panel {
	const (
		chosen     = `{namespace=~"$namespace",pod=~"$pod"}`
		ofWorkload = `{namespace=~"$namespace"}`
		process    = "{{pod}} {{process_name}} {{pid}} on {{instance}}"
	)
	return []dashboard.Panel{
		graph("Power by workload, top 20", "watt", query{
			`topk(20, sum by (workload_kind, workload) (rate(nvidia_workload_energy_joules_total` + ofWorkload + `[$__rate_interval])))`, "{{workload_kind}} {{workload}}"}),
		list("Energy by workload in this range (needs the recording rules)", "kwatth", `sum_over_time(workload:gpu_kwh:increase1m`+ofWorkload+`[$__range])`),
		graph("Active processes", "none", query{`count by (namespace) (my_gpu_process_active` + chosen + ` == 1)`, "{{namespace}}"}),
		graph("Power by process", "watt", query{`rate(my_gpu_process_energy_joules` + chosen + `[$__rate_interval])`, process}),
		list("Lifetime energy of the processes in this range", "joule",
			`sum by (instance, pid, process_name, namespace, pod) (max_over_time(my_gpu_process_energy_joules`+chosen+`[$__range]))`),
		distribution("SM utilization of processes", "percentunit", `my_gpu_process_sm_utilization_ratio`+chosen),
		wide(graph("Energy that was divided, not measured", "percentunit", query{
			`sum(rate(my_gpu_process_energy_apportioned_joules_total` + chosen + `[$__rate_interval])) / sum(rate(my_gpu_process_energy_joules` + chosen + `[$__rate_interval]))`, "share"})),
		wide(graph("Memory in percent of the pod's GPU shares", "percent", query{
			`metagpu_process_metagpu_current_memory_utilization{pod_namespace=~"$namespace",pod_name=~"$pod"}`, "{{pod_name}} {{pid}}"})),
	}
}
