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

func TestOnlyFatalLinesOfAnAdapterCount(t *testing.T) {
	for message, want := range map[string]int{
		"poll_health:835:(pid 0): device's health compromised - reached miss count":                     1,
		"wait_func:1137:(pid 9): DESTROY_CQ(0x401) timeout. Will cause a leak of a command resource":    1,
		"print_health_info:431:(pid 0): synd 0x8: unrecoverable hardware error":                         1,
		"poll_health:819:(pid 0): Fatal error 3 detected":                                               1,
		"Port module event[error]: module 0, Cable error, High Temperature":                             0,
		"mlx5_pcie_event:299:(pid 9): Detected insufficient power on the PCIe slot (27W).":              0,
		"mlx5_cmd_out_err:838:(pid 9): ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2)": 0,
	} {
		line := "mlx5_core 0000:1a:00.0: " + message + "\n"
		faults := batchOf(0, "3,0,0,-;"+line).AdapterFaults
		if len(faults) != want || (want > 0 && faults[0].Address != "00000000:1A:00.0") {
			t.Errorf("%s gave %+v", message, faults)
		}
		if faults := batchOf(0, "12,0,0,-;"+line).AdapterFaults; len(faults) > 0 {
			t.Errorf("user space made %+v", faults)
		}
	}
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
