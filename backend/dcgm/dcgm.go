// Package dcgm is the back end that reads libdcgm.so.4, embedded or through nv-hostengine.
// What DCGM cannot give comes from the nvml back end.
package dcgm

import (
	"cmp"
	"strings"

	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/library"
	"gpu-textfile-collector/backend/nvml"
)

const libraryName = "libdcgm.so.4"

// Backend implements backend.Backend.
type Backend struct {
	address string
	options backend.Options
	path    string // of the library
	gpus    []uint // DCGM's ids, by slot
	watches watches

	nvml *nvml.Backend
	// nvmlOpen and nvmlErr describe NVML in this process. A running hostengine can outlive
	// it, as after a driver upgrade.
	nvmlOpen bool
	nvmlErr  error
	// sameCount is set if NVML counts as many GPUs, so that its indexes are the slots.
	sameCount bool

	timeCalls bool

	instances      map[uint][]instance // by DCGM's GPU id
	instanceStatus backend.Status
}

// New returns a back end for the hostengine at an address, or for an embedded one if it is empty.
func New(address string) *Backend { return &Backend{address: address, nvml: nvml.New()} }

// Configure implements backend.Configurable. The engine attaches every GPU, so none can stay asleep.
func (b *Backend) Configure(o backend.Options) {
	o.Unattached = false
	b.nvml.Configure(o)
	b.options = o
	// DCGM is a package of its own, and seldom in the driver's directory.
	if o.LibraryPath != "" && !library.In(o.LibraryPath, libraryName) {
		b.options.LibraryPath = ""
	}
}

// Open loads the libraries and starts or reaches the engine.
func (b *Backend) Open() (err error) {
	if b.path, err = library.Load(libraryName, b.options); err != nil {
		return backend.Faultf(backend.LibraryNotFound, "%v; it comes with DCGM 4", err)
	}
	// An embedded engine asks the loader for NVML by name, and must get the one that was chosen.
	if err := b.nvml.Load(); err != nil && b.address == "" {
		return err
	}
	switch {
	case b.address == "":
		_, err = dcgm.Init(dcgm.Embedded)
	case strings.HasPrefix(b.address, "/"):
		_, err = dcgm.Init(dcgm.Standalone, b.address, "1")
	default:
		_, err = dcgm.Init(dcgm.Standalone, b.address, "0")
	}
	// The binding keeps only the text of these errors.
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "libdcgm.so.4 not found"):
		return backend.Faultf(backend.LibraryNotFound, "%s is not DCGM 4's libdcgm.so.4", b.path)
	case b.address != "":
		return b.unreachable(err)
	default:
		return b.explain(err)
	}
}

// Close releases the engine, which ends its watches, and then NVML.
func (b *Backend) Close() {
	_ = dcgm.Shutdown() // the process exits next
	if b.nvmlOpen {
		b.nvml.Close()
	}
}

func (b *Backend) unreachable(err error) error {
	return backend.Faultf(backend.EngineUnreachable, "no connection to nv-hostengine at %s: %v", b.address, err)
}

// explain prefers NVML's account of a failure, since DCGM's does not say what is wrong with the driver.
func (b *Backend) explain(err error) error {
	if nvmlErr := b.openNVML(); nvmlErr != nil {
		return nvmlErr
	}
	return err
}

func (b *Backend) openNVML() error {
	if b.nvmlOpen {
		return nil
	}
	err := b.nvml.Open()
	b.nvmlOpen = err == nil
	return err
}

// Survey lists the GPUs and reads the driver's versions.
func (b *Backend) Survey(req *backend.Request) (backend.Driver, error) {
	b.timeCalls = req.TimeCalls
	var err error
	if b.gpus, err = dcgm.GetEntityGroupEntities(dcgm.FE_GPU); err != nil {
		if b.address != "" {
			return backend.Driver{}, b.unreachable(err)
		}
		return backend.Driver{}, b.explain(err)
	}
	var local backend.Driver
	b.nvmlErr = b.openNVML()
	if b.nvmlErr == nil {
		local, b.nvmlErr = b.nvml.Survey(&backend.Request{
			Need:      req.Need & (backend.NeedProcesses | backend.NeedInventory | backend.NeedExcluded),
			TimeCalls: req.TimeCalls,
		})
	}
	b.sameCount = b.nvmlErr == nil && local.Count == len(b.gpus)
	driver := local
	driver.Count = len(b.gpus)
	driver.EngineLibrary = b.path
	if b.nvmlErr != nil {
		if driver.Count == 0 {
			return driver, b.nvmlErr // DCGM starts happily without a driver
		}
		driver.Warning = "no processes, nor anything else that DCGM lacks: " + b.nvmlErr.Error()
		driver.Advice = backend.AsFault(b.nvmlErr).Advice()
	}

	versions := b.live(dcgm.GroupEntityPair{EntityGroupId: dcgm.FE_NONE}, dcgm.DCGM_FI_SYSTEM_DRIVER_VERSION, dcgm.DCGM_FI_CUDA_DRIVER_VERSION)
	driver.Version = cmp.Or(versions.text(dcgm.DCGM_FI_SYSTEM_DRIVER_VERSION), local.Version)
	driver.CUDAVersion = backend.CUDAVersion(versions.number(dcgm.DCGM_FI_CUDA_DRIVER_VERSION))
	if req.Need.Any(backend.NeedMIG | backend.NeedProfiling) {
		b.readHierarchy()
	}
	return driver, versions.fatal
}
