package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// Xid is the problem of a GPU, or for NVSwitches of the host, that has logged an error which needs an action.
const Xid = "xid"

func kernelLogRules() []rule {
	return []rule{{
		name: Xid, severity: Critical, sources: observed.Sources{observed.FromKernelLog},
		host:   func(j *judge) finding { return j.findXids(Subject{}) },
		gpu:    func(j *judge, g *gpu) finding { return j.findXids(g.Subject) },
		accept: acceptKernelLog, latches: true,
	}}
}

// graveXids returns a subject's errors that need an action and are not acknowledged, the largest remedy first.
func (j *judge) graveXids(s Subject) (grave []xid.Count) {
	for _, c := range j.Xids.Counts {
		needsAction := c.Class == xid.Hardware && c.Remedy() != xid.Nothing
		if needsAction && j.isOf(s, c.Key) && c.Since(j.Memory.mark(logMark(s))) {
			grave = append(grave, c)
		}
	}
	slices.SortStableFunc(grave, func(a, b xid.Count) int { return int(b.Remedy() - a.Remedy()) })
	return grave
}

func (j *judge) isOf(s Subject, key xid.Key) bool {
	if key.Switch || s.IsHost() {
		return key.Switch && s.IsHost()
	}
	if dev := xid.GPUAt(j.Devices, key.Address); dev != nil {
		return SubjectOf(dev, j.Driver) == s
	}
	return key.Address == s.Address
}

func (j *judge) findXids(s Subject) finding {
	all := j.graveXids(s)
	counted := slices.DeleteFunc(slices.Clone(all), func(c xid.Count) bool { return j.Ignore.hasXid(strconv.Itoa(c.Code)) })
	if len(counted) > 0 && len(counted) < len(all) {
		// An ignored Xid may ask for more than the others do, and an open driver must not be in the way of that.
		ignored := j.describeXids(s, slices.DeleteFunc(all, func(c xid.Count) bool { return slices.Contains(counted, c) })).Problem
		ignored.Name = Xid
		ignored.Subject = s
		j.Ignored = append(j.Ignored, ignored)
	}
	if len(counted) > 0 {
		return j.describeXids(s, counted)
	}
	return j.describeXids(s, all)
}

// describeXids makes one problem of some errors, with the remedy of the first.
func (j *judge) describeXids(s Subject, grave []xid.Count) finding {
	if len(grave) == 0 {
		return finding{}
	}
	var codes, descriptions []string
	for _, c := range grave {
		codes = append(codes, strconv.Itoa(c.Code))
		descriptions = append(descriptions, fmt.Sprintf("%s (%s)", xidName(c.Key), c.Meaning()))
	}
	f := found(Reboot, descriptions[0], adviseReboot).withDetail("the kernel log has " + ListSome(descriptions, 5))
	f.Xids = strings.Join(codes, " ")
	switch grave[0].Remedy() {
	case xid.Reset:
		f.Action = Reset
		f.Advice = j.gpuOf(s).adviseReset()
	case xid.CheckCables:
		f.Action = Inspect
		f.Advice = "power the host off, and check the card's power cables"
	}
	if logged := find(j.Xids.New, func(e xid.Error) bool { return e.Key == grave[0].Key }); logged != nil {
		f.Line = logged.Line
	}
	return f.fromHistory()
}

func xidName(key xid.Key) string {
	if key.Switch {
		return fmt.Sprintf("SXid %d at %s", key.Code, key.Address)
	}
	return fmt.Sprint("Xid ", key.Code)
}

// logMark names how much of the kernel log is acknowledged for a device, or for the host's switches.
func logMark(s Subject) string {
	if s.IsHost() {
		return "kernel_log"
	}
	return "kernel_log/" + s.Address
}

func (j *judge) isUnacknowledged(s Subject, line observed.DeviceLine) bool {
	return line.Sequence >= j.Memory.mark(logMark(s))
}

// acceptKernelLog leaves out what this cycle is the first to read: the operator cannot have seen it.
func acceptKernelLog(j *judge, s Subject) {
	j.Memory.setMark(logMark(s), max(j.XidsReported, j.Memory.mark(logMark(s))))
}
