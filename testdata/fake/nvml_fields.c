/* The fake NVML: field values, NVLink, the fabric and GPM. */
#include "nvml_fake.h"

enum scope { CARD, LINK_STATE, LINK, LINK_4, LINK_5, LINK_RATE };

static const struct { unsigned id; const char *key; int since; enum scope scope; bool narrow; } fields[] = {
	{ 3, "ecc_corrected_volatile" }, { 4, "ecc_uncorrected_volatile" }, { 5, "ecc_corrected" }, { 6, "ecc_uncorrected" },
	{ 29, "retired_single_bit", .narrow = true },
	{ 30, "retired_double_bit", .narrow = true },
	{ 31, "retired_pending", .narrow = true },
	{ 38, "links_flit_errors" }, { 45, "links_data_errors" }, { 52, "links_replays" }, { 59, "links_recoveries" },
	{ 74, "time_power_ns" }, { 75, "time_thermal_ns" }, { 76, "time_sync_ns" },
	{ 77, "time_board_ns" }, { 78, "time_low_ns" }, { 79, "time_reliability_ns" },
	{ 82, "temperature_memory", .narrow = true },
	{ 91, "links", .narrow = true },
	{ 138, "link_tx_kib", 0, LINK }, { 139, "link_rx_kib", 0, LINK },
	{ 161, "link_replays", 520, LINK_4 }, { 162, "link_recoveries", 520, LINK_4 }, { 163, "link_crc", 520, LINK_4 },
	{ 165, NULL, 550, LINK_STATE, .narrow = true },
	{ 186, "power_instant_mw", 530, .narrow = true },
	{ 208, "link_packet_errors", 570, LINK_5 }, { 215, "link_recoveries", 570, LINK_5 },
	{ 220, "link_ber", 570, LINK_RATE },
	{ 230, "recovery", 565, .narrow = true },
	{ 269, "time_sw_thermal_ns", 575 }, { 270, "time_hw_thermal_ns", 575 }, { 271, "time_brake_ns", 575 },
};

/* Each link's figure is the key's plus the link's number, so that a mix-up shows. */
static nvmlReturn_t link_value(int gpu, const char *key, unsigned link, unsigned long long *out)
{
	if (link >= number_or(gpu, "links", 0))
		return NVML_ERROR_INVALID_ARGUMENT;
	TRY(put64(gpu, key, 1, out));
	*out += garbage ? 0 : link;
	return NVML_SUCCESS;
}

/* 0 is down, 1 is up, and 2 is up but asleep. */
static nvmlReturn_t link_state(int gpu, unsigned link, unsigned *state)
{
	if (link >= number_or(gpu, "links", 0))
		return NVML_ERROR_INVALID_ARGUMENT;
	const bool down = (unsigned long long)number_or(gpu, "links_down", 0) >> link & 1;
	if (garbage)
		*state = -1U;
	else if (down)
		*state = 0;
	else
		*state = text(gpu, "links_asleep") ? 2 : 1;
	return NVML_SUCCESS;
}

