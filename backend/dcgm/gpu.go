package dcgm

import (
	"errors"

	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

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
	if !index.OK() || !backend.IsUUID(v.text(dcgm.DCGM_FI_DEV_GPU_UUID)) {
		// One GPU's firmware timeout (Xid 119) makes the engine give blanks for all.
		if b.sameCount {
			return b.nvml.Identify(slot)
		}
		return backend.Identity{}, errors.New("DCGM gave no index or no UUID")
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
	if err := b.ReadLocal(slot, req, dev); err != nil {
		return err
	}
	return b.ReadGlobal(slot, req, dev)
}

// ReadLocal implements backend.TwoStepReader.
func (b *Backend) ReadLocal(slot int, req *backend.Request, dev *backend.Device) error {
	dev.ReadAt = host.Uptime() // until the energy counter is read
	for _, step := range []func(int, *backend.Request, *backend.Device) error{b.readFields, b.readInstances, b.readProfiling} {
		if err := step(slot, req, dev); err != nil {
			return err
		}
	}
	if err := b.status(slot); err != nil {
		return err
	}
	return b.complete(b.nvml.CompleteLocal, req, dev)
}

// ReadGlobal implements backend.TwoStepReader.
func (b *Backend) ReadGlobal(_ int, req *backend.Request, dev *backend.Device) error {
	return b.complete(b.nvml.CompleteGlobal, req, dev)
}

// ListProcesses implements backend.ProcessLister.
func (b *Backend) ListProcesses(_ int, req *backend.Request, dev *backend.Device) error {
	return b.complete(b.nvml.Complete, req.Only(backend.NeedLists), dev)
}

// complete has a step of NVML add what DCGM cannot give.
func (b *Backend) complete(step func(*backend.Request, *backend.Device) error, req *backend.Request, dev *backend.Device) error {
	err := b.nvmlErr
	if err == nil {
		err = step(req, dev)
	}
	if f := backend.AsFault(err); f != nil {
		if f.Reason == backend.Lost || f.Reason == backend.ResetRequired {
			return f
		}
		dev.FailRest(req)
	}
	return nil
}
