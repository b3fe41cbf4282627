package kernellog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/observed"
)

func TestWhatALineSays(t *testing.T) {
	const gpu, sxid = "NVRM: Xid (PCI:0000:3b:00", "nvidia-nvswitch3: SXid (PCI:0000:3b:00.0): "
	for line, want := range map[string]observed.XidKind{
		gpu + "): 31, pid=4242, name=a, Ch 8":                          {Code: 31, PID: 4242},
		gpu + "): 79, pid='<unknown>', name=<unknown>, gone":           {Code: 79},
		gpu + "): 13, Graphics Exception, pid=7":                       {Code: 13},
		gpu + " GPU-I:05 GPU-CI:00): 94, pid=1, name=a, Contained":     {Code: 94, PID: 1, Instance: "5"},
		gpu + "): 145, RLW_CTRL Nonfatal XC0 i0 Link 02":               {Code: 145, NonFatal: true},
		gpu + "): 149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 00":         {Code: 149},
		gpu + "): 145, pid=1, name=a Fatal b, RLW_CTRL Nonfatal XC0":   {Code: 145, PID: 1, NonFatal: true},
		gpu + "): 145, pid=1, name=a Nonfatal b, RLW_CTRL Fatal XC0":   {Code: 145, PID: 1},
		sxid + "26006, SOE HALTED":                                     {Code: 26006, Switch: true},
		sxid + "10004, TSENSE OVERT Threshold Exceeded. Shutting Down": {Code: 10004, Switch: true, ShutsDown: true},
		sxid + "12028, Non-fatal, Link 32":                             {Code: 12028, Switch: true, NonFatal: true},
	} {
		want.Address = "00000000:3B:00.0"
		got := batchOf(3, "4,3,77,-;"+line+"\n").Xids
		if diff := cmp.Diff([]observed.Xid{{XidKind: want, Sequence: 3, Micros: 77, Line: line}}, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", line, diff)
		}
	}
}

func TestAStormStaysSmallAndHidesNothing(t *testing.T) {
	var text strings.Builder
	const storm = 100_000
	for i := range storm {
		fmt.Fprintf(&text, "4,%d,1,-;NVRM: Xid (PCI:0000:3b:00): 45, pid=%d, name=a, Ch 8\n", i, i+1)
	}
	fmt.Fprintf(&text, "4,%d,1,-;NVRM: Xid (PCI:0000:3b:00): 48, %s\n", storm, strings.Repeat("x", 5000))
	got := batchOf(0, text.String())
	total := uint64(0)
	for _, x := range got.Xids {
		total += 1 + x.Repeats
	}
	if last := got.Xids[len(got.Xids)-1]; total != storm+1 || len(got.Xids) > detailedXids+2 || last.Code != 48 || len(last.Line) != maxLine {
		t.Errorf("%d errors in %d entries, the last of code %d and %d bytes", total, len(got.Xids), last.Code, len(last.Line))
	}
}

func TestOldRecordsCostNoAllocation(t *testing.T) {
	b := batch{KernelLog: observed.KernelLog{Next: 5000}}
	line := []byte("4,17,123456,-;NVRM: Xid (PCI:0000:3b:00): 48, DBE\n")
	if n := testing.AllocsPerRun(10, func() { b.add(line) }); n > 0 || len(b.Xids) > 0 {
		t.Errorf("%v allocations, and %v", n, b.Xids)
	}
}

func TestOnlyFatalAdapterLinesCount(t *testing.T) {
	for line, fatal := range map[string]bool{
		"poll_health:801:(pid 0): device's health compromised - reached miss count":                     true,
		"wait_func:1008:(pid 73): 2RST_QP(0x50a) timeout. Will cause a leak of a command resource":      true,
		"print_health_info:431:(pid 0): synd 0x8: unrecoverable hardware error":                         true,
		"poll_health:971:(pid 0): Fatal error 1 detected":                                               true,
		"Port module event[error]: module 0, Cable error, High Temperature":                             false,
		"mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (27W).":              false,
		"mlx5_cmd_out_err:838:(pid 1): ACCESS_REG(0x805) op_mod(0x1) failed, status bad parameter(0x3)": false,
	} {
		line = "mlx5_core 0000:0c:00.1: " + line
		var want []observed.DeviceLine
		if fatal {
			want = []observed.DeviceLine{{Address: "00000000:0C:00.1", Sequence: 3, Line: line}}
		}
		if diff := cmp.Diff(want, batchOf(3, "3,3,77,-;"+line+"\n").AdapterFaults); diff != "" {
			t.Errorf("%s: -want +got:\n%s", line, diff)
		}
		if forged := batchOf(3, "11,3,77,-;"+line+"\n").AdapterFaults; len(forged) > 0 {
			t.Errorf("user space wrote %v", forged)
		}
	}
}
