package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

const excludeShared = "--collector.energy.shared=exclude"

// byHand returns the same host, as a person's shell sees it.
func (h *host) byHand() *host {
	copied := *h.Host
	copied.Env = nil
	return &host{&copied, h.t}
}

// printed returns the metrics of a run with --output.stdout.
func (h *host) printed(args ...string) *output {
	h.t.Helper()
	printer := h.byHand()
	printer.Out = ""
	return h.parse(printer.run(0, append(args, "--output.stdout")...).stdout)
}

func TestAnErrorInReadingTheStateCostsOnlyThatCycle(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	total := 0
	h.underSystemd()
	for _, file := range []string{`/state\.json$`, `/boot_id$`} {
		costly := 0
		for n := 1; ; n++ {
			total += 8
			h.meter(total)
			o, failed := h.runFailing(file, n, syscall.ENFILE)
			if failed == "" {
				break
			}
			o.has("nvidia_up 1")
			if o.code == 3 {
				o.says("too many open files").lacks("nvidia_tenant_")
				costly++
			}
			h.run(0).says().credited(total)
		}
		if costly == 0 {
			t.Errorf("no error on %s was noticed", file)
		}
	}
	same(t, "", rig.ReadFile(h.State+"/state.json.unreadable"))
}

func TestALookByHandLeavesTheServicesAccountsAlone(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	h.underSystemd()
	h.run(0, excludeShared)
	before := rig.ReadFile(h.State + "/state.json")

	h.meter(40)
	h.printed("--collector.process.retention=0s").credited(40)
	elsewhere := h.byHand()
	elsewhere.Out = t.TempDir()
	elsewhere.run(0).credited(40)
	same(t, before, rig.ReadFile(h.State+"/state.json"))
	same(t, []string{"gpu_textfile.prom"}, names(h.Out))

	// Into the service's own directory, it keeps the service's accounts by the service's rules.
	h.byHand().run(0).has("nvidia_tenant_energy_joules_total 40", `nvidia_energy_unattributed_joules_total{minor="1"} 40`)
	h.meter(48)
	h.run(0, excludeShared).has("nvidia_tenant_energy_joules_total 48")
	h.printed().has("nvidia_tenant_energy_joules_total 48")
	h.meter(56)
	h.byHand().run(0, "--collector.process.retention=1h").has("nvidia_tenant_energy_joules_total 56")
}

func TestPrintingAloneKeepsTheHostsAccounts(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	rig.Must(os.RemoveAll(h.State))
	h.printed()
	h.meter(8)
	h.printed().credited(8)
	h.meter(16)
	h.run(0).credited(16)
}

func TestDaemonGoesOnFromMemoryWhileItCannotSave(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	d := newDisk(t)
	h.State = d.path
	rig.Must(os.Remove(h.Out + "/gpu_textfile.prom"))
	h.daemon()
	h.await("nvidia_tenant_energy_joules_total 0")
	d.shell(diskFaults[0].begin)
	h.await(`gpu_textfile_collector_success{collector="energy"} 0`)

	// The process comes and goes while nothing is saved.
	h.startIn(4, session)
	visit := func(n int, process string) {
		h.meter(0, rig.Card("h100", 2), joules(n), process, "[driver]")
		h.awaitCycles(2)
	}
	visit(0, onGPU(4))
	visit(40, onGPU(4))
	visit(40, "")
	d.shell(diskFaults[0].end)
	h.await(`my_gpu_process_energy_joules{pid="4"} 40`)
}

func TestAReaderThatStallsHoldsUpNoOtherRun(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(8))
	out := h.Out
	h.Out = ""
	h.logCalls()
	reader, writer, err := os.Pipe()
	rig.Must(err)
	defer reader.Close()
	cmd := h.Command("--output.stdout")
	cmd.Stdout = writer
	stalled := startProcess(t, cmd)
	writer.Close()
	rig.Get(reader.Read(make([]byte, 1))) // the rest is more than a pipe holds

	h.Out = out
	h.run(0).count("nvidia_device_up", 8)
	rig.Must(stalled.Process.Signal(syscall.SIGTERM))
	same(t, 1, exitCode(stalled.wait()))
}

func TestAServiceRemovesTheFileThatItWroteBefore(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.underSystemd()
	first := h.Out
	second := t.TempDir()
	address := freeAddress()
	h.run(0, "--output.split")
	h.Out = second
	h.run(0).has("nvidia_up 1")
	same(t, nil, names(first))

	h.Out = ""
	h.daemon("--web.listen-address=" + address)
	eventually(t, "the file's removal", func() bool { return len(names(second)) == 0 })
}

func TestAServiceRemovesItsOldFileAfterAReboot(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.underSystemd()
	first := h.Out
	h.run(0)
	h.Write("proc/sys/kernel/random/boot_id", "second-boot\n")
	h.Out = t.TempDir()
	h.run(0).has("nvidia_up 1")
	same(t, nil, names(first))
}

func TestTwoRunsThatTakeTurnsKeepTheirFilesAndTheBill(t *testing.T) {
	t.Parallel()
	cron := meteredHost(t)
	other := cron.byHand()
	other.Out = t.TempDir()
	for round := range 3 {
		cron.run(0, excludeShared)
		cron.meter(8 + 8*round)
		other.run(0).has(fmt.Sprint("nvidia_tenant_energy_joules_total ", 8+8*round))
	}
	cron.parse(cron.Text()).has("nvidia_up 1")
}

func TestPrintingTakesOverFromAServiceThatHasStopped(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	path := h.State + "/state.json"
	rig.WriteFile(path, regexp.MustCompile(`"publisher":\{"at":\d+`).ReplaceAllString(rig.ReadFile(path), `"publisher":{"at":-1`))
	h.meter(8)
	h.printed().credited(8)
	h.billed("pod/train-1=8 pod/train-2=6 pod/train-3=2")
}

func TestAServiceIsNeverRefusedForARunByHand(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.underSystemd()
	own := "--state.directory=" + t.TempDir()
	h.byHand().run(0, own)
	for range 2 {
		h.run(0)
		h.byHand().run(1, own).says("another run writes", h.State)
	}
}

func TestASecondWriterIsToldOfTheFirst(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	second := "--state.directory=" + t.TempDir()
	h.meter(8)
	h.run(0, second).says("another run writes to "+h.Out, h.State) // it may have taken the first one's place
	h.run(0).credited(8)
	for range 2 {
		h.run(1, second).says("another run writes to "+h.Out, h.State).credited(8)
		h.run(0).says()
	}
}

func TestAStateOfEmptyItemsIsRefusedUnparsed(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	rig.WriteFile(h.State+"/state.json", `{"version":1,"boot_id":"first-boot","ledger":{"processes":[`+strings.Repeat("{},", 100_000)+`{}]}}`)
	h.run(0).says("more than the limit of", "items", "state.json.unreadable")
}
