// Package nvml is the back end that reads libnvidia-ml.so.1.
package nvml

import (
	"strconv"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/library"
)

// Backend implements backend.Backend.
type Backend struct {
	options backend.Options
	lib     nvml.Interface
	path    string // of the library, once it is loaded
	symbols map[string]bool
	looking sync.Mutex // guards symbols
	version version
	callers chan caller // those that are idle
	// addresses holds each slot's PCI bus id while GPUs are left asleep, and asleep those GPUs.
	addresses, asleep []string
}

// New returns a back end that has not loaded the library yet.
func New() *Backend {
	return &Backend{symbols: map[string]bool{}, callers: make(chan caller, 2*backend.MaxGPUs)}
}

// Configure implements backend.Configurable.
func (b *Backend) Configure(o backend.Options) { b.options = o }

// Load loads the library without calling it. Open does so too.
func (b *Backend) Load() (err error) {
	if b.path == "" {
		b.path, err = library.Load("libnvidia-ml.so.1", b.options)
		b.lib = nvml.New(nvml.WithLibraryPath(b.path))
	}
	return err
}

// Open loads the library and connects to the driver.
func (b *Backend) Open() error {
	if err := b.Load(); err != nil {
		return err
	}
	initialize := b.lib.Init
	if b.options.Unattached && exported("nvmlInitWithFlags") {
		initialize = func() nvml.Return { return b.lib.InitWithFlags(nvml.INIT_FLAG_NO_ATTACH) }
	}
	if ret := initialize(); ret != nvml.SUCCESS {
		return b.fault("cannot initialize NVML from "+b.path, ret)
	}
	return nil
}

// Close releases the driver.
func (b *Backend) Close() { _ = b.lib.Shutdown() } // the process exits next

// has reports whether the library exports a function. Calling one that it lacks ends the process.
func (b *Backend) has(symbol string) bool {
	b.looking.Lock()
	defer b.looking.Unlock()
	found, known := b.symbols[symbol]
	if !known {
		found = exported(symbol)
		b.symbols[symbol] = found
	}
	return found
}

// Survey counts the GPUs and reads the driver's versions.
func (b *Backend) Survey(req *backend.Request) (backend.Driver, error) {
	count, ret := b.lib.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return backend.Driver{}, b.fault("cannot count the GPUs", ret)
	}
	driver := backend.Driver{Count: b.arrange(req, count), Library: b.path}
	if b.has("nvmlSystemGetDriverVersion") {
		driver.Version = text(b.lib.SystemGetDriverVersion())
	}
	if req.Need.Any(backend.NeedDevice) && b.has("nvmlSystemGetCudaDriverVersion") {
		if number, ret := b.lib.SystemGetCudaDriverVersion(); ret == nvml.SUCCESS {
			driver.CUDAVersion = backend.CUDAVersion(backend.Value(float64(number)))
		}
	}
	if req.Need.Any(backend.NeedInventory) && b.has("nvmlSystemGetNVMLVersion") {
		driver.NVMLVersion = text(b.lib.SystemGetNVMLVersion())
	}
	b.version = parseVersion(driver.Version)
	if req.Need.Any(backend.NeedProcesses) && !b.version.listsProcesses() {
		driver.Warning = "processes are not listed: driver 535 before 535.98 corrupts the lists, and this one reports version " +
			strconv.Quote(driver.Version)
		driver.Advice = "upgrade the driver"
	}
	return driver, nil
}

// Identify names the GPU with the index slot.
func (b *Backend) Identify(slot int) (backend.Identity, error) {
	id := backend.Identity{Index: slot}
	if b.sleeps(slot) {
		id.PCIBusID = b.addresses[slot]
		return id, backend.ErrAsleep
	}
	g, err := b.open(slot)
	if err != nil {
		return id, err
	}
	uuid, ret := g.handle.GetUUID()
	if ret != nvml.SUCCESS {
		return id, b.fault("cannot read the UUID", ret)
	}
	id.UUID = backend.Text(uuid)
	id.Name = g.text("nvmlDeviceGetName", g.handle.GetName)
	id.SetMinor(read(g, "nvmlDeviceGetMinorNumber", g.handle.GetMinorNumber))
	if b.has("nvmlDeviceGetPciInfo_v3") {
		if pci, ret := g.handle.GetPciInfo(); g.status("nvmlDeviceGetPciInfo_v3", ret) == backend.OK {
			id.PCIBusID = backend.Text(cString(pci.BusId[:]))
		}
	}
	return id, g.err()
}

// Read reads the GPU with the index slot.
func (b *Backend) Read(slot int, req *backend.Request, dev *backend.Device) error {
	g, err := b.open(slot)
	if err != nil {
		return err
	}
	return g.read(req, dev)
}

// ListProcesses implements backend.ProcessLister.
func (b *Backend) ListProcesses(slot int, req *backend.Request, dev *backend.Device) error {
	return b.Read(slot, req.Only(backend.NeedLists), dev)
}

// Complete reads whatever req needs and dev still lacks, from the GPU with dev's UUID.
// It lets another back end fill its gaps.
func (b *Backend) Complete(req *backend.Request, dev *backend.Device) error {
	if !b.has("nvmlDeviceGetHandleByUUID") {
		return b.fault("cannot open the GPU by UUID", nvml.ERROR_FUNCTION_NOT_FOUND)
	}
	handle, ret := b.lib.DeviceGetHandleByUUID(dev.UUID)
	if ret != nvml.SUCCESS {
		dev.NoteFailure("nvmlDeviceGetHandleByUUID", int(ret))
		return b.fault("cannot open the GPU by UUID", ret)
	}
	g := &gpu{Backend: b, handle: handle}
	return g.read(req, dev)
}

func text(s string, ret nvml.Return) string {
	if ret != nvml.SUCCESS {
		return ""
	}
	return backend.Text(s)
}

func cString[T int8 | uint8](chars []T) string {
	var s strings.Builder
	for _, c := range chars {
		if c == 0 {
			break
		}
		s.WriteByte(byte(c))
	}
	return s.String()
}
