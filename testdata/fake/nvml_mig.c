/* The fake NVML: MIG devices and their GPU instances. */
#include "nvml_fake.h"

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned slot, nvmlDevice_t *out)
{
	ENTER(gpu_of(device));
	for (size_t i = 0; i < section(gpu)->migs.count; i++)
		if (section(gpu)->migs.items[i].slot == slot) {
			*out = handle_of(gpu, i);
			return NVML_SUCCESS;
		}
	return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id)
{
	ENTER(gpu_of(device));
	if (!mig_of(device))
		return NVML_ERROR_NOT_SUPPORTED;
	*id = garbage ? -1U : mig_of(device)->gpu_instance;
	return NVML_SUCCESS;
}

/* An instance's handle is that of its first MIG device. */
nvmlReturn_t nvmlDeviceGetGpuInstanceById(nvmlDevice_t device, unsigned id, nvmlGpuInstance_t *out)
{
	ENTER(gpu_of(device));
	for (size_t i = 0; i < section(gpu)->migs.count; i++)
		if (section(gpu)->migs.items[i].gpu_instance == id) {
			out->handle = (void *)handle_of(gpu, i).handle;
			return NVML_SUCCESS;
		}
	return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlGpuInstanceGetInfo(nvmlGpuInstance_t instance, nvmlGpuInstanceInfo_t *out)
{
	const nvmlDevice_t device = { (void *)instance.handle };
	ENTER(gpu_of(device));
	const struct mig *m = mig_of(device);
	*out = (nvmlGpuInstanceInfo_t){
		.device = handle_of(gpu, -1),
		.id = m->gpu_instance,
		.profileId = garbage ? -1U : m->profile_id,
		.placement.start = garbage ? -1U : m->start,
	};
	return NVML_SUCCESS;
}
