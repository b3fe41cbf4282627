package pci

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const fileLimit = 4096

// A device is a directory in sysfs. A file that it lacks reads as empty, and any other error is kept.
type device struct {
	dir string
	err error
}

func deviceAt(root host.Root, address string) *device { return &device{dir: Dir(root, address)} }

// Dir returns the directory of the device at an address. sysfs spells it in lower case, with a
// domain of at least four digits.
func Dir(root host.Root, address string) string {
	const shortest = len("0000:00:00.0")
	for len(address) > shortest && address[0] == '0' {
		address = address[1:]
	}
	return root.Path(devicesDir, strings.ToLower(address))
}

func (d *device) gpu(address string, withPowerState bool) observed.BusGPU {
	g := observed.BusGPU{Address: address, Driver: d.driver()}
	if g.GivenAway() {
		return g
	}
	var aer errorCounts
	g.Errors = aer.read(d.dir, "aer_dev_fatal", "TOTAL_ERR_FATAL") + aer.read(d.dir, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL")
	for _, bridge := range d.bridges() {
		g.BridgeErrors += aer.ofBridge(bridge)
	}
	g.ErrorsUnreadable = aer.unreadable
	if withPowerState {
		status := d.text("power/runtime_status")
		g.Suspended = status == "suspended" || status == "suspending"
		g.MaySleep = g.Suspended || d.text("power/control") == "auto"
	}
	return g
}

// driver returns the driver that has the device, or else the one that it is reserved for.
func (d *device) driver() string {
	link, err := os.Readlink(d.dir + "/driver")
	if d.found(err) {
		return filepath.Base(link)
	}
	if override := d.text("driver_override"); override != "(null)" {
		return override
	}
	return ""
}

// bridges returns the directories of the bridges above the device, the root port last. The bus
// lists each device as a link into a tree in which its bridges are its parents.
func (d *device) bridges() (dirs []string) {
	link, err := os.Readlink(d.dir)
	if err != nil {
		return nil
	}
	if !filepath.IsAbs(link) {
		link = filepath.Join(filepath.Dir(d.dir), link)
	}
	for dir := filepath.Dir(link); ; dir = filepath.Dir(dir) {
		if _, isDevice := observed.PCIAddress(filepath.Base(dir)); !isDevice {
			return dirs
		}
		dirs = append(dirs, dir)
	}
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

// id reads a file such as "0x10de". A garbled one must not make a GPU vanish from the bus.
func (d *device) id(name string) string {
	text := d.text(name)
	_, err := strconv.ParseUint(text, 0, 32)
	if text != "" && err != nil {
		d.err = fmt.Errorf("read %s/%s: not in the kernel's format", d.dir, name)
	}
	return text
}

// errorCounts reads the kernel's AER files. A device without them has no errors.
type errorCounts struct{ unreadable bool }

// ofBridge leaves out unsupported requests, which healthy bridges log when the bus is scanned.
// A root port also counts the fatal errors of a device below it that can no longer be asked.
func (c *errorCounts) ofBridge(dir string) uint64 {
	fatal := max(c.read(dir, "aer_dev_fatal", "TOTAL_ERR_FATAL"), c.read(dir, "aer_rootport_total_err_fatal", ""))
	nonFatal := c.read(dir, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL")
	if nonFatal > 0 {
		unsupported := new(errorCounts).read(dir, "aer_dev_nonfatal", "UnsupReq")
		nonFatal -= min(unsupported, nonFatal)
	}
	return fatal + nonFatal
}

// read returns the number that follows a name at the start of a line.
func (c *errorCounts) read(dir, file, name string) uint64 {
	data, err := host.ReadFile(filepath.Join(dir, file), fileLimit)
	if host.Absent(err) {
		return 0
	}
	for line := range strings.Lines(string(data)) {
		value, found := strings.CutPrefix(line, name)
		count, err := strconv.ParseUint(strings.TrimSpace(value), 10, 56)
		if found && err == nil {
			return count
		}
	}
	c.unreadable = true
	return 0
}
