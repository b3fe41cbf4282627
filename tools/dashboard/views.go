package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

func host() []dashboard.Panel {
	const gpu = "GPU {{index}}"
	gauge := func(metric, suffix string) query {
		return query{withIndex(`max by (instance, minor) `+measured(metric, "HOST"), "HOST"), gpu + suffix}
	}
	// The sum is the same with a series for each link as with one for each GPU.
	traffic := func(metric, suffix string) query {
		return query{withIndex(`sum by (instance, minor) `+perSecond(metric+`{HOST}`), "HOST"), gpu + suffix}
	}
	return []dashboard.Panel{
		graph("Utilization", "The share of the time in which a kernel ran.", "percent", gauge("nvidia_utilization_gpu_average", "")),
		graph("Memory used", "By all processes.", "bytes", gauge("nvidia_memory_used", "")),
		graph("Power and its limit", "A busy GPU at its limit is normal.", "mwatt",
			gauge("nvidia_power_usage_average", ""), gauge("nvidia_power_limit_milliwatts", " limit")),
		graph("Temperature", "Of the chip and of its memory.", "celsius",
			gauge("nvidia_temperatures", ""), gauge("nvidia_memory_temperature_celsius", " memory")),
		graph("SM clock", "A busy GPU below its peers holds them up.", "hertz",
			query{`1e6 * ` + gauge("nvidia_clock_sm_mhz", "").expr, gpu}),
		graph("Time slowed down", "By each reason. The power cap is normal.", "percentunit",
			query{withIndex(`sum by (instance, minor, reason) `+perSecond(`nvidia_clock_event_seconds_total{HOST}`), "HOST"), gpu + " {{reason}}"}),
		graph("PCIe traffic", "Each value is a sample of 20 ms.", "KiBs",
			gauge("nvidia_pcie_rx_throughput_kb", " in"), gauge("nvidia_pcie_tx_throughput_kb", " out")),
		graph("NVLink traffic", "Of all of a GPU's links.", "Bps",
			traffic("nvidia_nvlink_receive_bytes_total", " in"), traffic("nvidia_nvlink_transmit_bytes_total", " out")),
		graph("ECC errors", "In the card's lifetime. Corrected ones do no harm.", "none",
			gauge("nvidia_ecc_errors_corrected_total", " corrected"), gauge("nvidia_ecc_errors_uncorrected_total", " uncorrected")),
		graph("NVLinks up", "A GPU below its peers has lost links.", "none",
			query{withIndex(`(sum by (instance, minor) (nvidia_nvlink_up{HOST} or nvidia_nvlink_links_up{HOST}))`, "HOST"), gpu}),
		belowZero(graph("Thermal margin", "How far each GPU is from slowing down. Older cards report none.", "celsius",
			gauge("nvidia_thermal_margin_celsius", ""))),
		list("Who is on each GPU", "With the memory that they hold.", "bytes",
			withIndex(`max by (instance, minor, workload_kind, workload, namespace, user) (`+withOwner(`nvidia_workload_memory_used_bytes{HOST}`)+`)`, "HOST")),
		span(24, graph("Memory of MIG instances", "Empty on a host without MIG.", "bytes",
			query{withIndex(`max by (instance, minor, gpu_instance) (nvidia_mig_memory_used_bytes{HOST})`, "HOST"), gpu + " instance {{gpu_instance}}"})),
	}
}

func workloads() []dashboard.Panel {
	const (
		ofWorkloads = `namespace=~"$namespace", workload=~"$workload"`
		ofPods      = `{HOSTS, namespace=~"$namespace", pod=~"$pod"}`
		largest     = "The 20 largest at each time."
	)
	return []dashboard.Panel{
		graph("Power by workload", largest, "watt", query{
			`topk(20, sum by (workload_kind, workload, namespace) (` + withOwner(`nvidia_workload_power_watts{HOSTS, `+ofWorkloads+`}`) + `))`,
			"{{workload_kind}} {{namespace}} {{workload}}"}),
		list("Energy by workload", "In this range, on all hosts. It needs the recording rules.", "kwatth", total("workload:gpu_kwh", ofWorkloads)),
		graph("Active processes", "By namespace. "+largest, "none",
			query{`topk(20, count by (namespace) (` + withOwner(`my_gpu_process_active`+ofPods+` == 1`) + `))`, "{{namespace}}"}),
		graph("Power by process", largest, "watt",
			query{`topk(20, ` + perSecond(`my_gpu_process_energy_joules`+ofPods) + `)`, "{{pod}} {{process_name}} {{pid}} on {{instance}}"}),
		list("Energy by process", "Over the whole life of each process that ran in this range.", "joule",
			`sum by (instance, pid, process_name) (max by (instance, pid, process_name, gpu) (max_over_time(my_gpu_process_energy_joules`+ofPods+`[$__range])))`),
		graph("SM utilization of processes", "Among those that are active.", "percentunit",
			utilizationQuantile("0.9", ofPods, "highest tenth"), utilizationQuantile("0.5", ofPods, "median"), utilizationQuantile("0.1", ofPods, "lowest tenth")),
		wide(graph("Energy that was divided, not measured", "The share that comes from GPUs with several processes.", "percentunit", query{
			`sum(rate(my_gpu_process_energy_apportioned_joules_total` + ofPods + `[$__rate_interval])) / sum(rate(my_gpu_process_energy_joules` + ofPods + `[$__rate_interval]))`, "share"})),
		wide(graph("Memory in percent of the pod's GPU shares", largest, "percent", query{
			`topk(20, metagpu_process_metagpu_current_memory_utilization{HOSTS, pod_namespace=~"$namespace", pod_name=~"$pod"})`, "{{pod_name}} {{pid}}"})),
	}
}

func utilizationQuantile(quantile, matchers, legend string) query {
	return query{`quantile(` + quantile + `, my_gpu_process_sm_utilization_ratio` + matchers + ` and my_gpu_process_active` + matchers + ` == 1)`, legend}
}
