package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// A kernelLog writes records to the made-up host's dev/kmsg, a millisecond apart.
type kernelLog struct {
	h                *host
	text             strings.Builder
	sequence, micros int
}

func (k *kernelLog) add(priority int, messages ...string) {
	for _, message := range messages {
		k.micros += 1000
		fmt.Fprintf(&k.text, "%d,%d,%d,-;%s\n", priority, k.sequence, k.micros, message)
		k.sequence++
	}
	k.h.Write("dev/kmsg", k.text.String())
}

func xidLine(code int) string {
	return fmt.Sprintf("NVRM: Xid (PCI:0000:3b:00): %d, pid=4242, name=python3, Ch 00000008", code)
}

func xids(code int, class string, count int) string {
	return fmt.Sprintf(`nvidia_xid_errors_total{minor="0",pci_bus_id="00000000:3B:00.0",xid="%d",class=%q} %d`, code, class, count)
}

func TestXidLineShapes(t *testing.T) {
	const (
		fell      = "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus."
		companion = "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus."
		sxid      = "nvidia-nvswitch0: SXid (PCI:0000:c4:00.0): "
	)
	once := []string{xids(79, "hardware", 1)}
	for name, c := range map[string]struct{ lines, want []string }{
		"no PCI prefix":   {[]string{"NVRM: Xid (0000:3b:00): 13, Graphics Exception"}, []string{xids(13, "application", 1)}},
		"PID alone":       {[]string{"NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus."}, once},
		"PID and name":    {[]string{xidLine(31)}, []string{xids(31, "application", 1)}},
		"unknown process": {[]string{"NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus."}, once},
		"no process":      {[]string{fell}, once},
		"MIG":             {[]string{"NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:00): 94, pid=1, name=a, Contained", "NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 94, x"}, []string{xids(94, "hardware", 2)}},
		"companion alone": {[]string{companion}, once},
		"old companion":   {[]string{"NVRM: GPU at 0000:3b:00.0 has fallen off the bus."}, once},
		"long companion":  {[]string{`NVRM: The NVIDIA GPU 0000:3b:00.0\x0aNVRM: (PCI ID: 10de:2330) installed in this system has\x0aNVRM: fallen off the bus and is not responding to commands.`}, once},
		"79, companion":   {[]string{"NVRM: GPU at PCI:0000:3b:00: " + rig.UUID(0), fell, companion}, once},
		"companion, 79":   {[]string{companion, fell}, once},
		"a repeat":        {[]string{xidLine(13), xidLine(13) + "\n SUBSYSTEM=pci", xidLine(13)}, []string{xids(13, "application", 3)}},
		"62, 45":          {[]string{xidLine(62), xidLine(45) + " caused by previous Xid 62"}, []string{xids(62, "hardware", 1), xids(45, "informational", 1)}},
		"unknown code":    {[]string{xidLine(999)}, []string{xids(999, "unknown", 1)}},
		"a forged name":   {[]string{"NVRM: Xid (PCI:0000:3b:00): 31, pid=1, name=a): 79, pid=2, MMU Fault", "traps: " + fell}, []string{xids(31, "application", 1)}},
		"another GPU":     {[]string{"NVRM: Xid (PCI:0001:3b:00): 48, DBE"}, []string{`nvidia_xid_errors_total{minor="",pci_bus_id="00000001:3B:00.0"} 1`}},
		"SXid": {[]string{sxid + "20034, Fatal, Link 30 LTSSM Fault Up", sxid + "20034, Severity 1 Engine instance 30", sxid + "20034, Data {0x1}", sxid + "01028, Non-fatal, Link 1"},
			[]string{`nvidia_sxid_errors_total{pci_bus_id="00000000:C4:00.0",xid="20034",class="hardware"} 1`, `nvidia_sxid_errors_total{xid="1028",class="informational"} 1`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1))
			h.Binary = plain
			log := &kernelLog{h: h}
			for _, line := range c.lines { // a cycle may fall between any two
				log.add(4, line)
				h.run(0)
			}
			o := h.run(0).says().has(c.want...)
			same(t, len(c.want), len(o.Select("nvidia_xid_errors_total"))+len(o.Select("nvidia_sxid_errors_total")))
		})
	}
}

func TestXidsAcrossRunsFaultsAndFloods(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	log := &kernelLog{h: h, micros: 41_999_000}
	log.add(4, xidLine(48))
	log.add(11, xidLine(79))
	log.add(12, xidLine(48))
	h.run(0).has(xids(48, "hardware", 1), "nvidia_xid_last_timestamp_seconds 1700000042", "gpu_textfile_kernel_log_records_lost_total 0")

	h.Scenario("fault nvmlInit_v2 9")
	log.add(4, strings.Split(strings.Repeat(xidLine(45)+"|", 10_000), "|")...)
	h.run(3).has(xids(45, "informational", 10_000), `gpu_textfile_collector_success{collector="xid"} 1`)

	h.Scenario()
	log.text.Reset() // the ring buffer has wrapped
	log.sequence += 17
	log.add(4, xidLine(48))
	h.run(3).has(`nvidia_error{reason="missing"} 1`, xids(48, "hardware", 2), xids(45, "informational", 10_000), "gpu_textfile_kernel_log_records_lost_total 17")

	h.Write("proc/sys/kernel/random/boot_id", "second-boot")
	h.Write("dev/kmsg", "")
	h.run(0).lacks("nvidia_xid_")
}

func TestForbiddenKernelLog(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	rig.Must(os.Chmod(h.Root+"/dev/kmsg", 0))
	o := h.finish(h.unprivileged()).says("permission denied", "CAP_SYSLOG", "--no-collector.xid").
		has(`gpu_textfile_collector_success{collector="xid"} 0`, "nvidia_temperatures 59").lacks("gpu_textfile_kernel_log_records_lost_total")
	same(t, 0, o.code)
}

func TestAnXidAfterASuspendIsDatedNow(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	before := h.run(0).Sum("gpu_textfile_last_run_timestamp_seconds")
	(&kernelLog{h: h}).add(4, xidLine(48)) // a millisecond after the boot, by the log's clock
	if got := h.run(0).Sum("nvidia_xid_last_timestamp_seconds"); got < before {
		t.Errorf("dated %.0f s before the last cycle", before-got)
	}
}
