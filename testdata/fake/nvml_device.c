/* The fake NVML: its life cycle, handles and plain readings. */
#include "nvml_fake.h"

#include <sys/stat.h>

nvmlReturn_t nvmlInit_v2(void)
{
	scenario_load();
	ENTER(DRIVER);
	start_driver();
	if (text(DRIVER, "caps_folder"))
		mkdir(text(DRIVER, "caps_folder"), 0755);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags)
{
	scenario_load();
	ENTER(DRIVER);
	return flags == NVML_INIT_FLAG_NO_ATTACH ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlShutdown(void)
{
	ENTER(DRIVER);
	return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t code)
{
	switch (code) {
	case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
	case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
	case NVML_ERROR_GPU_IS_LOST: return "GPU is lost";
	case NVML_ERROR_LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
	default: return "Unknown Error";
	}
}

static nvmlReturn_t put_text(int gpu, const char *key, char *out, unsigned size)
{
	const char *value = text(gpu, key);
	if (!value)
		return MISSING;
	if (*value == '!')
		return atoi(value + 1);
	if (strlen(value) >= size)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	strcpy(out, value);
	if (garbage)
		memset(out, 0xff, size);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *out, unsigned size)
{
	ENTER(DRIVER);
	return put_text(gpu, "driver", out, size);
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char *out, unsigned size)
{
	ENTER(DRIVER);
	return put_text(gpu, "nvml", out, size);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *out)
{
	ENTER(DRIVER);
	return put32(gpu, "cuda", (unsigned *)out);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
	scenario_load(); /* each cycle starts here, also in a process that stays */
	ENTER(DRIVER);
	int gpus[MAX_GPUS];
	*count = garbage ? -1 : present_gpus(gpus);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
	int gpus[MAX_GPUS];
	if (index >= (unsigned)present_gpus(gpus))
		return NVML_ERROR_INVALID_ARGUMENT;
	ENTER(gpus[index]);
	*device = handle_of(gpu, -1);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
	int gpus[MAX_GPUS];
	for (int i = present_gpus(gpus); i--;)
		if (!strcmp(text(gpus[i], "uuid"), uuid)) {
			ENTER(gpus[i]);
			*device = handle_of(gpu, -1);
			return NVML_SUCCESS;
		}
	return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *bus, nvmlDevice_t *device)
{
	int gpus[MAX_GPUS];
	for (int i = present_gpus(gpus); i--;)
		if (!strcmp(text(gpus[i], "bus") ?: "", bus)) {
			ENTER(gpus[i]);
			*device = handle_of(gpu, -1);
			return NVML_SUCCESS;
		}
	return NVML_ERROR_NOT_FOUND;
}

#define TEXT(name, key) \
	nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, char *out, unsigned size) \
	{ ENTER(gpu_of(device)); return put_text(gpu, key, out, size); }
#define SCALAR(name, type, key) \
	nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, type *out) \
	{ ENTER(gpu_of(device)); return put32(gpu, key, (unsigned *)out); }
#define COUNTER(name, key) \
	nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, unsigned long long *out) \
	{ ENTER(gpu_of(device)); return put64(gpu, key, 1, out); }
#define PAIR(name, type, first_key, second_key) \
	nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, type *first, type *second) \
	{ ENTER(gpu_of(device)); TRY(put32(gpu, first_key, (unsigned *)first)); return put32(gpu, second_key, (unsigned *)second); }
/* The call's argument picks one of the keys. */
#define CHOICE(name, type, ...) \
	nvmlReturn_t nvmlDeviceGet##name(nvmlDevice_t device, type which, unsigned *out) \
	{ \
		static const char *const keys[] = { __VA_ARGS__ }; \
		ENTER(gpu_of(device)); \
		return which < sizeof keys / sizeof *keys ? put32(gpu, keys[which], out) : NVML_ERROR_INVALID_ARGUMENT; \
	}

