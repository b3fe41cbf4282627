package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/check"
	"gpu-textfile-collector/internal/report/text"
)

func plain(s string) text.Cell { return text.Cell{Text: s} }

func (r *Report) addGPUTable(page *text.Page) {
	modelColumn := text.Column{Title: "MODEL", MinWidth: 12, DropOrder: 4}
	if slices.ContainsFunc(r.GPUs, func(g GPU) bool { return g.Index == nil }) {
		modelColumn = text.Column{Title: "MODEL", MinWidth: len("00000000:00:00.0")} // it has that GPU's only name
	}
	columns := []text.Column{
		{Title: "GPU"},
		modelColumn,
		{Title: "HEALTH"},
		{Title: "TEMP", AlignRight: true, DropOrder: 2},
		{Title: "POWER", AlignRight: true, DropOrder: 1},
		{Title: "UTIL", AlignRight: true, DropOrder: 1},
		{Title: "MEMORY", AlignRight: true, DropOrder: 3},
		{Title: "HOLDER", MinWidth: 14},
	}
	var rows [][]text.Cell
	for i := range r.GPUs {
		rows = append(rows, r.rowsOfGPU(&r.GPUs[i])...)
	}
	page.Table(columns, rows)
}

// rowsOfGPU returns the card's row, and one for each of its MIG instances.
func (r *Report) rowsOfGPU(g *GPU) [][]text.Cell {
	number := model.Unknown
	name := g.PCIBusID
	if g.Index != nil {
		number = strconv.Itoa(*g.Index)
		name = cmp.Or(strings.TrimPrefix(strings.TrimPrefix(g.Model, "NVIDIA "), "GeForce "), g.PCIBusID)
	}
	rows := [][]text.Cell{{
		plain(number),
		plain(cmp.Or(name, model.Unknown)),
		{Text: g.Status, Colour: check.ColourOf(g.Status)},
		plain(figure("%.0f C", g.Temperature, 1)),
		plain(partOf("%.0f", g.Power, g.PowerLimit, 1, " W")),
		plain(percent(g.Utilization)),
		plain(g.memoryText()),
		r.holderOfCard(g),
	}}
	for _, instance := range g.Instances {
		rows = append(rows, []text.Cell{
			plain(number + "/" + instance.ID),
			plain("  MIG " + instance.Profile),
			{}, {}, {},
			plain(percent(instance.Utilization)),
			plain(instance.memoryText()),
			r.holder(g.UUID, instance.ID, instance.Free),
		})
	}
	return rows
}

func (l Load) memoryText() string {
	return partOf("%.1f", l.MemoryUsed, l.MemoryTotal, gibibyte, " GiB")
}

// holderOfCard says why a GPU has no readings, or else who has it.
func (r *Report) holderOfCard(g *GPU) text.Cell {
	if g.State != stateUp {
		return text.Cell{Text: strings.ReplaceAll(g.State, "_", " "), Colour: check.ColourOf(g.Status)}
	}
	holder := r.holder(g.UUID, "", g.Free)
	if len(g.Instances) > 0 && holder.Text == model.Unknown {
		return text.Cell{} // its instances say it
	}
	return holder
}

// holder names the first workload of a device, and counts the others.
func (r *Report) holder(uuid, instance string, free bool) text.Cell {
	var workloads []*Workload
	for i := range r.Workloads {
		if w := &r.Workloads[i]; w.UUID == uuid && w.Instance == instance {
			workloads = append(workloads, w)
		}
	}
	switch {
	case len(workloads) > 1:
		return plain(fmt.Sprintf("%s +%d", workloads[0].shortTitle(), len(workloads)-1))
	case len(workloads) == 1:
		return text.Cell{Text: workloads[0].shortTitle(), Colour: idleColour(workloads[0].Idle)}
	case free:
		return text.Cell{Text: "free", Colour: text.Green}
	default:
		return plain(model.Unknown)
	}
}

func (r *Report) addWorkloadTable(page *text.Page) {
	columns := []text.Column{
		{Title: "GPU"},
		{Title: "WORKLOAD", MinWidth: 18},
		{Title: "USER", MinWidth: 8, DropOrder: 5},
		{Title: "PROCESS", MinWidth: 14, DropOrder: 6},
		{Title: "UTIL", AlignRight: true, DropOrder: 3},
		{Title: "MEMORY", AlignRight: true, DropOrder: 4},
		{Title: "POWER", AlignRight: true, DropOrder: 1},
		{Title: "ENERGY", AlignRight: true, DropOrder: 2},
		{Title: "IDLE", AlignRight: true},
		{Title: "STALLED", AlignRight: true},
	}
	var rows [][]text.Cell
	for i := range r.Workloads {
		w := &r.Workloads[i]
		rows = append(rows, []text.Cell{
			plain(w.device()),
			plain(w.title()),
			plain(w.owner()),
			plain(w.processText()),
			plain(percent(w.Utilization)),
			plain(memory(w.Memory)),
			plain(figure("%.0f W", w.Power, 1)),
			plain(energy(w.Energy)),
			{Text: duration(w.Idle), Colour: idleColour(w.Idle)},
			{Text: duration(w.Stalled), Colour: text.Red},
		})
	}
	page.Table(columns, rows)
}

// device names a GPU or a MIG instance: 3/1 is instance 1 of GPU 3.
func (w *Workload) device() string {
	name := w.PCIBusID
	if w.Index != nil {
		name = strconv.Itoa(*w.Index)
	}
	if w.Instance != "" {
		name += "/" + w.Instance
	}
	return name
}

// title names a workload by its kind and its name.
func (w *Workload) title() string {
	if w.Kind == "" || model.IsJob(w.Kind) {
		return w.shortTitle()
	}
	return strings.ReplaceAll(w.Kind, "_", " ") + " " + w.shortTitle()
}

// shortTitle leaves out the kind, except for a job, whose name is only a number.
func (w *Workload) shortTitle() string {
	switch {
	case model.IsJob(w.Kind):
		return "job " + w.Name
	case w.Namespace != "":
		return w.Namespace + "/" + w.Name
	default:
		return cmp.Or(w.Name, "unknown")
	}
}

func (w *Workload) owner() string {
	if w.Account != "" {
		return w.User + ":" + w.Account
	}
	return w.User
}

// processText names the first process, and counts the others. The PID comes first, so that it stays
// whole where the name is shortened.
func (w *Workload) processText() string {
	if len(w.Processes) == 0 {
		return model.Unknown
	}
	first := strings.TrimSpace(fmt.Sprintf("%d %s", w.Processes[0].PID, w.Processes[0].Name))
	if others := len(w.Processes) - 1; others > 0 {
		return fmt.Sprintf("%s +%d", first, others)
	}
	return first
}
