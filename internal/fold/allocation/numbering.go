package allocation

import (
	"cmp"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

// A Numbering says which device each of Slurm's GPU indexes stands for.
type Numbering struct {
	// GPUs is in the order of the indexes.
	GPUs []SlurmGPU
	// Complete is false while the driver has not fully described every GPU. A later cycle may know more.
	Complete bool
	// Doubt says why all GPUs are Unsure, if waiting for the driver would not help.
	Doubt Problem
}

// A SlurmGPU is a GPU or a MIG instance that Slurm can allocate.
type SlurmGPU struct {
	// Device is nil if the driver does not list it.
	Device *roster.Device
	// Shards is the number of its shards, or 0.
	Shards int
	// Unsure is set if the index may stand for another device.
	Unsure bool
}

// NumberGPUs numbers the driver's devices as slurmd does.
func NumberGPUs(gres observed.Gres, snapshot *backend.Snapshot, devices []roster.Device) Numbering {
	switch {
	case snapshot.Fault != nil:
		return Numbering{}
	case gres.Detects():
		return numberDetected(gres, snapshot.Devices, devices)
	default:
		return numberListed(gres, snapshot.Devices, devices)
	}
}

// numberListed is for a gres.conf that lists the device files, without AutoDetect.
func numberListed(gres observed.Gres, cards []backend.Device, devices []roster.Device) Numbering {
	n := Numbering{Complete: !slices.ContainsFunc(cards, lacksUUIDOrInstances)}
	for _, file := range gres.Files {
		device := deviceOfFile(file, devices)
		undescribed := device == nil || lacksUUIDOrInstances(*device.Card)
		n.GPUs = append(n.GPUs, SlurmGPU{Device: device, Unsure: undescribed && !n.Complete})
	}
	n.setShards(gres, len(gres.Files))
	return n
}

func deviceOfFile(file observed.GresFile, devices []roster.Device) (found *roster.Device) {
	for i := range devices {
		d := &devices[i]
		matches := d.Card.Minor == file.Minor && d.Instance == file.Instance
		// A replaced GPU may still be listed, down, with the minor number of the new one.
		if matches && (found == nil || d.Card.Up()) {
			found = d
		}
	}
	return found
}

// numberDetected is for GPUs that slurmd finds by itself.
func numberDetected(gres observed.Gres, cards []backend.Device, devices []roster.Device) Numbering {
	detected := detectedDevices(gres, devices)
	selected, missing := selectConfigured(gres, detected)
	unnamed := 0
	for _, card := range cards {
		if card.UUID == "" {
			unnamed++
		}
	}
	described := leadingDescribedCards(gres, cards)
	n := Numbering{Complete: len(described) == len(cards)}

	switch {
	case gres.AutoDetect && !gres.ByMinor && slices.ContainsFunc(cards, mayHaveInstances):
		n.Doubt = Problem{
			Text:   "with MIG and AutoDetect, the order of the GPUs depends on Slurm's version",
			Advice: "turn AutoDetect off, and list the devices in gres.conf",
		}
	case missing > unnamed:
		// The indexes depend on whether slurmd started before or after the GPU was lost.
		n.Doubt = Problem{
			Text:   "the driver has fewer GPUs than Gres= in slurm.conf, or other types",
			Advice: "compare slurm.conf and gres.conf with nvidia-smi -L",
		}
	}
	if n.Doubt.Text != "" {
		selected = detected // so that each can still be found by its UUID
	}

	// The driver also lists the cards in PCI order, so those before an undescribed one keep their
	// indexes. That does not hold in another order, or if the undescribed card may be left out.
	mayLeaveOut := len(gres.Counts) > 0 && missing < unnamed
	unsure := n.Doubt.Text != "" || (!n.Complete && (gres.ByMinor || mayLeaveOut))
	for _, device := range selected {
		isDescribed := slices.ContainsFunc(described, func(card backend.Device) bool { return card.UUID == device.GPU })
		unsure = unsure || !isDescribed
		n.GPUs = append(n.GPUs, SlurmGPU{Device: device, Unsure: unsure})
	}
	n.setShards(gres, len(selected)+unnamed)
	return n
}

// leadingDescribedCards returns the cards up to the first whose position or number of devices is unknown.
func leadingDescribedCards(gres observed.Gres, cards []backend.Device) []backend.Device {
	hostHasMIG := slices.ContainsFunc(cards, func(card backend.Device) bool { return len(card.Instances) > 0 })
	for i, card := range cards {
		lacksAddress := card.PCIBusID == "" && len(cards) > 1
		lacksMinor := card.Minor == "" && gres.ByMinor
		mayHideInstances := !card.Up() && hostHasMIG
		if lacksUUIDOrInstances(card) || lacksAddress || lacksMinor || mayHideInstances {
			return cards[:i]
		}
	}
	return cards
}

func lacksUUIDOrInstances(card backend.Device) bool { return card.UUID == "" || lacksInstances(card) }

func lacksInstances(card backend.Device) bool { return card.MIG() && card.InstanceStatus != backend.OK }

func mayHaveInstances(card backend.Device) bool {
	return len(card.Instances) > 0 || lacksInstances(card)
}

// detectedDevices returns what slurmd detects, in the order of its indexes.
func detectedDevices(gres observed.Gres, devices []roster.Device) (detected []*roster.Device) {
	for i := range devices {
		d := &devices[i]
		isCard := d.MIG == nil
		visible := !isCard || len(d.Card.Instances) == 0
		if gres.ByMinor {
			visible = isCard // AutoDetect=nvidia does not see MIG instances
		}
		if visible {
			detected = append(detected, d)
		}
	}
	slices.SortStableFunc(detected, func(a, b *roster.Device) int {
		if gres.ByMinor {
			return compareNumbers(a.Card.Minor, b.Card.Minor)
		}
		return cmp.Or(strings.Compare(a.Card.PCIBusID, b.Card.PCIBusID), compareNumbers(a.Instance, b.Instance))
	})
	return detected
}

// selectConfigured returns the detected devices that the configuration asks for, in their order,
// and how many more it asks for. Slurm gives the other devices no index.
func selectConfigured(gres observed.Gres, detected []*roster.Device) (selected []*roster.Device, missing int) {
	if len(gres.Files) == 0 && len(gres.Counts) == 0 {
		return detected, 0
	}
	free := slices.Clone(detected)
	slices.SortStableFunc(free, func(a, b *roster.Device) int { return compareNumbers(a.Card.Minor, b.Card.Minor) })
	take := func(matches func(*roster.Device) bool) {
		if i := slices.IndexFunc(free, matches); i >= 0 {
			free = slices.Delete(free, i, i+1)
		} else {
			missing++
		}
	}
	for _, file := range gres.Files {
		take(func(d *roster.Device) bool { return isFileOf(file, d) })
	}
	// Longer types choose first, so that "a10" does not take the card of "a100".
	counts := slices.Clone(gres.Counts)
	slices.SortStableFunc(counts, func(a, b observed.GresCount) int { return len(b.Type) - len(a.Type) })
	for _, count := range counts {
		for range min(count.Count, len(detected)+1) {
			take(func(d *roster.Device) bool { return strings.Contains(slurmType(d.Card), count.Type) })
		}
	}
	selected = slices.DeleteFunc(slices.Clone(detected), func(d *roster.Device) bool { return slices.Contains(free, d) })
	return selected, missing
}

// slurmType returns the type that slurmd detects for a card, such as "nvidia_h100_80gb_hbm3".
func slurmType(card *backend.Device) string {
	return strings.ReplaceAll(strings.ToLower(card.Name), " ", "_")
}

// compareNumbers compares two decimal numbers without leading zeros.
func compareNumbers(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

func isFileOf(file observed.GresFile, d *roster.Device) bool {
	return d != nil && file.Minor == d.Card.Minor && (file.Instance == "" || file.Instance == d.Instance)
}

// setShards spreads the node's shards evenly over its GPUs, unless gres.conf gives a GPU's own number.
func (n Numbering) setShards(gres observed.Gres, gpuCount int) {
	for i := range n.GPUs {
		gpu := &n.GPUs[i]
		gpu.Shards = gres.Shards / gpuCount
		if i < gres.Shards%gpuCount {
			gpu.Shards++
		}
		own := slices.IndexFunc(gres.ShardFiles, func(file observed.GresFile) bool { return isFileOf(file, gpu.Device) })
		if own >= 0 {
			gpu.Shards = gres.ShardFiles[own].Shards
		}
	}
}

// DeviceFile names a device as gres.conf does.
func DeviceFile(card *backend.Device, instance string) string {
	if instance != "" {
		return "instance " + instance + " of /dev/nvidia" + card.Minor
	}
	return "/dev/nvidia" + card.Minor
}