TEXT(InforomImageVersion, "inforom_image")
TEXT(Serial, "serial")
TEXT(VbiosVersion, "vbios")
SCALAR(Brand, nvmlBrandType_t, "brand")
SCALAR(MinorNumber, unsigned, "minor")
SCALAR(FanSpeed, unsigned, "fan")
SCALAR(PowerUsage, unsigned, "power_mw")
SCALAR(EnforcedPowerLimit, unsigned, "power_limit_mw")
SCALAR(PowerManagementDefaultLimit, unsigned, "power_default_mw")
SCALAR(PowerManagementLimit, unsigned, "power_requested_mw")
SCALAR(PerformanceState, nvmlPstates_t, "pstate")
SCALAR(PersistenceMode, nvmlEnableState_t, "persistence")
SCALAR(ComputeMode, nvmlComputeMode_t, "compute_mode")
SCALAR(CurrPcieLinkGeneration, unsigned, "pcie_gen")
SCALAR(CurrPcieLinkWidth, unsigned, "pcie_width")
SCALAR(MaxPcieLinkGeneration, unsigned, "pcie_gen_max")
SCALAR(MaxPcieLinkWidth, unsigned, "pcie_width_max")
SCALAR(PcieReplayCounter, unsigned, "pcie_replays")
SCALAR(MaxMigDeviceCount, unsigned, "mig_slots")
COUNTER(TotalEnergyConsumption, "energy_mj")
COUNTER(CurrentClocksEventReasons, "clock_events")
COUNTER(CurrentClocksThrottleReasons, "clock_events")
PAIR(EccMode, nvmlEnableState_t, "ecc", "ecc_pending")
PAIR(PowerManagementLimitConstraints, unsigned, "power_min_mw", "power_max_mw")
PAIR(MigMode, unsigned, "mig_mode", "mig_pending")
PAIR(EncoderUtilization, unsigned, "encoder", "codec_period_us")
PAIR(DecoderUtilization, unsigned, "decoder", "codec_period_us")
CHOICE(Temperature, nvmlTemperatureSensors_t, "temperature")
CHOICE(TemperatureThreshold, nvmlTemperatureThresholds_t, "shutdown", "slowdown")
CHOICE(ClockInfo, nvmlClockType_t, "clock_graphics", "clock_sm", "clock_memory", "clock_video")
CHOICE(MaxClockInfo, nvmlClockType_t, "clock_graphics_max", "clock_sm_max", "clock_memory_max")

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *out, unsigned size)
{
	ENTER(gpu_of(device));
	TRY(put_text(gpu, "uuid", out, size));
	const struct mig *m = mig_of(device);
	if (m && !garbage)
		snprintf(out, size, "MIG-00000000-0000-4000-8000-%04d%04u%04u", gpu, m->gpu_instance, m->compute_instance);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetInforomVersion(nvmlDevice_t device, nvmlInforomObject_t which, char *out, unsigned size)
{
	static const char *const keys[] = { "inforom_oem", "inforom_ecc", "inforom_power" };
	ENTER(gpu_of(device));
	return which < 3 ? put_text(gpu, keys[which], out, size) : NVML_ERROR_INVALID_ARGUMENT;
}

/* A card that is no vGPU answers too. Only the second feature can have a licence. */
nvmlReturn_t nvmlDeviceGetGridLicensableFeatures_v4(nvmlDevice_t device, nvmlGridLicensableFeatures_t *out)
{
	ENTER(gpu_of(device));
	*out = (nvmlGridLicensableFeatures_t){ text(gpu, "licensed") != NULL, garbage ? -1U : 2 };
	return out->isGridLicenseSupported ? put32(gpu, "licensed", &out->gridLicensableFeatures[1].featureState) : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *out, unsigned size)
{
	ENTER(gpu_of(device));
	TRY(put_text(gpu, "name", out, size));
	if (mig_of(device) && !garbage)
		snprintf(out + strlen(out), size - strlen(out), " MIG %s", mig_of(device)->profile);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
	ENTER(gpu_of(device));
	return put_text(gpu, "bus", pci->busId, sizeof pci->busId);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *out)
{
	ENTER(gpu_of(device));
	if (out->version != nvmlTemperature_v1)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	return put32(gpu, "temperature", (unsigned *)&out->temperature);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *out)
{
	ENTER(gpu_of(device));
	TRY(put32(gpu, "utilization", &out->gpu));
	return put32(gpu, "utilization_memory", &out->memory);
}

static nvmlReturn_t memory(nvmlDevice_t device, nvmlMemory_v2_t *out)
{
	const double mib = 1 << 20;
	const int gpu = gpu_of(device);
	const struct mig *m = mig_of(device);
	if (m && !garbage) {
		*out = (nvmlMemory_v2_t){ out->version, m->total_mib * mib, 0, (m->total_mib - m->used_mib) * mib, m->used_mib * mib };
		return NVML_SUCCESS;
	}
	TRY(put64(gpu, "memory_total", mib, &out->total));
	TRY(put64(gpu, "memory_reserved", mib, &out->reserved));
	TRY(put64(gpu, "memory_free", mib, &out->free));
	return put64(gpu, "memory_used", mib, &out->used);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *out)
{
	ENTER(gpu_of(device));
	return out->version == nvmlMemory_v2 ? memory(device, out) : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *out)
{
	ENTER(gpu_of(device));
	nvmlMemory_v2_t m = { 0 };
	TRY(memory(device, &m));
	*out = (nvmlMemory_t){ .total = m.total, .free = m.free, .used = m.used + m.reserved };
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t device, nvmlBAR1Memory_t *out)
{
	const double mib = 1 << 20;
	ENTER(gpu_of(device));
	TRY(put64(gpu, "bar1_total", mib, &out->bar1Total));
	TRY(put64(gpu, "bar1_used", mib, &out->bar1Used));
	out->bar1Free = out->bar1Total - out->bar1Used;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t which, unsigned *out)
{
	ENTER(gpu_of(device));
	sleep_ms(number_or(DRIVER, "pcie_call_ms", 20));
	return put32(gpu, which == NVML_PCIE_UTIL_TX_BYTES ? "pcie_tx" : "pcie_rx", out);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t kind, nvmlEccCounterType_t span, unsigned long long *out)
{
	static const char *const keys[2][2] = { { "ecc_corrected_volatile", "ecc_corrected" }, { "ecc_uncorrected_volatile", "ecc_uncorrected" } };
	ENTER(gpu_of(device));
	return put64(gpu, keys[kind][span], 1, out);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *correctable, unsigned *uncorrectable, unsigned *pending, unsigned *failed)
{
	ENTER(gpu_of(device));
	TRY(put32(gpu, "remapped_correctable", correctable));
	TRY(put32(gpu, "remapped_uncorrectable", uncorrectable));
	TRY(put32(gpu, "remap_pending", pending));
	return put32(gpu, "remap_failed", failed);
}
