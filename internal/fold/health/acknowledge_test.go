package health_test

import (
	"strings"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
)

func TestAdviceToAcknowledgeNeverHidesAFailedRepair(t *testing.T) {
	const afterRepair, ifIntended = "once that is done, run", "only if it is meant to stay so, run"
	for name, want := range map[string]string{
		"Xid 48, long ago":         afterRepair,
		"AER":                      afterRepair,
		"fewer links than peers":   ifIntended,
		"fewer, two reboots later": ifIntended,
		"slower since the reboot":  ifIntended,
		"port down":                ifIntended,
	} {
		h := newHost(t)
		h.expect()
		faults[name].fault(h)
		h.cycles(1)
		if advice := h.view.Health.Problems[0].Advice; !strings.Contains(advice, want) {
			t.Errorf("%s: %s", name, advice)
		}
	}
}

func TestAResetNeedsAcknowledgingOnlyForWhatOutlastsIt(t *testing.T) {
	gpu := health.Subject{Index: "0", Address: address(0)}
	lead := health.Problem{Subject: gpu, Name: health.GPUDown, Action: health.Reset}
	for also, want := range map[string]bool{health.Xid: true, "nvlink_down": false} {
		fault := health.Fault{Problem: lead, Also: []health.Problem{{Subject: gpu, Name: also, FromHistory: true}}}
		if got := strings.Contains(fault.NextStep(), "acknowledge"); got != want {
			t.Errorf("with %s: %s", also, fault.NextStep())
		}
	}
}

func TestAcknowledgingAnXidDoesNotAcceptItsDeadLinks(t *testing.T) {
	h := newHost(t)
	h.expect()
	does(logs(74), dropsLink)(h)
	h.expect("GPU 1 xid critical reset", "GPU 1 nvlink_down critical reset")
	h.acknowledge("1")
	h.expect("GPU 1 nvlink_down critical reset")
	h.acknowledge("1")
	h.expect()
}

func TestWhatWasAcceptedOfACardIsNotOfItsReplacement(t *testing.T) {
	h := newHost(t)
	does(dropsLink, sets(backend.PCIeWidth, 4), waits(3))(h)
	h.acknowledge("")
	h.expect()
	does((*host).reboot, replaces(1), waits(3))(h)
	h.expect("GPU 1-new nvlink_down critical reset", "GPU 1-new pcie_degraded warning inspect")
}
