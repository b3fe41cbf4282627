/* The fake NVML: the thermal margin, the replacement criteria, and excluded GPUs. */
#include "nvml_fake.h"

#include <limits.h>

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t *out)
{
	ENTER(gpu_of(device));
	if (out->version != nvmlMarginTemperature_v1)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	double margin = 0;
	TRY(number(gpu, "thermal_margin", &margin));
	out->marginTemperature = garbage ? INT_MIN : margin;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t device, nvmlEccSramErrorStatus_t *out)
{
	ENTER(gpu_of(device));
	if (out->version != nvmlEccSramErrorStatus_v1)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	return put32(gpu, "sram_threshold", &out->bThresholdExceeded);
}

nvmlReturn_t nvmlDeviceGetUnrepairableMemoryFlag_v1(nvmlDevice_t device, nvmlUnrepairableMemoryStatus_v1_t *out)
{
	ENTER(gpu_of(device));
	return put32(gpu, "unrepairable", &out->bUnrepairableMemory);
}

nvmlReturn_t nvmlDeviceGetRepairStatus(nvmlDevice_t device, nvmlRepairStatus_t *out)
{
	ENTER(gpu_of(device));
	if (out->version != nvmlRepairStatus_v1)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	TRY(put32(gpu, "channel_repair", &out->bChannelRepairPending));
	return put32(gpu, "tpc_repair", &out->bTpcRepairPending);
}

nvmlReturn_t nvmlDeviceGetRowRemapperHistogram(nvmlDevice_t device, nvmlRowRemapperHistogramValues_t *out)
{
	ENTER(gpu_of(device));
	*out = (nvmlRowRemapperHistogramValues_t){ .max = 640, .high = 3, .partial = 2, .low = 1 };
	return put32(gpu, "spare_rows_none", &out->none);
}

nvmlReturn_t nvmlDeviceValidateInforom(nvmlDevice_t device)
{
	ENTER(gpu_of(device));
	unsigned valid;
	TRY(put32(gpu, "inforom_valid", &valid));
	return valid ? NVML_SUCCESS : NVML_ERROR_CORRUPTED_INFOROM;
}

nvmlReturn_t nvmlGetExcludedDeviceCount(unsigned *count)
{
	ENTER(DRIVER);
	*count = garbage ? -1U : text(gpu, "excluded") != NULL;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGetExcludedDeviceInfoByIndex(unsigned index, nvmlExcludedDeviceInfo_t *out)
{
	ENTER(DRIVER);
	if (index > 0 || !text(gpu, "excluded"))
		return NVML_ERROR_INVALID_ARGUMENT;
	snprintf(out->pciInfo.busId, sizeof out->pciInfo.busId, "%s", text(gpu, "excluded"));
	return NVML_SUCCESS;
}
