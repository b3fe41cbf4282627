package doctor

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
)

func (e *exam) checkGPUs(in *collector.Input, faults []cycle.Fault) {
	e.section("Driver")
	s := &in.Snapshot
	if s.Fault == nil {
		e.ok("%s library loaded; driver %s, CUDA %s, GPUs: %d",
			e.Source.Name, cmp.Or(s.Driver.Version, "unknown"), cmp.Or(s.Driver.CUDAVersion, "unknown"), s.Driver.Count)
	}
	e.reportFaults(faults, collector.Driver)

	for i := range s.Devices {
		dev := &s.Devices[i]
		if !dev.Up() {
			continue
		}
		e.section(fmt.Sprintf("\nGPU %d: %s, %s", dev.Index, dev.Name, dev.UUID))
		switch dev.Readings[backend.PersistenceMode] {
		case backend.Value(1):
			e.ok("persistence mode is on")
		case backend.Value(0):
			e.note("persistence mode is off, so an idle GPU may start slowly; `systemctl enable --now nvidia-persistenced` turns it on")
		}
		names := func(status backend.Status) string { return wrap(collector.Having(status, e.Collectors, dev)) }
		if list := names(backend.Unsupported); list != "" {
			e.note("does not support %s", list)
		}
		if list := names(backend.NoPermission); list != "" {
			e.problem("no permission to read "+list, "run as root")
		}
		if list := names(backend.Failed); list != "" {
			e.problem("cannot read "+list, fmt.Sprintf("compare with `nvidia-smi -q -i %d`, and look for NVRM lines in `dmesg`", dev.Index))
		}
	}
}

// reportFaults reports the faults of a source, and whether there were any.
func (e *exam) reportFaults(faults []cycle.Fault, source collector.Source) (found bool) {
	for _, f := range faults {
		if f.Source == source {
			e.problem(f.Problem, f.Advice)
			found = true
		}
	}
	return found
}

// wrap joins names into lines that fit the report.
func wrap(names []string) string {
	const width, indent = 100, 13
	var text strings.Builder
	column := 30
	for i, name := range names {
		name = strings.TrimPrefix(name, "nvidia_")
		if column += len(name) + 2; column > width {
			text.WriteString(",\n" + strings.Repeat(" ", indent))
			column = indent + len(name)
		} else if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(name)
	}
	return text.String()
}

func (e *exam) listProcesses(in *collector.Input) {
	if in.Snapshot.Fault != nil {
		return
	}
	e.section("\nProcesses")
	const most = 50
	table := tabwriter.NewWriter(e.out, 0, 0, 2, ' ', 0)
	count := 0
	for i := range in.Ledger.Processes {
		p := &in.Ledger.Processes[i]
		if !p.Now.Listed {
			continue
		}
		if count++; count == 1 {
			fmt.Fprintln(table, "  GPU\tPID\tNAME\tUSER\tKIND\tWORKLOAD\tMiB\tSM%")
		}
		if count <= most {
			fmt.Fprintf(table, "  %d\t%d\t%s\t%s\t%s\t%s\t%s\t%s\n", p.Index, p.PID, cell(p.Name), cell(p.User), cell(p.Kind),
				cell(strings.TrimPrefix(p.Namespace+"/"+p.Workload, "/")), number(p.Now.Memory.Times(1.0/(1<<20))), number(p.Now.SM))
		}
	}
	_ = table.Flush()
	if count == 0 {
		e.note("none is listed")
	} else if count > most {
		e.note("and %d more", count-most)
	}
}

// cell escapes a name, which its user chose and which could otherwise drive root's terminal.
func cell(name string) string {
	quoted := strconv.Quote(cmp.Or(name, "-"))
	return quoted[1 : len(quoted)-1]
}

func number(r backend.Reading) string {
	if !r.OK() {
		return "-"
	}
	return strconv.Itoa(int(r.Value))
}
