// Package nvml is the back end that reads libnvidia-ml.so.1.
package nvml

import (
	"strconv"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// Backend implements backend.Backend.
type Backend struct {
	lib     nvml.Interface
	symbols sync.Map // C name to bool
	version version
}

// New returns a back end that has not loaded the library yet.
func New() *Backend { return &Backend{lib: nvml.New()} }

// Open loads the library and connects to the driver.
func (b *Backend) Open() error {
	switch ret := b.lib.Init(); ret {
	case nvml.SUCCESS:
		return nil
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return backend.Faultf(backend.LibraryNotFound, "cannot load libnvidia-ml.so.1")
	default:
		return b.fault("cannot initialize NVML", ret)
	}
}

// Close releases the driver.
func (b *Backend) Close() { _ = b.lib.Shutdown() } // the process exits next

// has reports whether the library exports a function. Calling one that it lacks ends the process.
func (b *Backend) has(symbol string) bool {
	found, known := b.symbols.Load(symbol)
	if !known {
		found = b.lib.Extensions().LookupSymbol(symbol) == nil
		b.symbols.Store(symbol, found)
	}
	return found == true
}

// fault describes a return code that takes down the driver or a GPU.
func (b *Backend) fault(what string, ret nvml.Return) *backend.Fault {
	reason := backend.Unknown
	switch ret {
	case nvml.ERROR_DRIVER_NOT_LOADED:
		reason = backend.DriverNotLoaded
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		reason = backend.VersionMismatch
	case nvml.ERROR_NO_PERMISSION:
		reason = backend.Forbidden
	case nvml.ERROR_TIMEOUT:
		reason = backend.Timeout
	case nvml.ERROR_GPU_IS_LOST:
		reason = backend.Lost
	case nvml.ERROR_RESET_REQUIRED:
		reason = backend.ResetRequired
	case nvml.ERROR_GPU_NOT_FOUND:
		reason = backend.Missing
	}
	if !b.has("nvmlErrorString") {
		return backend.Faultf(reason, "%s: NVML error %d", what, int(ret))
	}
	return backend.Faultf(reason, "%s: %s (NVML error %d)", what, backend.Text(ret.Error()), int(ret))
}

// Survey counts the GPUs and reads the driver's versions.
func (b *Backend) Survey(req *backend.Request) (backend.Driver, error) {
	count, ret := b.lib.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return backend.Driver{}, b.fault("cannot count the GPUs", ret)
	}
	driver := backend.Driver{Count: count}
	if b.has("nvmlSystemGetDriverVersion") {
		driver.Version = text(b.lib.SystemGetDriverVersion())
	}
	if req.Need.Any(backend.NeedDevice) && b.has("nvmlSystemGetCudaDriverVersion") {
		if number, ret := b.lib.SystemGetCudaDriverVersion(); ret == nvml.SUCCESS {
			driver.CUDAVersion = backend.CUDAVersion(backend.Value(float64(number)))
		}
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
		if pci, ret := g.handle.GetPciInfo(); g.status(ret) == backend.OK {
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

// Complete reads whatever req needs and dev still lacks, from the GPU with dev's UUID.
// It lets another back end fill its gaps.
func (b *Backend) Complete(req *backend.Request, dev *backend.Device) error {
	if !b.has("nvmlDeviceGetHandleByUUID") {
		return b.fault("cannot open the GPU by UUID", nvml.ERROR_FUNCTION_NOT_FOUND)
	}
	handle, ret := b.lib.DeviceGetHandleByUUID(dev.UUID)
	if ret != nvml.SUCCESS {
		return b.fault("cannot open the GPU by UUID", ret)
	}
	g := &gpu{Backend: b, handle: handle}
	return g.read(req, dev)
}

func (b *Backend) open(slot int) (*gpu, error) {
	handle, ret := b.lib.DeviceGetHandleByIndex(slot)
	if ret != nvml.SUCCESS {
		return nil, b.fault("cannot open the GPU", ret)
	}
	return &gpu{Backend: b, handle: handle}, nil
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
