package rdma

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	fileLimit = 4096
	vpdLimit  = 64 << 10
	maxPorts  = 255
	maxRate   = 100_000 // Gb/s
	// managementMark is in the product data of the adapters through which HGX B200 and B300 boards
	// manage their NVSwitches.
	managementMark = "SMDL=SW_MNG"
)

// errRefused stands for a file that gives EINVAL.
var errRefused = errors.New("the driver refuses it")

// An adapterReader reads one adapter. It runs in a goroutine of its own, which may never return.
type adapterReader struct {
	dir           string
	readFile      func(path string, limit int) ([]byte, error)
	expectedPorts []int
	memory        AdapterMemory

	ports    []observed.RDMAPort
	unlisted bool
	err      error
}

func (a *adapterReader) read() {
	if !a.memory.Classified {
		a.memory.Management = a.managesSwitches()
		a.memory.Classified = true
	}
	if a.memory.Management {
		return
	}
	names, err := host.Names(a.dir + "/ports")
	if err != nil {
		a.unlisted = true
		a.err = err
	}
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil && number >= 0 && number <= maxPorts {
			a.ports = append(a.ports, a.readPort(number))
		}
	}
	slices.SortFunc(a.ports, func(p, q observed.RDMAPort) int { return p.Number - q.Number })
}

// managesSwitches looks at every function in the adapter's slot, since only some carry the mark.
func (a *adapterReader) managesSwitches() bool {
	device, err := filepath.EvalSymlinks(a.dir + "/device")
	if err != nil || a.memory.Address == "" {
		return false
	}
	slot := strings.TrimSuffix(device, filepath.Ext(device))
	for function := range 8 {
		vpd, _ := a.readFile(fmt.Sprintf("%s.%d/vpd", slot, function), vpdLimit) // only root can read it
		if bytes.Contains(vpd, []byte(managementMark)) {
			return true
		}
	}
	return false
}

func (a *adapterReader) readPort(number int) observed.RDMAPort {
	port := observed.RDMAPort{Number: number}
	dir := fmt.Sprintf("ports/%d/", number)
	state := a.readWord(dir+"state", "NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER")
	layer := a.readWord(dir+"link_layer", "InfiniBand", "Ethernet", "Unknown")
	if state == "" || layer == "" {
		return port
	}
	port.State = state
	port.Ethernet = layer == "Ethernet"
	// A port without a link may refuse to give its rate, and would never be asked again.
	if !port.Active() {
		return port
	}
	port.Rate = max(a.readNumber(&port, dir+"rate", maxRate), 0)
	if slices.Contains(a.expectedPorts, number) {
		a.readCounters(&port, dir)
	}
	return port
}

func (a *adapterReader) readCounters(port *observed.RDMAPort, dir string) {
	const maxCount = 1 << 53
	port.Counters = map[string]uint64{}
	for _, name := range health.PortCounters() {
		if count := a.readNumber(port, dir+"counters/"+name, maxCount); count >= 0 {
			port.Counters[name] = uint64(count)
		}
	}
	if !port.Ethernet {
		return
	}
	// A RoCE port's outages are counted by its network interface, once on the way down and once up.
	interfaces, _ := host.Names(a.dir + "/device/net")
	slices.Sort(interfaces)
	if port.Number < 1 || port.Number > len(interfaces) {
		return
	}
	if changes := a.readNumber(port, "device/net/"+interfaces[port.Number-1]+"/carrier_changes", maxCount); changes >= 0 {
		port.Counters[health.OutageCounter] = uint64(changes) / 2
	}
}

// readWord reads a file such as "4: ACTIVE", and returns its last word, or "" if that is none of the valid ones.
func (a *adapterReader) readWord(file string, valid ...string) string {
	text, err := a.text(file)
	word := text[strings.LastIndexByte(text, ' ')+1:]
	switch {
	case slices.Contains(valid, word):
		return word
	case err == nil:
		a.noteGarbled(file)
	case !errors.Is(err, errRefused):
		a.err = cmp.Or(a.err, err)
	}
	return ""
}

// readNumber reads a file such as "400 Gb/sec (4X NDR)". It returns -1 if there is no number, which
// is normal: drivers differ in the files that they have.
func (a *adapterReader) readNumber(port *observed.RDMAPort, file string, highest float64) float64 {
	text, err := a.text(file)
	if err != nil || strings.HasPrefix(text, "N/A") {
		return -1
	}
	digits, _, _ := strings.Cut(text, " ")
	number, err := strconv.ParseFloat(digits, 64)
	if possible := err == nil && number >= 0 && number <= highest; !possible {
		port.Garbled = true
		a.noteGarbled(file)
		return -1
	}
	return number
}

func (a *adapterReader) noteGarbled(file string) {
	a.err = cmp.Or(a.err, fmt.Errorf("read %s: not in the kernel's format", filepath.Join(a.dir, file)))
}

func (a *adapterReader) text(file string) (string, error) {
	if slices.Contains(a.memory.Refused, file) {
		return "", errRefused
	}
	data, err := a.readFile(filepath.Join(a.dir, file), fileLimit)
	if errors.Is(err, unix.EINVAL) {
		a.memory.Refused = append(slices.Clip(a.memory.Refused), file)
		return "", errRefused
	}
	return strings.TrimSpace(string(data)), err
}
