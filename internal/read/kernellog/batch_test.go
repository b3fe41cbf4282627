package kernellog

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

func TestWhatALineSays(t *testing.T) {
	const gpu, sxid = "NVRM: Xid (PCI:0000:3b:00", "nvidia-nvswitch3: SXid (PCI:0000:3b:00.0): "
	for line, want := range map[string]observed.XidKind{
		gpu + "): 31, pid=4242, name=a, Ch 8":                        {Code: 31, PID: 4242},
		gpu + "): 79, pid='<unknown>', name=<unknown>, gone":         {Code: 79},
		gpu + "): 13, Graphics Exception, pid=7":                     {Code: 13},
		gpu + " GPU-I:05 GPU-CI:00): 94, pid=1, name=a, Contained":   {Code: 94, PID: 1, Instance: "5"},
		gpu + "): 145, RLW_CTRL Nonfatal XC0 i0 Link 02":             {Code: 145, NonFatal: true},
		gpu + "): 149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 00":       {Code: 149},
		gpu + "): 145, pid=1, name=a Fatal b, RLW_CTRL Nonfatal XC0": {Code: 145, PID: 1, NonFatal: true},
		gpu + "): 145, pid=1, name=a Nonfatal b, RLW_CTRL Fatal XC0": {Code: 145, PID: 1},
		sxid + "26006, SOE HALTED":                                   {Code: 26006, Switch: true},
		sxid + "12028, Non-fatal, Link 32":                           {Code: 12028, Switch: true, NonFatal: true},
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

func TestTheLogIsSkippedOnlyWhileJournaldAgrees(t *testing.T) {
	root := host.Root(t.TempDir())
	write := func(path string, data []byte) {
		if err := os.MkdirAll(filepath.Dir(root.Path(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root.Path(path), data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("dev/kmsg", []byte("4,7,1,-;NVRM: Xid (PCI:0000:3b:00): 48, DBE\n"))
	for _, c := range []struct {
		journal     []byte
		trust, skip bool
	}{
		{binary.NativeEndian.AppendUint64(nil, 7), true, true},
		{binary.NativeEndian.AppendUint64(nil, 7), false, false},
		{binary.NativeEndian.AppendUint64(nil, 8), true, false},
		{binary.NativeEndian.AppendUint64(nil, 0), true, false},
		{[]byte{7}, true, false},
	} {
		write(journalPosition, c.journal)
		got, err := (&Reader{Root: root}).Read(7, c.trust)
		if err != nil || got.Skipped != c.skip || (len(got.Xids) == 0) != c.skip {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}
