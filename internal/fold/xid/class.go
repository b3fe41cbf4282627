package xid

import "gpu-textfile-collector/internal/observed"

// The classes of an error: whose fault it most likely is.
const (
	Application   = "application"
	Hardware      = "hardware"
	Informational = "informational"
	Unknown       = "unknown"
)

func classOf(x observed.Xid) string {
	if x.Switch && x.Fatal {
		return Hardware
	} else if x.Switch {
		return Informational
	}
	switch x.Code {
	case 8, 13, 31, 32, 43, 68, 69:
		return Application
	case 48, 62, 64, 74, 79, 94, 95, 109, 110, 119, 120, 136, 140, 143, 144, 145, 146, 147, 148, 149, 150, 158:
		return Hardware
	case 45, 63, 92, 121, 154, 171, 172:
		return Informational
	default:
		return Unknown
	}
}
