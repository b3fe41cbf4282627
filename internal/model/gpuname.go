package model

// GPUName is how every message names a GPU: "GPU 3 (00000000:3B:00.0)". The index is the driver's,
// as nvidia-smi shows it. Pass an empty one unless the driver counts the GPU: the number of a GPU
// that has left may now be that of another card. The name is then "GPU 00000000:3B:00.0".
func GPUName(index, pciAddress string) string {
	switch {
	case index != "" && pciAddress != "":
		return "GPU " + index + " (" + pciAddress + ")"
	case index == "" && pciAddress == "":
		return "an unidentified GPU"
	default:
		return "GPU " + index + pciAddress
	}
}
