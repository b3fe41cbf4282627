// Package pci finds the NVIDIA GPUs and NVSwitches on the PCI bus. It reads only files that wake no GPU.
package pci

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	devicesDir   = "sys/bus/pci/devices"
	nvidiaVendor = "0x10de"
	// displayClass covers VGA and 3D controllers. A GPU's audio function has a class of its own.
	displayClass = "0x03"
	switchClass  = "0x0680"
	maxDevices   = 65536
	// stampVersion changes when a scan of the bus looks for more, so that a saved bus is scanned again.
	stampVersion = "2-"
)

// Read returns the bus, which is empty on a host without sysfs. A host has hundreds of devices,
// so while none has come or gone, only those of the known bus are read again.
func Read(root host.Root, known observed.Bus, withPowerState bool) (observed.Bus, error) {
	names, err := host.Names(root.Path(devicesDir))
	switch {
	case host.Absent(err) && exists(root.Path("sys/bus/cpu")): // a host without PCI
	case host.Absent(err):
		return observed.Bus{}, nil
	case err != nil:
		return observed.Bus{}, err
	case len(names) > maxDevices:
		return observed.Bus{}, fmt.Errorf("read %s: more than the limit of %d devices", root.Path(devicesDir), maxDevices)
	}

	bus := observed.Bus{Stamp: stamp(names)}
	gpus, switches := addressesOf(known)
	if bus.Stamp != known.Stamp {
		gpus, switches, err = scan(root, names)
		if err != nil {
			return observed.Bus{}, err
		}
	}
	for _, address := range gpus {
		d := deviceAt(root, address)
		// A virtual function gets this link a moment after it is listed, so each cycle asks.
		if !d.has("physfn") {
			bus.GPUs = append(bus.GPUs, d.gpu(address, withPowerState))
		}
		if d.err != nil {
			return observed.Bus{}, d.err
		}
	}
	for _, address := range switches {
		d := deviceAt(root, address)
		bus.Switches = append(bus.Switches, observed.BusSwitch{Address: address, Driver: d.driver()})
		if d.err != nil {
			return observed.Bus{}, d.err
		}
	}
	return bus, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// stamp does not depend on the order of the names.
func stamp(names []string) string {
	var sum uint64
	for _, name := range names {
		h := fnv.New64()
		_, _ = h.Write([]byte(name))
		sum += h.Sum64() * h.Sum64() // squared, or similar names could cancel out
	}
	return stampVersion + strconv.FormatUint(sum, 16)
}

func addressesOf(bus observed.Bus) (gpus, switches []string) {
	for _, g := range bus.GPUs {
		gpus = append(gpus, g.Address)
	}
	for _, s := range bus.Switches {
		switches = append(switches, s.Address)
	}
	return gpus, switches
}

// scan returns the addresses of the GPUs and NVSwitches among the named devices.
func scan(root host.Root, names []string) (gpus, switches []string, err error) {
	slices.Sort(names)
	for _, name := range names {
		d := device{dir: root.Path(devicesDir, name)}
		class := ""
		if d.id("vendor") == nvidiaVendor {
			class = d.id("class")
		}
		address, valid := observed.PCIAddress(name)
		switch {
		case d.err != nil:
			return nil, nil, d.err
		case valid && strings.HasPrefix(class, displayClass):
			gpus = append(gpus, address)
		case valid && strings.HasPrefix(class, switchClass):
			switches = append(switches, address)
		}
	}
	return gpus, switches, nil
}

// Confinement reports whether this process lacks some GPU's device file, as in a container, or
// may not use it, as in a Slurm job. It also returns the minor numbers that it can use. It opens no file.
func Confinement(root host.Root, bus observed.Bus, checkAccess bool) (confined bool, usableMinors []string) {
	if len(bus.GPUs) == 0 {
		return false, nil
	}
	paths, _ := filepath.Glob(root.Path("dev/nvidia[0-9]*")) // the pattern is valid
	for _, path := range paths {
		forbidden := checkAccess && errors.Is(unix.Access(path, unix.R_OK), fs.ErrPermission)
		if !forbidden {
			usableMinors = append(usableMinors, strings.TrimPrefix(filepath.Base(path), "nvidia"))
		}
	}
	bound := 0
	for _, g := range bus.GPUs {
		if g.Driver == observed.NVIDIADriver {
			bound++
		}
	}
	someForbidden := len(usableMinors) < len(paths)
	someMissing := len(paths) > 0 && len(paths) < bound
	if !someForbidden && !someMissing {
		return false, nil
	}
	return true, usableMinors
}

// IsPhysical reports whether the bus has a device at an address, and it is no virtual function.
func IsPhysical(root host.Root, address string) bool {
	d := deviceAt(root, address)
	return exists(d.dir) && !d.has("physfn")
}
