// Package dcgm is the back end that reads libdcgm.so.4, embedded or through nv-hostengine.
// What DCGM cannot give comes from the nvml back end.
package dcgm

import (
	"errors"
	"strings"

	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/nvml"
	"gpu-textfile-collector/internal/read/host"
)

// Backend implements backend.Backend.
type Backend struct {
	address string
	gpus    []uint // DCGM's ids, by slot
	watches watches

	nvml *nvml.Backend
	// nvmlOpen and nvmlErr describe NVML in this process. A running hostengine can outlive
	// it, as after a driver upgrade.
	nvmlOpen bool
	nvmlErr  error

	instances      map[uint][]instance // by DCGM's GPU id
	instanceStatus backend.Status
}

// New returns a back end for the hostengine at an address, or for an embedded one if it is empty.
func New(address string) *Backend { return &Backend{address: address, nvml: nvml.New()} }

// Open loads the library and starts or reaches the engine.
func (b *Backend) Open() error {
	var err error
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
		return backend.Faultf(backend.LibraryNotFound, "cannot load libdcgm.so.4, which comes with DCGM 4")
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
	var err error
	if b.gpus, err = dcgm.GetEntityGroupEntities(dcgm.FE_GPU); err != nil {
		if b.address != "" {
			return backend.Driver{}, b.unreachable(err)
		}
		return backend.Driver{}, b.explain(err)
	}
	var local backend.Driver
	if b.nvmlErr = b.openNVML(); b.nvmlErr == nil {
		local, b.nvmlErr = b.nvml.Survey(&backend.Request{Need: req.Need & backend.NeedProcesses})
	}
	driver := backend.Driver{Count: len(b.gpus), Warning: local.Warning, Advice: local.Advice}
	if b.nvmlErr != nil {
		if driver.Count == 0 {
			return driver, b.nvmlErr // DCGM starts happily without a driver
		}
		driver.Warning, driver.Advice = "no processes, nor anything else that DCGM lacks: "+b.nvmlErr.Error(), backend.AsFault(b.nvmlErr).Advice()
	}

	versions := b.live(dcgm.GroupEntityPair{EntityGroupId: dcgm.FE_NONE}, dcgm.DCGM_FI_SYSTEM_DRIVER_VERSION, dcgm.DCGM_FI_CUDA_DRIVER_VERSION)
	driver.Version = versions.text(dcgm.DCGM_FI_SYSTEM_DRIVER_VERSION)
	driver.CUDAVersion = backend.CUDAVersion(versions.number(dcgm.DCGM_FI_CUDA_DRIVER_VERSION))
	if req.Need.Any(backend.NeedMIG | backend.NeedProfiling) {
		b.readHierarchy()
	}
	return driver, versions.fatal
}

func (b *Backend) entity(slot int) dcgm.GroupEntityPair {
	return dcgm.GroupEntityPair{EntityGroupId: dcgm.FE_GPU, EntityId: b.gpus[slot]}
}

// Identify names the GPU in a slot of DCGM's list.
func (b *Backend) Identify(slot int) (backend.Identity, error) {
	if err := b.status(slot); err != nil {
		return backend.Identity{}, err
	}
	v := b.live(b.entity(slot), dcgm.DCGM_FI_DEV_GPU_UUID, dcgm.DCGM_FI_DEV_NVML_INDEX,
		dcgm.DCGM_FI_DEV_GPU_MINOR_NUMBER, dcgm.DCGM_FI_DEV_GPU_NAME, dcgm.DCGM_FI_DEV_PCI_BUS_ID)
	if v.fatal != nil {
		return backend.Identity{}, v.fatal
	}
	index := v.number(dcgm.DCGM_FI_DEV_NVML_INDEX).Within(0, 1<<20)
	if !index.OK() {
		return backend.Identity{}, errors.New("DCGM gave no index")
	}
	id := backend.Identity{
		UUID:     v.text(dcgm.DCGM_FI_DEV_GPU_UUID),
		Index:    int(index.Value),
		Name:     v.text(dcgm.DCGM_FI_DEV_GPU_NAME),
		PCIBusID: v.text(dcgm.DCGM_FI_DEV_PCI_BUS_ID),
	}
	id.SetMinor(v.number(dcgm.DCGM_FI_DEV_GPU_MINOR_NUMBER))
	return id, nil
}

// status tells a lost GPU, which otherwise only reads as blanks.
func (b *Backend) status(slot int) error {
	status := dcgm.GetGPUStatus(b.gpus[slot])
	reason, down := map[dcgm.EntityStatus]backend.Reason{
		dcgm.EntityStatusLost:         backend.Lost,
		dcgm.EntityStatusInaccessible: backend.Forbidden,
		dcgm.EntityStatusDetached:     backend.Missing,
	}[status]
	if down {
		return backend.Faultf(reason, "DCGM gives its GPU %d the status %v", b.gpus[slot], status)
	}
	return nil
}

// Read reads the GPU in a slot, first from DCGM and then from NVML.
func (b *Backend) Read(slot int, req *backend.Request, dev *backend.Device) error {
	dev.ReadAt = host.Uptime()
	for _, step := range []func(int, *backend.Request, *backend.Device) error{b.readFields, b.readInstances, b.readProfiling} {
		if err := step(slot, req, dev); err != nil {
			return err
		}
	}
	if err := b.status(slot); err != nil {
		return err
	}
	err := b.nvmlErr
	if err == nil {
		err = b.nvml.Complete(req, dev)
	}
	if f := backend.AsFault(err); f != nil {
		if f.Reason == backend.Lost || f.Reason == backend.ResetRequired {
			return f
		}
		failRest(req, dev)
	}
	return nil
}

// failRest marks what NVML should have added.
func failRest(req *backend.Request, dev *backend.Device) {
	for f := range backend.NumFields {
		if req.Wants(f) && dev.Readings[f].Status == backend.NotRead {
			dev.Readings[f].Status = backend.Failed
		}
	}
	dev.ProcessStatus, dev.SampleStatus, dev.LinkStatus = backend.Failed, backend.Failed, backend.Failed
}
