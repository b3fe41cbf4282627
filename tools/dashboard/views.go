package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// fleet covers every host, whatever the variables say.
func fleet() []dashboard.Panel {
	return []dashboard.Panel{
		figure("GPUs", "none", `count(nvidia_device_up)`),
		alarm("GPUs down", `sum(1 - nvidia_device_up)`),
		alarm("Drivers down", `sum(1 - nvidia_up)`),
		alarm("Hosts with frozen metrics", `sum(time() - gpu_textfile_last_run_timestamp_seconds > bool 120)`),
		figure("Power", "watt", `sum(nvidia_power_usage) / 1000`),
		figure("Mean utilization", "percent", `avg(`+measured("nvidia_utilization_gpu_average", "")+`)`),

		graph("Power by namespace", "watt", query{`sum by (namespace) (rate(nvidia_tenant_energy_joules_total{namespace!=""}[$__rate_interval]))`, "{{namespace}}"},
			query{`sum(rate(nvidia_tenant_energy_joules_total{namespace=""}[$__rate_interval]))`, "outside Kubernetes"},
			query{`sum(rate(nvidia_energy_unattributed_joules_total[$__rate_interval]))`, "unattributed"}),
		graph("Power by host, top 10", "watt", query{`topk(10, sum by (instance) (nvidia_power_usage) / 1000)`, "{{instance}}"}),
		list("Energy by tenant in this range (needs the recording rules)", "kwatth", `sum_over_time(tenant:gpu_kwh:increase1m[$__range])`),

		wide(list("Faults: 1 is down", "none", `max by (instance, index, uuid, reason) (nvidia_error or on (instance, uuid) 1 - nvidia_device_up)`)),
		wide(list("Xid errors since boot", "none", `sum by (instance, pci_bus_id, xid, class) (nvidia_xid_errors_total)`)),
	}
}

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
