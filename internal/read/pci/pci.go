// Package pci finds the NVIDIA GPUs on the PCI bus. It reads only files that wake no GPU.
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
	folder       = "sys/bus/pci/devices"
	nvidiaVendor = "0x10de"
	// displayClass covers VGA and 3D controllers. An NVSwitch is a bridge, and audio has its own class.
	displayClass = "0x03"
	fileLimit    = 4096
	maxDevices   = 65536
)

// Read returns the bus, which is empty on a host without one. A host has hundreds of devices,
// so while none has come or gone, only the GPUs of the known bus are read again.
func Read(root host.Root, known observed.Bus, power bool) (observed.Bus, error) {
	dir := root.Path(folder)
	names, err := host.Names(dir)
	switch {
	case host.Absent(err) && hasSysfs(root): // a host without PCI
	case host.Absent(err):
		return observed.Bus{}, nil
	case err != nil:
		return observed.Bus{}, err
	case len(names) > maxDevices:
		return observed.Bus{}, fmt.Errorf("read %s: more than the limit of %d devices", dir, maxDevices)
	}

	bus := observed.Bus{Stamp: stamp(names)}
	if bus.Stamp == known.Stamp {
		names = names[:0]
		for _, g := range known.GPUs {
			names = append(names, sysfsName(g.Address))
		}
	} else if names, err = findGPUs(dir, names); err != nil {
		return observed.Bus{}, err
	}
	for _, name := range names {
		d := device{dir: filepath.Join(dir, name)}
		// A virtual function gets this link a moment after it is listed, so each cycle asks.
		if !d.has("physfn") {
			bus.GPUs = append(bus.GPUs, d.gpu(power))
		}
		if d.err != nil {
			return observed.Bus{}, d.err
		}
	}
	return bus, nil
}

func hasSysfs(root host.Root) bool {
	_, err := os.Stat(root.Path("sys/bus/cpu"))
	return err == nil
}

// stamp does not depend on the order of the names.
func stamp(names []string) string {
	var sum uint64
	for _, name := range names {
		h := fnv.New64()
		_, _ = h.Write([]byte(name))
		sum += h.Sum64() * h.Sum64() // squared, or similar names could make up for each other
	}
	return strconv.FormatUint(sum, 16)
}

// sysfsName spells an address with a domain of at least four digits, in lower case.
func sysfsName(address string) string {
	const shortest = len("0000:00:00.0")
	zeros := len(address) - len(strings.TrimLeft(address, "0"))
	return strings.ToLower(address[max(0, min(zeros, len(address)-shortest)):])
}

func findGPUs(dir string, names []string) (gpus []string, err error) {
	for _, name := range names {
		d := device{dir: filepath.Join(dir, name)}
		isGPU := d.text("vendor") == nvidiaVendor && strings.HasPrefix(d.text("class"), displayClass)
		if d.err != nil {
			return nil, d.err
		}
		if _, valid := observed.PCIAddress(name); isGPU && valid {
			gpus = append(gpus, name)
		}
	}
	slices.Sort(gpus)
	return gpus, nil
}

// Confined reports whether this process may not use some GPU's device file. It opens none.
func Confined(root host.Root) bool {
	paths, _ := filepath.Glob(root.Path("dev/nvidia[0-9]*"))
	return slices.ContainsFunc(paths, func(path string) bool { return errors.Is(unix.Access(path, unix.R_OK), fs.ErrPermission) })
}

// A device is a folder in sysfs. A file that it lacks reads as empty, and any other error is kept.
type device struct {
	dir string
	err error
}

func (d *device) gpu(power bool) (g observed.BusGPU) {
	g.Address, _ = observed.PCIAddress(filepath.Base(d.dir))
	if link, err := os.Readlink(d.dir + "/driver"); d.found(err) {
		g.Driver = filepath.Base(link)
	} else if meant := d.text("driver_override"); meant != "(null)" {
		g.Driver = meant // it is on its way to vfio, or is to have no driver
	}
	if g.GivenAway() {
		return g
	}
	g.Errors = d.total("aer_dev_fatal") + d.total("aer_dev_nonfatal")
	if power {
		status := d.text("power/runtime_status")
		g.Suspended = status == "suspended" || status == "suspending"
		g.MaySleep = g.Suspended || d.text("power/control") == "auto"
	}
	return g
}

func (d *device) found(err error) bool {
	if err != nil && !host.Absent(err) {
		d.err = err
	}
	return err == nil
}

func (d *device) has(name string) bool {
	_, err := os.Lstat(d.dir + "/" + name)
	return d.found(err)
}

func (d *device) text(name string) string {
	data, err := host.ReadFile(d.dir+"/"+name, fileLimit)
	d.found(err)
	return strings.TrimSpace(string(data))
}

// total reads the last line of a file of error counts, such as "TOTAL_ERR_FATAL 2".
func (d *device) total(name string) uint64 {
	_, line, _ := strings.Cut(d.text(name), "TOTAL_ERR_")
	_, count, _ := strings.Cut(line, " ")
	n, err := strconv.ParseUint(count, 10, 63)
	if err != nil {
		return 0
	}
	return n
}
