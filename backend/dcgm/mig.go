package dcgm

import (
	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
)

// An instance is a MIG GPU instance under both of its names.
type instance struct {
	entity dcgm.GroupEntityPair
	id     int // NVML's, which the process lists use
}

func (b *Backend) readHierarchy() {
	b.instances = map[uint][]instance{}
	b.instanceStatus = backend.Failed
	hierarchy, err := dcgm.GetGPUInstanceHierarchy()
	if err != nil {
		return
	}
	for _, e := range hierarchy.EntityList[:hierarchy.Count] {
		if e.Entity.EntityGroupId == dcgm.FE_GPU_I {
			gpu := e.Parent.EntityId
			b.instances[gpu] = append(b.instances[gpu], instance{e.Entity, int(e.Info.NvmlInstanceId)})
		}
	}
	b.instanceStatus = backend.OK
}

func (b *Backend) readInstances(slot int, req *backend.Request, dev *backend.Device) error {
	if !req.Need.Any(backend.NeedMIG|backend.NeedProfiling) || !dev.MIG() {
		return nil
	}
	dev.InstanceStatus = b.instanceStatus
	if dev.InstanceStatus.Broken() {
		dev.NoteFailure("dcgmGetGpuInstanceHierarchy", 0) // the binding drops the code
	}
	for _, in := range b.instances[b.gpus[slot]] {
		result := backend.Instance{ID: in.id}
		if req.Need.Any(backend.NeedMIG) {
			result.Profile = backend.MIGProfile(b.liveFor(dev, in.entity, dcgm.DCGM_FI_DEV_GPU_NAME).text(dcgm.DCGM_FI_DEV_GPU_NAME))
			result.Slices = backend.MIGSlices(result.Profile)
			if err := b.readMemory(in.entity, dev, &result.Readings); err != nil {
				return err
			}
		}
		dev.Instances = append(dev.Instances, result)
	}
	return nil
}
