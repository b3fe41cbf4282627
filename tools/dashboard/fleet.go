package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// The rows in this file cover many hosts, so no panel may grow with their number.

// slowdowns leaves out the power cap, which is normal.
const slowdowns = `reason=~"sw_thermal_slowdown|hw_thermal_slowdown|hw_power_brake_slowdown|hw_slowdown"`

func health() []dashboard.Panel {
	const (
		// Hosts with an earlier release give no details.
		problems = `group by (severity, instance, gpu_name, pci_bus_id, problem, cause, users, action, next_step)` +
			` (nvidia_health_problem_info{HOSTS} or on (job, instance, minor, pci_bus_id, problem) nvidia_health_problem{HOSTS})`
		critical = `2 * ` + problems + ` and on (severity) nvidia_health_problem{HOSTS, severity="critical"}`
	)
	return []dashboard.Panel{
		alarm("GPUs unfit", "GPUs with a critical problem.", "red",
			`sum(nvidia_health_status{HOSTS, pci_bus_id!=""} == bool 2)`),
		alarm("GPUs with a warning", "They can work, and need attention.", "orange",
			`sum(nvidia_health_status{HOSTS, pci_bus_id!=""} == bool 1)`),
		alarm("Hosts unfit", "Hosts with a critical problem of a GPU, the driver, the fabric or an RDMA port.", "red",
			`sum(max by (instance) (nvidia_health_status{HOSTS}) == bool 2)`),
		alarm("GPUs down", "GPUs that do not answer.", "red",
			`sum(1 - nvidia_device_up{HOSTS})`),
		alarm("Drivers down", "Hosts whose driver does not answer.", "red",
			`sum(1 - nvidia_up{HOSTS})`),
		alarm("Hosts unseen", "Hosts whose metrics are over 2 minutes old, or that had some in the last hour and have none.", "red",
			`sum(time() - max by (job, instance) (last_over_time(gpu_textfile_last_run_timestamp_seconds{HOSTS}[1h])) > bool 120)`),
		alarm("GPUs throttled", "GPUs that heat, the power brake or their hardware slows down. The power cap does not count.", "orange",
			`sum(max by (job, instance, minor) (nvidia_clock_event_active{HOSTS, `+slowdowns+`}))`),
		alarm("Workloads stalled", "They look busy and seem to do nothing. This is a suspicion.", "orange",
			`sum(max by (workload_kind, workload, namespace, user) (`+withOwner(`nvidia_workload_stalled_seconds{HOSTS}`)+`) > bool 0)`),
		findings("Problems", "The critical ones come first. Click a host to see only that one.", critical+` or `+problems,
			"severity", "instance", "gpu_name", "problem", "cause", "users", "action", "next_step", "pci_bus_id"),
	}
}

func fleet() []dashboard.Panel {
	utilization := measured("nvidia_utilization_gpu_average", "HOSTS")
	return []dashboard.Panel{
		figure("GPUs", "All that were seen in this boot.", "none", `count(nvidia_device_up{HOSTS})`),
		figure("GPUs allocated", "Granted to a pod or batch job, busy or not.", "none", `sum(nvidia_allocation_ratio{HOSTS})`),
		figure("Power", "Of all cards, idle draw included.", "watt", `sum(nvidia_power_usage{HOSTS}) / 1000`),
		figure("Mean utilization", "Cards under MIG report none, and are left out.", "percent", `avg(`+utilization+`)`),

		graph("GPUs by utilization", "Cards under MIG report none, and are left out.", "none",
			query{`sum(` + utilization + ` >= bool 50)`, "50 % or more"},
			query{`sum(` + utilization + ` >= bool 5) - sum(` + utilization + ` >= bool 50)`, "5 to 50 %"},
			query{`sum(` + utilization + ` < bool 5)`, "under 5 %"}),
		graph("Power by namespace", "The 10 largest at each time, and what belongs to no namespace.", "watt",
			query{`topk(10, sum by (namespace) (` + withOwner(`nvidia_workload_power_watts{HOSTS, workload_kind="pod"}`) + `))`, "{{namespace}}"},
			query{`sum(nvidia_workload_power_watts{HOSTS, workload_kind!="pod"})`, "outside Kubernetes"},
			query{`sum(` + perSecond(`nvidia_energy_unattributed_joules_total{HOSTS}`) + `)`, "unattributed"}),
		list("Held and idle", "For how long the holder has not worked on a GPU that it was granted.", "s",
			`max by (workload, namespace, user, account, instance) (`+withOwner(`nvidia_allocation_idle_seconds{HOSTS} > 300`)+`)`),
	}
}

