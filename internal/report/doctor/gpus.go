package doctor

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/text"
)

func (c *checkup) checkGPUs() {
	c.section("Driver")
	s := &c.view.Snapshot
	if s.Fault == nil {
		c.ok("%s library loaded; driver %s, CUDA %s, GPUs: %d",
			c.Target.Name, cmp.Or(s.Driver.Version, "unknown"), cmp.Or(s.Driver.CUDAVersion, "unknown"), s.Driver.Count)
	}
	c.reportNotices(observed.FromDriver)

	for i := range s.Devices {
		dev := &s.Devices[i]
		if !dev.Up() {
			continue
		}
		c.section(fmt.Sprintf("\nGPU %d: %s, %s", dev.Index, dev.Name, dev.UUID))
		switch dev.Readings[backend.PersistenceMode] {
		case backend.Value(1):
			c.ok("persistence mode is on")
		case backend.Value(0):
			c.note("persistence mode is off, so an idle GPU may start slowly; `systemctl enable --now nvidia-persistenced` turns it on")
		}
		names := func(status backend.Status) string { return wrap(collector.Having(status, c.Collectors, dev)) }
		if list := names(backend.Unsupported); list != "" {
			c.note("does not support %s", list)
		}
		if list := names(backend.NoPermission); list != "" {
			c.problem("no permission to read "+list, "run as root")
		}
		if list := names(backend.Failed); list != "" {
			c.problem("cannot read "+list, fmt.Sprintf("compare with `nvidia-smi -q -i %d`, and look for NVRM lines in `dmesg`", dev.Index))
		}
	}
}

// wrap joins names into lines that fit the report.
func wrap(names []string) string {
	const width, indent = 100, 13
	var lines strings.Builder
	column := 30
	for i, name := range names {
		name = strings.TrimPrefix(name, "nvidia_")
		if column += len(name) + 2; column > width {
			lines.WriteString(",\n" + strings.Repeat(" ", indent))
			column = indent + len(name)
		} else if i > 0 {
			lines.WriteString(", ")
		}
		lines.WriteString(name)
	}
	return lines.String()
}

func (c *checkup) listProcesses() {
	if c.view.Snapshot.Fault != nil {
		return
	}
	c.section("\nProcesses")
	const most = 50
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	count := 0
	for i := range c.view.Ledger.Processes {
		p := &c.view.Ledger.Processes[i]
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
		c.note("none is listed")
	} else if count > most {
		c.note("and %d more", count-most)
	}
}

func cell(name string) string { return text.Safe(cmp.Or(name, "-")) }

func number(r backend.Reading) string {
	if !r.OK() {
		return "-"
	}
	return strconv.Itoa(int(r.Value))
}
