/* The fake DCGM: field values, with their blanks and in no order. */
#include "dcgm_fake.h"

static const struct field { unsigned short id; char type; const char *key; double scale; } fields[] = {
	{ 1, 's', "driver" }, { 5, 'i', "cuda" }, { 50, 's', "name" }, { 52, 'i', "index" }, { 53, 's', "serial" }, { 54, 's', "uuid" },
	{ 55, 'i', "minor" }, { 57, 's', "bus" }, { 65, 'i', "compute_mode" }, { 66, 'i', "persistence" }, { 67, 'i', "mig_mode" },
	{ 85, 's', "vbios" }, { 100, 'i', "clock_sm" }, { 101, 'i', "clock_memory" }, { 112, 'i', "clock_events" },
	{ 113, 'i', "clock_sm_max" }, { 114, 'i', "clock_memory_max" }, { 140, 'i', "temperature_memory" }, { 150, 'i', "temperature" },
	{ 155, 'd', "power_mw", 1e-3 }, { 156, 'i', "energy_mj" }, { 158, 'i', "slowdown" }, { 159, 'i', "shutdown" },
	{ 163, 'd', "power_default_mw", 1e-3 }, { 164, 'd', "power_limit_mw", 1e-3 }, { 170, 'i', "fabric" }, { 190, 'i', "pstate" },
	{ 191, 'i', "fan" }, { 202, 'i', "pcie_replays" }, { 203, 'i', "utilization" }, { 204, 'i', "utilization_memory" },
	{ 206, 'i', "encoder" }, { 207, 'i', "decoder" }, { 235, 'i', "pcie_gen_max" }, { 236, 'i', "pcie_width_max" },
	{ 237, 'i', "pcie_gen" }, { 238, 'i', "pcie_width" }, { 240, 'i', "time_power_ns" }, { 241, 'i', "time_thermal_ns" },
	{ 242, 'i', "time_sync_ns" }, { 243, 'i', "time_board_ns" }, { 244, 'i', "time_low_ns" }, { 245, 'i', "time_reliability_ns" },
	{ 250, 'i', "memory_total" }, { 251, 'i', "memory_free" }, { 252, 'i', "memory_used" }, { 253, 'i', "memory_reserved" },
	{ 300, 'i', "ecc" }, { 301, 'i', "ecc_pending" }, { 310, 'i', "ecc_corrected_volatile" }, { 311, 'i', "ecc_uncorrected_volatile" },
	{ 312, 'i', "ecc_corrected" }, { 313, 'i', "ecc_uncorrected" }, { 390, 'i', "retired_single_bit" }, { 391, 'i', "retired_double_bit" },
	{ 392, 'i', "retired_pending" }, { 393, 'i', "remapped_uncorrectable" }, { 394, 'i', "remapped_correctable" },
	{ 395, 'i', "remap_failed" }, { 396, 'i', "remap_pending" },
	{ 1001, 'd', "activity_graphics", 1e-2 }, { 1002, 'd', "activity_sm", 1e-2 }, { 1003, 'd', "activity_occupancy", 1e-2 },
	{ 1004, 'd', "activity_tensor", 1e-2 }, { 1005, 'd', "activity_memory", 1e-2 }, { 1006, 'd', "activity_fp64", 1e-2 },
	{ 1007, 'd', "activity_fp32", 1e-2 }, { 1008, 'd', "activity_fp16", 1e-2 }, { 1009, 'i', "pcie_tx", 1024 }, { 1010, 'i', "pcie_rx", 1024 },
	{ 1011, 'i', "links_tx_mib", 1 << 20 }, { 1012, 'i', "links_rx_mib", 1 << 20 },
};

static bool is_profiling(unsigned short id) { return id >= 1001 && id <= 1096; }

/* The engine reads these with nvmlDeviceGetFieldValues: memory temperature, energy, slowdown times and memory errors. */
static bool is_field_value(unsigned short id) { return id == 140 || id == 156 || (id >= 240 && id <= 245) || (id >= 300 && id <= 399); }

bool card_has(int gpu, unsigned short id)
{
	for (const struct field *f = fields; f < fields + sizeof fields / sizeof *fields; f++)
		if (f->id == id)
			return text(gpu, f->key);
	return false;
}

/* A blank keeps the status OK. Small fields get the 32-bit form, as in the real engine. */
static void put_blank(dcgmFieldValue_v2 *v, int nvml_code)
{
	int offset = 0; /* from the plain blank to the one that says why */
	if (nvml_code == MISSING)
		offset = 2;
	else if (nvml_code == CODE_NO_PERMISSION)
		offset = 3;
	if (v->fieldType == 's')
		strcpy(v->value.str, nvml_code == MISSING ? DCGM_STR_NOT_SUPPORTED : DCGM_STR_BLANK);
	else if (v->fieldType == 'd')
		v->value.dbl = DCGM_FP64_BLANK + offset;
	else
		v->value.i64 = (v->fieldId % 2 ? DCGM_INT32_BLANK : DCGM_INT64_BLANK) + offset;
}