func faults() []dashboard.Panel {
	const toReplace = `nvidia_health_problem{HOSTS, action="replace"}`
	return []dashboard.Panel{
		graph("Problems over time", "How many GPUs, adapters or hosts have each.", "none",
			query{`count by (problem) (nvidia_health_problem{HOSTS})`, "{{problem}}"}),
		list("Xid errors since boot", "Those of the class application are a program's own.", "none",
			`sum by (instance, pci_bus_id, xid, class) (nvidia_xid_errors_total{HOSTS})`),
		list("Stalled workloads", "For how long they have looked busy at low power, with no memory or NVLink traffic.", "s",
			`max by (workload_kind, workload, namespace, user, instance) (`+withOwner(`nvidia_workload_stalled_seconds{HOSTS} > 0`)+`)`),
		list("Throttled GPUs", "The time that each was slowed down in this range. The power cap does not count.", "s",
			withIndex(`(sum by (instance, minor, reason) (increase(nvidia_clock_event_seconds_total{HOSTS, `+slowdowns+`}[$__range])) > 0)`, "HOSTS")),
		list("NVLink errors", "Of all of a GPU's links, in this range.", "none",
			withIndex(`(sum by (instance, minor, type) (increase(nvidia_nvlink_errors_total{HOSTS}[$__range])) > 0)`, "HOSTS")),
		list("PCIe replays", "Packets that had to be sent again, in this range.", "none",
			withIndex(`(sum by (instance, minor) (increase(nvidia_pcie_replays_total{HOSTS}[$__range])) > 0)`, "HOSTS")),
		graph("Power by host", "The 10 largest at each time.", "watt",
			query{`topk(10, sum by (instance) (nvidia_power_usage{HOSTS}) / 1000)`, "{{instance}}"}),
		graph("Temperature by host", "The hottest GPU of each of the 10 hottest hosts.", "celsius",
			query{`topk(10, max by (instance) (` + measured("nvidia_temperatures", "HOSTS") + `))`, "{{instance}}"}),
		list("Drivers and GPUs that are down", "With the reason, also where the health collector is off.", "none",
			`max by (instance, index, uuid, reason) (nvidia_error{HOSTS} or on (instance, uuid) 1 - nvidia_device_up{HOSTS} > 0)`),
		findings("Cards to replace", "With the serial number that the vendor asks for, while the card gives it.",
			`group by (instance, pci_bus_id, serial, problem) (`+
				toReplace+` * on (job, instance, pci_bus_id) group_left (serial) topk by (job, instance, pci_bus_id) (1, nvidia_board_info{HOSTS})`+
				` or on (job, instance, pci_bus_id) `+toReplace+`)`,
			"instance", "pci_bus_id", "serial", "problem"),
	}
}

func cost() []dashboard.Panel {
	const wholeFleet = "Of the whole fleet, whatever job and instance are chosen."
	cardEnergy := `sum(` + total("card:gpu_kwh", "HOSTS") + `)`
	allocated := total("tenant:gpu_allocated_hours", "")
	idle := total("tenant:gpu_idle_hours", "")
	return []dashboard.Panel{
		figure("Energy of the cards", "Idle draw included.", "kwatth", cardEnergy),
		figure("Cost of that energy", "At the price per kWh.", "none", cardEnergy+` * $price`),
		figure("GPU hours allocated", wholeFleet, "none", `sum(`+allocated+`)`),
		figure("GPU hours allocated and idle", wholeFleet, "none", `sum(`+idle+`)`),

		span(6, list("Idle GPU hours by tenant", wholeFleet, "none", idle+` > 0`)),
		span(6, list("Cost of GPU hours by tenant", wholeFleet, "none", allocated+` * $gpu_hour_price`)),
		span(6, list("Energy by tenant", wholeFleet, "kwatth", total("tenant:gpu_kwh", ""))),
		span(6, list("Cost of energy by tenant", wholeFleet, "none", total("tenant:gpu_kwh", "")+` * $price`)),
	}
}
