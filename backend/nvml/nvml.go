// Package nvml is the back end that reads libnvidia-ml.so.1.
//
// GPUs are read in parallel, each by one goroutine, so a GPU never has two calls in flight. Field
// values and GPM samples also take a lock for all GPUs: overlapping them has crashed real drivers.
package nvml

import (
	"cmp"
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

	fieldValuesLock *callLock
	gpmLock         *callLock

	mutex   sync.Mutex // guards symbols and opened
	symbols map[string]bool
	// opened holds the GPUs of this cycle, by slot or by UUID, so that each handle is asked for once.
	opened map[string]*gpu

	// Survey sets the rest for one cycle.
	request       *backend.Request
	driverVersion string
	version       version
	// addresses holds each slot's PCI bus id while GPUs are left asleep.
	addresses []string
}

// New returns a back end that has not loaded the library yet.
func New() *Backend {
	b := &Backend{symbols: map[string]bool{}, opened: map[string]*gpu{}, request: &backend.Request{}}
	b.Configure(backend.Options{})
	return b
}

// Configure implements backend.Configurable.
func (b *Backend) Configure(o backend.Options) {
	b.options = o
	lockWait := cmp.Or(o.LockWait, backend.DefaultLockWait)
	b.fieldValuesLock = newCallLock(lockWait)
	b.gpmLock = newCallLock(lockWait)
}

// Load loads the library without calling it. Open does so too.
func (b *Backend) Load() error {
	if b.path != "" {
		return nil
	}
	path, err := library.Load("libnvidia-ml.so.1", b.options)
	b.path = path
	b.lib = nvml.New(nvml.WithLibraryPath(path))
	return err
}

// Open loads the library and connects to the driver.
func (b *Backend) Open() error {
	if err := b.Load(); err != nil {
		return err
	}
	var ret nvml.Return
	if b.options.Unattached && exported("nvmlInitWithFlags") {
		ret = b.lib.InitWithFlags(nvml.INIT_FLAG_NO_ATTACH)
	} else {
		ret = b.lib.Init()
	}
	if ret == nvml.SUCCESS {
		return nil
	}
	fault := b.fault("cannot initialize NVML from "+b.path, ret)
	if fault.Reason == backend.DriverNotLoaded && library.DevicesOnlyInOperator(b.options.Root) {
		fault.Detail += "; the GPU Operator's driver runs, but its device nodes are only in /run/nvidia/driver/dev"
		fault.Fix = "on this node, use the Helm chart in place of the package: its pod may create the device nodes"
	}
	return fault
}

// Close releases the driver.
func (b *Backend) Close() { _ = b.lib.Shutdown() } // the process exits next

// has reports whether the library exports a function. Calling one that it lacks ends the process.
func (b *Backend) has(symbol string) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	found, known := b.symbols[symbol]
	if !known {
		found = exported(symbol)
		b.symbols[symbol] = found
	}
	return found
}

// Survey counts the GPUs and reads the driver's versions.
func (b *Backend) Survey(req *backend.Request) (backend.Driver, error) {
	b.request = req
	clear(b.opened)
	count, ret := b.lib.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return backend.Driver{}, b.fault("cannot count the GPUs", ret)
	}
	driver := backend.Driver{Count: b.assignSlots(count), Library: b.path}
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
	if req.Need.Any(backend.NeedExcluded) {
		driver.Excluded = strings.Join(b.excludedGPUs(), " ")
	}
	b.driverVersion = driver.Version
	b.version = parseVersion(driver.Version)
	if req.Need.Any(backend.NeedProcesses) && !b.version.listsProcesses() {
		driver.Warning = "processes are not listed: driver 535 before 535.98 corrupts the lists, and this one reports version " +
			strconv.Quote(driver.Version)
		driver.Advice = "upgrade the driver"
	}
	return driver, nil
}

// excludedGPUs returns the PCI bus ids of the GPUs that the kernel module was told to leave alone.
func (b *Backend) excludedGPUs() (addresses []string) {
	if !b.has("nvmlGetExcludedDeviceCount") || !b.has("nvmlGetExcludedDeviceInfoByIndex") {
		return nil
	}
	count, ret := b.lib.GetExcludedDeviceCount()
	if ret != nvml.SUCCESS || count > backend.MaxGPUs {
		return nil
	}
	for i := range count {
		if info, ret := b.lib.GetExcludedDeviceInfoByIndex(i); ret == nvml.SUCCESS {
			addresses = append(addresses, backend.Text(cString(info.PciInfo.BusId[:])))
		}
	}
	return addresses
}

// Identify names the GPU with the index slot.
func (b *Backend) Identify(slot int) (backend.Identity, error) {
	if b.sleeps(slot) {
		return backend.Identity{Index: slot, PCIBusID: b.addresses[slot]}, backend.ErrAsleep
	}
	g, err := b.openSlot(slot)
	if err != nil {
		return backend.Identity{Index: slot}, err
	}
	return g.identify(slot)
}

// Read reads the GPU with the index slot.
func (b *Backend) Read(slot int, req *backend.Request, dev *backend.Device) error {
	return b.readSlot(slot, req, dev, (*gpu).readAll)
}

// ReadLocal implements backend.TwoStepReader.
func (b *Backend) ReadLocal(slot int, req *backend.Request, dev *backend.Device) error {
	return b.readSlot(slot, req, dev, (*gpu).readLocal)
}

// ReadGlobal implements backend.TwoStepReader.
func (b *Backend) ReadGlobal(slot int, req *backend.Request, dev *backend.Device) error {
	return b.readSlot(slot, req, dev, (*gpu).readGlobal)
}

// ListProcesses implements backend.ProcessLister.
func (b *Backend) ListProcesses(slot int, req *backend.Request, dev *backend.Device) error {
	return b.Read(slot, req.Only(backend.NeedLists), dev)
}

// Complete reads whatever req needs and dev still lacks, from the GPU with dev's UUID.
// It lets another back end fill its gaps.
func (b *Backend) Complete(req *backend.Request, dev *backend.Device) error {
	return b.readUUID(req, dev, (*gpu).readAll)
}

// CompleteLocal is Complete without the calls that lock all GPUs.
func (b *Backend) CompleteLocal(req *backend.Request, dev *backend.Device) error {
	return b.readUUID(req, dev, (*gpu).readLocal)
}

// CompleteGlobal is the rest of Complete, after CompleteLocal.
func (b *Backend) CompleteGlobal(req *backend.Request, dev *backend.Device) error {
	return b.readUUID(req, dev, (*gpu).readGlobal)
}

// WithFieldValuesLock calls f while no GPU's field values are read, and reports whether it did.
// It is for another library in this process that reads them too.
func (b *Backend) WithFieldValuesLock(f func()) bool { return b.fieldValuesLock.run(f) }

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