static int instance_value(int gpu, unsigned id, dcgmFieldValue_v2 *v, double *value)
{
	const struct section *s = section(gpu);
	for (const struct mig *m = s->migs.items; m < s->migs.items + s->migs.count; m++) {
		if (m->gpu_instance != id)
			continue;
		const char *compute = strstr(m->profile, "c.");
		strcpy(v->value.str, compute ? compute + 2 : m->profile);
		switch (v->fieldId) {
		case 250: *value = m->total_mib; break;
		case 251: *value = m->total_mib - m->used_mib; break;
		case 252: *value = m->used_mib; break;
		default: *value = 0;
		}
		return 0;
	}
	return MISSING;
}

static int index_of(int gpu)
{
	int gpus[MAX_GPUS];
	int index = present_gpus(gpus) - 1;
	while (index > 0 && gpus[index] != gpu)
		index--;
	return index;
}

/* Converts to DCGM's unit. It divides by 1000 rather than multiply by 0.001, which would not be exact. */
static double scaled(const struct field *f, double value)
{
	if (f->scale == 0)
		return value;
	if (f->scale < 1)
		return value / (long)(1 / f->scale + 0.5);
	return value * f->scale;
}

/* Returns 0 with a number in *value or a string in v, or the NVML code that makes it a blank. */
static int look_up(dcgmGroupEntityPair_t entity, const struct field *f, dcgmFieldValue_v2 *v, double *value)
{
	const int gpu = gpu_of(entity);
	const unsigned instance = entity.entityGroupId == DCGM_FE_GPU_I ? entity.entityId % 100 : 0;
	if (lost(gpu))
		return CODE_LOST;
	if (text(DRIVER, "engine_blank"))
		return CODE_UNKNOWN;
	if (is_profiling(f->id)) {
		if (periods_watched(entity) < 2)
			return CODE_UNKNOWN;
		v->ts -= 1000 * number_or(gpu, "activity_age_ms", 0);
		int code = number(gpu, f->key, value);
		*value /= instance ?: 1;
		return code;
	}
	if (instance)
		return instance_value(gpu, instance, v, value);
	if (!strcmp(f->key, "index")) {
		*value = index_of(gpu);
		return 0;
	}
	int code = number(gpu, f->key, value);
	if (code == 0 && f->type == 's')
		strcpy(v->value.str, text(gpu, f->key));
	return code;
}

static void fill(dcgmGroupEntityPair_t entity, unsigned short id, dcgmFieldValue_v2 *v)
{
	*v = (dcgmFieldValue_v2){ dcgmFieldValue_version2, entity.entityGroupId, entity.entityId, id, .status = DCGM_ST_UNKNOWN_FIELD, .ts = now_us() };
	for (const struct field *f = fields; f < fields + sizeof fields / sizeof *fields; f++) {
		if (f->id != id)
			continue;
		v->fieldType = f->type;
		v->status = is_profiling(id) && periods_watched(entity) < 0 ? DCGM_ST_NOT_WATCHED : DCGM_ST_OK;
		double value = 0;
		int code = look_up(entity, f, v, &value);
		value = garbage ? -12345678 : scaled(f, value);
		if (code)
			put_blank(v, code);
		else if (f->type == 'd')
			v->value.dbl = value;
		else if (f->type == 'i')
			v->value.i64 = value;
		else if (garbage)
			memset(v->value.str, 0xff, 40);
	}
}

dcgmReturn_t dcgmEntitiesGetLatestValues(dcgmHandle_t handle, dcgmGroupEntityPair_t entities[], unsigned entity_count,
					 unsigned short ids[], unsigned id_count, unsigned flags, dcgmFieldValue_v2 out[])
{
	bool field_values = false;
	for (unsigned i = 0; i < id_count; i++)
		field_values |= is_field_value(ids[i]);
	ENTER_AS(gpu_of(entities[0]), field_values ? FIELD_VALUES : 0);
	if (id_count > 128)
		return DCGM_ST_BADPARAM;
	const unsigned count = entity_count * id_count;
	const unsigned rotation = now_us() % count; /* the values come in no fixed order */
	for (unsigned i = 0; i < count; i++) {
		unsigned short id = ids[i % id_count];
		if (is_profiling(id) && (flags & DCGM_FV_FLAG_LIVE_DATA))
			abort(); /* the real engine follows a null pointer */
		dcgmFieldValue_v2 *v = &out[(count - 1 - i + rotation) % count];
		fill(entities[i / id_count], id, v);
		if (!is_profiling(id) && !(flags & DCGM_FV_FLAG_LIVE_DATA))
			v->status = DCGM_ST_NOT_WATCHED;
	}
	return DCGM_ST_OK;
}
