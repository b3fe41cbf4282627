package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
		for _, call := range dev.FailedCalls[:min(len(dev.FailedCalls), maxCalls)] {
			c.note("%v", call)
		}
		if more := len(dev.FailedCalls) - maxCalls; more > 0 {
			c.note("and %d more calls failed; --log.level=debug names them", more)
		}
	}
}

// maxCalls keeps a GPU on which everything fails from filling the screen.
const maxCalls = 8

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

// partsHaving names the parts of a GPU that have a reading with the status.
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
	const width, indent, firstColumn = 100, 13, 30
	var lines strings.Builder
	column := firstColumn
	for i, name := range names {
		name = strings.TrimPrefix(name, "nvidia_")
		column += len(", ") + len(name)
		if column > width {
			lines.WriteString(",\n" + strings.Repeat(" ", indent))
			column = indent + len(name)
		} else if i > 0 {
			lines.WriteString(", ")
		}
		lines.WriteString(name)
	}
	return lines.String()
}
