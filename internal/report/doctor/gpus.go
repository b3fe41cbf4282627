package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/text"
)

func (c *checkup) checkGPUs(ctx context.Context) {
	c.section("Driver")
	s := &c.view.Snapshot
	if s.Fault == nil {
		c.ok("%s library loaded; driver %s, CUDA %s, GPUs: %d",
			c.Target.Name, cmp.Or(s.Driver.Version, "unknown"), cmp.Or(s.Driver.CUDAVersion, "unknown"), s.Driver.Count)
	}
	for _, path := range []string{s.Driver.Library, s.Driver.EngineLibrary} {
		if path != "" {
			c.ok("from %s", text.Safe(path))
		}
	}
	c.reportNotices(observed.FromDriver)
	c.checkStartTime(ctx)

	for i := range s.Devices {
		dev := &s.Devices[i]
		if !dev.Up() && len(dev.FailedCalls) == 0 {
			continue
		}
		c.section(fmt.Sprintf("\nGPU %d: %s, %s", dev.Index, cmp.Or(dev.Name, dev.PCIBusID), cmp.Or(dev.UUID, "not read yet")))
		if dev.Asleep {
			c.ok("is asleep, and was left alone")
		} else if dev.Up() {
			c.checkReadings(dev)
		}
		for _, call := range dev.FailedCalls[:min(len(dev.FailedCalls), mostCalls)] {
			c.note("%v", call)
		}
		if more := len(dev.FailedCalls) - mostCalls; more > 0 {
			c.note("and %d more calls failed; --log.level=debug names them", more)
		}
	}
}

// mostCalls keeps a GPU on which everything fails from filling the screen.
const mostCalls = 8

func (c *checkup) checkReadings(dev *backend.Device) {
	switch dev.Readings[backend.PersistenceMode] {
	case backend.Value(1):
		c.ok("persistence mode is on")
	case backend.Value(0):
		c.note("persistence mode is off, so an idle GPU may start slowly, and its energy counter may restart:")
		c.line("", "idle draw, and a job's energy before its first cycle, then go uncounted.")
		c.line("", "`systemctl enable --now nvidia-persistenced` turns it on")
	}
	if list := wrap(collector.Having(backend.Unsupported, c.Collectors, dev)); list != "" {
		c.note("does not support %s", list)
	}
	names := func(status backend.Status) string {
		return wrap(append(collector.Having(status, c.Collectors, dev), partsHaving(status, dev)...))
	}
	if list := names(backend.NoPermission); list != "" {
		c.problem("no permission to read "+list, "run as root")
	}
	if list := names(backend.Failed); list != "" {
		c.problem("cannot read "+list, fmt.Sprintf("compare with `nvidia-smi -q -i %d`, and look for NVRM lines in `dmesg`", dev.Index))
	}
}

// partsHaving names the lists of a GPU in which something has a status.
func partsHaving(status backend.Status, dev *backend.Device) (names []string) {
	is := func(r backend.Reading) bool { return r.Status == status }
	onLink := func(l backend.Link) bool {
		return slices.ContainsFunc([]backend.Reading{l.Up, l.Transmitted, l.Received, l.Replays, l.Recoveries, l.CRCErrors, l.PacketErrors}, is)
	}
	onInstance := func(in backend.Instance) bool { return slices.ContainsFunc(in.Readings[:], is) }
	if dev.SampleStatus == status {
		names = append(names, "the processes' utilization")
	}
	if dev.LinkStatus == status || slices.ContainsFunc(dev.Links, onLink) {
		names = append(names, "NVLinks")
	}
	if dev.InstanceStatus == status || slices.ContainsFunc(dev.Instances, onInstance) {
		names = append(names, "MIG instances")
	}
	return names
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
