package status

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

func (r *Report) gpuTable(p *page) {
	var rows [][]cell
	for _, g := range r.GPUs {
		number, holder := unknown, cell{}
		if g.Index != nil {
			number, holder = place(*g.Index, ""), r.holder(g.UUID, "", g.Free)
		}
		if g.State != stateUp {
			holder = cell{strings.ReplaceAll(g.State, "_", " "), severity(g.Status).colour}
		} else if len(g.Instances) > 0 && holder.text == unknown {
			holder = cell{}
		}
		rows = append(rows, []cell{
			{text: number}, {text: cmp.Or(strings.TrimPrefix(strings.TrimPrefix(g.Model, "NVIDIA "), "GeForce "), g.PCIBusID, unknown)}, severity(g.Status),
			{text: figure("%.0f C", g.Temperature, 1)}, {text: partOf("%.0f", g.Power, g.PowerLimit, 1, " W")}, g.utilization(), g.memory(), holder,
		})
		for _, in := range g.Instances {
			rows = append(rows, []cell{
				{text: number + "/" + in.ID}, {text: "  MIG " + in.Profile}, {}, {}, {}, in.utilization(), in.memory(), r.holder(g.UUID, in.ID, in.Free),
			})
		}
	}
	p.table([]column{
		{title: "GPU"}, {title: "MODEL", least: 12, spare: 4}, {title: "HEALTH"}, {title: "TEMP", right: true, spare: 2},
		{title: "POWER", right: true, spare: 1}, {title: "UTIL", right: true}, {title: "MEMORY", right: true, spare: 3}, {title: "HOLDER", least: 14},
	}, rows)
}

func (l Load) utilization() cell { return cell{text: figure("%.0f%%", l.Utilization, 100)} }

func (l Load) memory() cell {
	return cell{text: partOf("%.1f", l.MemoryUsed, l.MemoryTotal, 1.0/gibibyte, " GiB")}
}

// holder names the first workload of a device, and counts the others.
func (r *Report) holder(uuid, instance string, free bool) cell {
	name, count := cell{text: unknown}, 0
	if free {
		name = cell{"free", green}
	}
	for i := range r.Workloads {
		if w := &r.Workloads[i]; w.UUID == uuid && w.Instance == instance {
			if count++; count == 1 {
				name = cell{w.shortTitle(), idle(w.Idle).colour}
			}
		}
	}
	if count > 1 {
		return cell{text: name.text + " +" + strconv.Itoa(count-1)}
	}
	return name
}

func (r *Report) workloadTable(p *page) {
	var rows [][]cell
	for i := range r.Workloads {
		w := &r.Workloads[i]
		user := w.User
		if w.Account != "" {
			user += ":" + w.Account
		}
		rows = append(rows, []cell{
			{text: place(w.Index, w.Instance)}, {text: w.title()}, {text: user}, w.processes(), {text: figure("%.0f%%", w.Utilization, 100)},
			{text: memory(w.Memory)}, {text: figure("%.0f W", w.Power, 1)}, {text: energy(w.Energy)}, idle(w.Idle), stalled(w.Stalled),
		})
	}
	p.table([]column{
		{title: "GPU"}, {title: "WORKLOAD", least: 18}, {title: "USER", least: 8, spare: 4}, {title: "PROCESS", least: 14, spare: 5},
		{title: "UTIL", right: true, spare: 2}, {title: "MEMORY", right: true, spare: 3}, {title: "POWER", right: true},
		{title: "ENERGY", right: true, spare: 1}, {title: "IDLE", right: true}, {title: "STALLED", right: true},
	}, rows)
}

// processes names the first process by its PID, which stays whole where the name is cut.
func (w *Workload) processes() cell {
	switch n := len(w.Processes); n {
	case 0:
		return cell{text: unknown}
	case 1:
		return cell{text: strings.TrimSpace(fmt.Sprint(w.Processes[0].PID, " ", w.Processes[0].Name))}
	default:
		return cell{text: fmt.Sprint(w.Processes[0].PID, " ", w.Processes[0].Name, " +", n-1)}
	}
}
