package health

import (
	"fmt"

	"gpu-textfile-collector/backend"
)

// The values of backend.RecoveryAction.
const (
	recoverNothing = iota
	recoverReset
	recoverReboot
	recoverDrainP2P
	recoverDrainAndReset
	recoverIMEX
	recoverBusReset
	recoverSystemReboot
)

func recoveryRules() []rule {
	return []rule{{
		name: "recovery_requested", severity: Critical, fields: []backend.Field{backend.RecoveryAction},
		gpu: findRecoveryRequested, causedBy: []string{GPUDown, Xid},
	}}
}

func findRecoveryRequested(_ *judge, g *gpu) finding {
	switch action := g.reading(backend.RecoveryAction).Value; action {
	case recoverNothing:
		return finding{}
	case recoverReset, recoverDrainAndReset, recoverBusReset:
		return found(Reset, "the driver asks for a reset", g.adviseReset())
	case recoverReboot, recoverSystemReboot:
		return found(Reboot, "the driver asks for a reboot", adviseReboot)
	case recoverDrainP2P:
		return found(Inspect, "the driver asks to drain peer-to-peer traffic",
			"end the jobs that span GPUs; the driver then says whether it needs a reset").withSeverity(Warning)
	case recoverIMEX:
		return found(Inspect, "the driver asks to recover the IMEX domain", "check `systemctl status nvidia-imex` on the hosts of the domain")
	default:
		return found(Inspect, fmt.Sprintf("the driver asks for recovery action %v", action), "see GPU Recovery Action in `nvidia-smi -q`")
	}
}
