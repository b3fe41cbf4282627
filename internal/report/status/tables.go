package status

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/report/text"
)

func (r *Report) gpuTable(p *text.Page) {
	var rows [][]text.Cell
	for _, g := range r.GPUs {
		number, holder := unknown, text.Cell{}
		if g.Index != nil {
			number, holder = place(*g.Index, ""), r.holder(g.UUID, "", g.Free)
		}
		if g.Index == nil {
			g.Model = ""
		}
		if g.State != stateUp {
			holder = text.Cell{Text: strings.ReplaceAll(g.State, "_", " "), Colour: severity(g.Status).Colour}
		} else if len(g.Instances) > 0 && holder.Text == unknown {
			holder = text.Cell{}
		}
		rows = append(rows, []text.Cell{
			{Text: number}, {Text: cmp.Or(strings.TrimPrefix(strings.TrimPrefix(g.Model, "NVIDIA "), "GeForce "), g.PCIBusID, unknown)}, severity(g.Status),
			{Text: figure("%.0f C", g.Temperature, 1)}, {Text: partOf("%.0f", g.Power, g.PowerLimit, 1, " W")}, g.utilization(), g.memory(), holder,
		})
		for _, in := range g.Instances {
			rows = append(rows, []text.Cell{
				{Text: number + "/" + in.ID}, {Text: "  MIG " + in.Profile}, {}, {}, {}, in.utilization(), in.memory(), r.holder(g.UUID, in.ID, in.Free),
			})
		}
	}
	p.Table([]text.Column{
		{Title: "GPU"}, {Title: "MODEL", MinWidth: 12, DropOrder: 4}, {Title: "HEALTH"}, {Title: "TEMP", AlignRight: true, DropOrder: 2},
		{Title: "POWER", AlignRight: true, DropOrder: 1}, {Title: "UTIL", AlignRight: true}, {Title: "MEMORY", AlignRight: true, DropOrder: 3}, {Title: "HOLDER", MinWidth: 14},
	}, rows)
}

func (l Load) utilization() text.Cell { return text.Cell{Text: figure("%.0f%%", l.Utilization, 100)} }

func (l Load) memory() text.Cell {
	return text.Cell{Text: partOf("%.1f", l.MemoryUsed, l.MemoryTotal, 1.0/gibibyte, " GiB")}
}

// holder names the first workload of a device, and counts the others.
func (r *Report) holder(uuid, instance string, free bool) text.Cell {
	name, count := text.Cell{Text: unknown}, 0
	if free {
		name = text.Cell{Text: "free", Colour: text.Green}
	}
	for i := range r.Workloads {
		if w := &r.Workloads[i]; w.UUID == uuid && w.Instance == instance {
			if count++; count == 1 {
				name = text.Cell{Text: w.shortTitle(), Colour: idle(w.Idle).Colour}
			}
		}
	}
	if count > 1 {
		return text.Cell{Text: name.Text + " +" + strconv.Itoa(count-1)}
	}
	return name
}

func (r *Report) workloadTable(p *text.Page) {
	var rows [][]text.Cell
	for i := range r.Workloads {
		w := &r.Workloads[i]
		user := w.User
		if w.Account != "" {
			user += ":" + w.Account
		}
		rows = append(rows, []text.Cell{
			{Text: place(w.Index, w.Instance)}, {Text: w.title()}, {Text: user}, w.processes(), {Text: figure("%.0f%%", w.Utilization, 100)},
			{Text: memory(w.Memory)}, {Text: figure("%.0f W", w.Power, 1)}, {Text: energy(w.Energy)}, idle(w.Idle), stalled(w.Stalled),
		})
	}
	p.Table([]text.Column{
		{Title: "GPU"}, {Title: "WORKLOAD", MinWidth: 18}, {Title: "USER", MinWidth: 8, DropOrder: 4}, {Title: "PROCESS", MinWidth: 14, DropOrder: 5},
		{Title: "UTIL", AlignRight: true, DropOrder: 2}, {Title: "MEMORY", AlignRight: true, DropOrder: 3}, {Title: "POWER", AlignRight: true},
		{Title: "ENERGY", AlignRight: true, DropOrder: 1}, {Title: "IDLE", AlignRight: true}, {Title: "STALLED", AlignRight: true},
	}, rows)
}

// processes names the first process by its PID, which stays whole where the name is cut.
func (w *Workload) processes() text.Cell {
	switch n := len(w.Processes); n {
	case 0:
		return text.Cell{Text: unknown}
	case 1:
		return text.Cell{Text: strings.TrimSpace(fmt.Sprint(w.Processes[0].PID, " ", w.Processes[0].Name))}
	default:
		return text.Cell{Text: fmt.Sprint(w.Processes[0].PID, " ", w.Processes[0].Name, " +", n-1)}
	}
}