static nvmlReturn_t field_value(int gpu, int major, bool nvlink5, nvmlFieldValue_t *v)
{
	for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
		if (fields[i].id != v->fieldId || major < fields[i].since)
			continue;
		v->valueType = fields[i].narrow ? NVML_VALUE_TYPE_UNSIGNED_INT : NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
		v->value.ullVal = 0xdeadbeefdeadbeef; /* a caller that ignores the type reads this */
		if (v->fieldId >= 269 && before(580, 82)) {
			v->value.ullVal = 424242; /* a power-smoothing setting */
			return NVML_SUCCESS;
		}
		if (fields[i].scope == (nvlink5 ? LINK_4 : LINK_5))
			return NVML_ERROR_NOT_SUPPORTED;
		if (fields[i].scope == LINK_STATE)
			return link_state(gpu, v->scopeId, &v->value.uiVal);
		if (fields[i].scope != CARD && fields[i].scope != LINK_RATE)
			return link_value(gpu, fields[i].key, v->scopeId, &v->value.ullVal);
		return fields[i].narrow ? put32(gpu, fields[i].key, &v->value.uiVal) : put64(gpu, fields[i].key, 1, &v->value.ullVal);
	}
	return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values)
{
	ENTER_AS(gpu_of(device), FIELD_VALUES);
	const int major = number_or(DRIVER, "driver", 0);
	const bool nvlink5 = text(gpu, "link_packet_errors");
	for (int i = 0; i < count; i++)
		values[i].nvmlReturn = field_value(gpu, major, nvlink5, &values[i]);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *up)
{
	ENTER(gpu_of(device));
	unsigned state;
	TRY(link_state(gpu, link, &state));
	*up = garbage ? -1U : state != 0;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(nvmlDevice_t device, unsigned link, nvmlNvLinkErrorCounter_t which, unsigned long long *out)
{
	static const char *const keys[] = { "link_replays", "link_recoveries", "link_crc" };
	ENTER(gpu_of(device));
	return which < 3 && !text(gpu, "link_packet_errors") ? link_value(gpu, keys[which], link, out) : NVML_ERROR_NOT_SUPPORTED;
}

/* The scenario has DCGM's states, where 4 is what NVML gives as completed with an error. */
static nvmlReturn_t fabric(int gpu, nvmlGpuFabricState_t *state, nvmlReturn_t *status)
{
	unsigned value;
	TRY(put32(gpu, "fabric", &value));
	*state = value == 4 ? NVML_GPU_FABRIC_STATE_COMPLETED : value;
	*status = value == 4 ? NVML_ERROR_UNKNOWN : NVML_SUCCESS;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *out)
{
	ENTER(gpu_of(device));
	return fabric(gpu, &out->state, &out->status);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *any)
{
	ENTER(gpu_of(device));
	nvmlGpuFabricInfo_v3_t *out = (nvmlGpuFabricInfo_v3_t *)any; /* version 2 is the same without the summary */
	if (out->version == nvmlGpuFabricInfo_v3 && !before(580, 0))
		out->healthSummary = number_or(gpu, "fabric_summary", 0);
	else if (out->version != nvmlGpuFabricInfo_v2)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	out->healthMask = number_or(gpu, "fabric_health", 0);
	return fabric(gpu, &out->state, &out->status);
}

struct nvmlGpmSample_st { int gpu; unsigned divisor; long long at; };

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *out)
{
	ENTER(gpu_of(device));
	out->isSupportedDevice = text(gpu, "activity_sm") != NULL;
	return out->version == 1 ? NVML_SUCCESS : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
	ENTER_AS(DRIVER, GPM);
	sample->handle = calloc(1, sizeof *sample->handle);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample)
{
	ENTER_AS(DRIVER, GPM);
	free(sample.handle);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
	ENTER_AS(gpu_of(device), GPM);
	*sample.handle = (struct nvmlGpmSample_st){ gpu, 1, now_us() };
	return NVML_SUCCESS;
}

/* An instance's activity is the card's divided by its id. */
nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned gpu_instance, nvmlGpmSample_t sample)
{
	ENTER_AS(gpu_of(device), GPM);
	*sample.handle = (struct nvmlGpmSample_st){ gpu, gpu_instance, now_us() };
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *query)
{
	static const char *const keys[] = {
		[1] = "activity_graphics", [2] = "activity_sm", [3] = "activity_occupancy", [5] = "activity_tensor", [10] = "activity_memory",
		[11] = "activity_fp64", [12] = "activity_fp32", [13] = "activity_fp16",
		[20] = "traffic_tx_mib", [21] = "traffic_rx_mib", [60] = "links_rx_mib", [61] = "links_tx_mib",
	};
	ENTER_AS(query->sample1.handle->gpu, GPM);
	if (query->version != 1 || query->sample2.handle->at - query->sample1.handle->at <= 100000)
		return NVML_ERROR_INVALID_ARGUMENT;
	for (nvmlGpmMetric_t *m = query->metrics; m < query->metrics + query->numMetrics; m++) {
		const bool known = m->metricId < sizeof keys / sizeof *keys && keys[m->metricId];
		m->nvmlReturn = known ? number(gpu, keys[m->metricId], &m->value) : MISSING;
		m->value = garbage ? -1e300 : m->value / query->sample1.handle->divisor;
	}
	return NVML_SUCCESS;
}
