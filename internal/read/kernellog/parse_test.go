package kernellog

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

func batchOf(next uint64, text string) observed.KernelLog {
	b := batch{KernelLog: observed.KernelLog{Next: next}}
	for line := range strings.Lines(text) {
		b.add([]byte(line))
	}
	return b.KernelLog
}

func tally(l xid.Log, text string) xid.Log {
	l = xid.Fold(l, &observed.Observation{KernelLog: batchOf(l.Next, text)}, nil)
	l.New = nil
	return l
}

func FuzzLog(f *testing.F) {
	for _, text := range []string{
		"NVRM: Xid (0000:3b:00): 13, Graphics Exception",
		"NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:00): 94, pid=4242, name=a, Contained",
		"NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', name=<unknown>, gone\n4,9,9,-;NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.",
		"NVRM: GPU at 0000:3b:00.0 has fallen off the bus.",
		`NVRM: The NVIDIA GPU 0000:3b:00.0\x0aNVRM: fallen off the bus`,
		"nvidia-nvswitch0: SXid (PCI:0000:c4:00.0): 20034, Fatal, Link 30\n SUBSYSTEM=pci",
		"NVRM: GPU 0000:40:00.0: RmInitAdapter failed! (0x11:0x22:333)",
		"NVRM: Xid (PCI:0000:3b:00): 145, RLW_CTRL Nonfatal XC0",
		"x): 79, y",
	} {
		f.Add("4,7,1500000,-,caller=T1;" + text + "\n")
	}
	address := regexp.MustCompile(`^[0-9A-F]{8}:[0-9A-F]{2}:[0-9A-F]{2}\.[0-7]$`)
	f.Fuzz(func(t *testing.T, text string) {
		once := tally(xid.Log{}, text)
		total := uint64(0)
		for _, c := range once.Counts {
			if total += c.Total; c.Total == 0 || c.Code < 0 || c.Class == "" || !address.MatchString(c.Address) {
				t.Errorf("malformed %+v", c)
			}
		}
		if total > uint64(strings.Count(text, "\n")+1) {
			t.Errorf("%d errors are more than there are lines", total)
		}
		if diff := cmp.Diff(once, tally(tally(xid.Log{}, text), text)); diff != "" {
			t.Errorf("a second read changed the tally:\n%s", diff)
		}

		name := strings.ReplaceAll(text, "\n", `\x0a`) // as the kernel escapes it
		named := tally(xid.Log{}, "4,0,0,-;NVRM: Xid (PCI:0000:3b:00): 31, pid=1, name="+name+", MMU Fault\n")
		if want := (xid.Key{Address: "00000000:3B:00.0", Code: 31, Class: xid.Application}); len(named.Counts) != 1 || named.Counts[0].Key != want {
			t.Errorf("a process's name made it %+v", named.Counts)
		}
		if forged := tally(xid.Log{}, "12,0,0,-;"+name); len(forged.Counts) > 0 {
			t.Errorf("user space made %+v", forged.Counts)
		}
	})
}
