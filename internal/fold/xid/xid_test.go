package xid

import (
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func TestClassesAndRemedies(t *testing.T) {
	for _, c := range []struct {
		codes  []int
		kind   observed.XidKind
		class  string
		remedy Remedy
	}{
		{codes: []int{8, 11, 13, 31, 39, 43, 68, 85, 105, 126, 135, 139}, class: Application},
		{codes: []int{37, 45, 63, 92, 121, 154, 161, 171, 172}, class: Informational},
		{codes: []int{94}, class: Hardware},
		{codes: []int{46, 48, 62, 64, 74, 95, 109, 110, 119, 120, 136, 140, 143, 144, 150, 155, 156, 158, 175}, class: Hardware, remedy: Reset},
		{codes: []int{79, 151}, class: Hardware, remedy: Reboot},
		{codes: []int{54}, class: Hardware, remedy: CheckCables},
		{codes: []int{0, 78, 142, 159, 162, 170, 999}, class: Unknown},
		{codes: []int{144, 147, 150}, kind: observed.XidKind{NonFatal: true}, class: Informational},
		// A program may be named Nonfatal.
		{codes: []int{48}, kind: observed.XidKind{NonFatal: true}, class: Hardware, remedy: Reset},
		{codes: []int{13, 10006, 20034, 26006}, kind: observed.XidKind{Switch: true}, class: Hardware, remedy: Reboot},
		{codes: []int{10004, 10005, 28002}, kind: observed.XidKind{Switch: true}, class: Informational},
		{codes: []int{10004}, kind: observed.XidKind{Switch: true, ShutsDown: true}, class: Hardware, remedy: Reboot},
		{codes: []int{48, 12028}, kind: observed.XidKind{Switch: true, NonFatal: true}, class: Informational},
	} {
		for _, c.kind.Code = range c.codes {
			if key := keyOf(c.kind); key.Class != c.class || key.Remedy() != c.remedy || key.Meaning() == "" {
				t.Errorf("%+v is %s with remedy %d (%s)", c.kind, key.Class, key.Remedy(), key.Meaning())
			}
		}
	}
}

func TestANewXidIsDatedWithinItsInterval(t *testing.T) {
	const boot, hour = 1_700_000_000, 3600
	for name, c := range map[string]struct{ lastCycle, logged, want int64 }{
		"by the log":      {5*hour - 10, 5*hour - 4, 5*hour - 4},
		"after a suspend": {5*hour - 10, 2 * hour, 5 * hour},
		"a fast clock":    {5*hour - 10, 6 * hour, 5 * hour},
		"first cycle":     {0, 2 * hour, 2 * hour},
	} {
		o := &observed.Observation{Uptime: 5 * time.Hour, Date: time.Unix(boot+5*hour, 0)}
		o.KernelLog = observed.KernelLog{BootTime: boot, Xids: []observed.Xid{{Micros: uint64(c.logged) * 1e6}}}
		l := Fold(Log{CurrentAt: time.Duration(c.lastCycle) * time.Second}, o, nil)
		if got := l.Counts[0].Last - boot; got != float64(c.want) || l.New[0].Date != l.Counts[0].Last || l.CurrentAt != o.Uptime {
			t.Errorf("%s: dated %v s after the boot, want %d", name, got, c.want)
		}
	}
}

func TestNewErrorsAreNewOnce(t *testing.T) {
	gpus := []backend.Device{{Identity: backend.Identity{UUID: "GPU-a", PCIBusID: "00000000:3B:00.1"}}}
	o := &observed.Observation{KernelLog: observed.KernelLog{Next: 9, Xids: []observed.Xid{
		{XidKind: observed.XidKind{Address: "00000000:3B:00.0", Code: 31, PID: 7, Instance: "5"}, Repeats: 2, Sequence: 8},
		{XidKind: observed.XidKind{Address: "00000000:3B:00.0", Code: 31, PID: 8}, Sequence: 6},
	}}}
	l := Fold(Log{}, o, gpus)
	if e := l.New[0]; len(l.New) != 2 || e.GPU != "GPU-a" || e.PID != 7 || e.Instance != "5" || e.Count != 3 {
		t.Errorf("new: %+v", l.New)
	}
	l = Fold(l, &observed.Observation{KernelLog: observed.KernelLog{Next: 9}}, gpus)
	if c := l.Counts[0]; len(l.New) != 0 || c.Total != 4 || !c.Since(8) || c.Since(9) {
		t.Errorf("a cycle later: %+v", l)
	}
}

func TestCountsOfTheFirstRelease(t *testing.T) {
	ecc, link := Count{Key: Key{Code: 48, Class: Hardware}}, Count{Key: Key{Code: 145, Class: Hardware}}
	if !ecc.Since(0) || ecc.Since(1) || link.Since(0) {
		t.Error("an Xid 48 should count until it is acknowledged, and a link error that may be harmless should not")
	}
}
