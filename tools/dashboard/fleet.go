package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// The views in this file cover every host, whatever the variables say.

func health() []dashboard.Panel {
	const (
		problems = `max by (instance, minor, pci_bus_id, uuid, problem, severity, action) (nvidia_health_problem)`
		// A GPU that did not start has no model to look up, and must stay in the table.
		named = problems + ` * on (instance, uuid) group_left (name) topk by (instance, uuid) (1, nvidia_info)` +
			` or ignoring (name) ` + problems
	)
	return []dashboard.Panel{
		alarm("GPUs unfit for work", "red", `sum(nvidia_health_status{pci_bus_id!=""} == bool 2)`),
		alarm("GPUs with a warning", "orange", `sum(nvidia_health_status{pci_bus_id!=""} == bool 1)`),
		alarm("Hosts with a critical problem", "red", `sum(max by (instance) (nvidia_health_status) == bool 2)`),
		alarm("GPUs down", "red", `sum(1 - nvidia_device_up)`),
		alarm("Drivers down", "red", `sum(1 - nvidia_up)`),
		alarm("Hosts with frozen metrics", "red", `sum(time() - gpu_textfile_last_run_timestamp_seconds > bool 120)`),
		findings("Which GPUs are unfit, why, and what to do", "No problem is reported", named,
			"severity", "instance", "minor", "name", "problem", "action", "pci_bus_id", "uuid"),
		wide(list("Faults: 1 is down", "none", `max by (instance, index, uuid, reason) (nvidia_error or on (instance, uuid) 1 - nvidia_device_up)`)),
		wide(list("Xid errors since boot", "none", `sum by (instance, pci_bus_id, xid, class) (nvidia_xid_errors_total)`)),
	}
}

func fleet() []dashboard.Panel {
	return []dashboard.Panel{
		span(6, figure("GPUs", "none", `count(nvidia_device_up)`)),
		span(6, figure("GPUs allocated", "none", `sum(nvidia_allocation_ratio)`)),
		span(6, figure("Power", "watt", `sum(nvidia_power_usage) / 1000`)),
		span(6, figure("Mean utilization", "percent", `avg(`+measured("nvidia_utilization_gpu_average", "")+`)`)),

		graph("Power by namespace", "watt", query{`sum by (namespace) (rate(nvidia_tenant_energy_joules_total{namespace!=""}[$__rate_interval]))`, "{{namespace}}"},
			query{`sum(rate(nvidia_tenant_energy_joules_total{namespace=""}[$__rate_interval]))`, "outside Kubernetes"},
			query{`sum(rate(nvidia_energy_unattributed_joules_total[$__rate_interval]))`, "unattributed"}),
		graph("Power by host, top 10", "watt", query{`topk(10, sum by (instance) (nvidia_power_usage) / 1000)`, "{{instance}}"}),
		list("Held and idle now: for how long", "s",
			`topk(50, max by (workload, namespace, user, account, instance, minor, gpu_instance) (nvidia_allocation_idle_seconds > 300))`),
	}
}

func cost() []dashboard.Panel {
	total := func(rule string) string { return `sum_over_time(` + rule + `:increase1m[$__range])` }
	return []dashboard.Panel{
		span(6, figure("Energy of all cards, idle draw included", "kwatth", `sum(`+total("card:gpu_kwh")+`)`)),
		span(6, figure("Its cost at $price per kWh", "none", `sum(`+total("card:gpu_kwh")+`) * $price`)),
		span(6, figure("GPU hours allocated", "none", `sum(`+total("tenant:gpu_allocated_hours")+`)`)),
		span(6, figure("GPU hours allocated and idle", "none", `sum(`+total("tenant:gpu_idle_hours")+`)`)),

		list("Who wastes the most: idle GPU hours", "none", `topk(20, `+total("tenant:gpu_idle_hours")+` > 0)`),
		list("Energy by tenant", "kwatth", total("tenant:gpu_kwh")),
		list("Its cost by tenant", "none", total("tenant:gpu_kwh")+` * $price`),
	}
}
