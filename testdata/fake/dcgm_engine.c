/* The fake DCGM: connections, entities and watches. */
#include "dcgm_fake.h"

bool connected;

const char *errorString(dcgmReturn_t code)
{
	switch (code) {
	case DCGM_ST_NOT_SUPPORTED: return "Feature not supported";
	case DCGM_ST_NO_PERMISSION: return "No permission";
	case DCGM_ST_GPU_IS_LOST: return "GPU is lost";
	case DCGM_ST_CONNECTION_NOT_VALID: return "Host engine connection invalid/disconnected";
	case DCGM_ST_REQUIRES_ROOT: return "Host engine is running as non-root";
	case DCGM_ST_PROFILING_NOT_SUPPORTED: return "Profiling is not supported for this group of GPUs or GPU";
	default: return "Generic unspecified error";
	}
}

#define ACCEPT(name, ...) dcgmReturn_t name(__VA_ARGS__) { ENTER(DRIVER); return DCGM_ST_OK; }

ACCEPT(dcgmShutdown, void)
ACCEPT(dcgmStartEmbedded, dcgmOperationMode_t mode, dcgmHandle_t *handle)
ACCEPT(dcgmStopEmbedded, dcgmHandle_t handle)
ACCEPT(dcgmDisconnect, dcgmHandle_t handle)
ACCEPT(dcgmUpdateAllFields, dcgmHandle_t handle, int wait)
ACCEPT(dcgmGroupDestroy, dcgmHandle_t handle, dcgmGpuGrp_t group)
ACCEPT(dcgmFieldGroupDestroy, dcgmHandle_t handle, dcgmFieldGrp_t fields)

dcgmReturn_t dcgmInit(void)
{
	scenario_load();
	ENTER(DRIVER);
	return DCGM_ST_OK;
}

static dcgmReturn_t connect_to(const char *address)
{
	connected = !strcmp(address, text(DRIVER, "hostengine") ?: "");
	return connected ? DCGM_ST_OK : DCGM_ST_CONNECTION_NOT_VALID;
}

dcgmReturn_t dcgmConnect_v2(const char *address, dcgmConnectV2Params_t *params, dcgmHandle_t *handle)
{
	ENTER(DRIVER);
	const bool is_path = *address == '/';
	if (params->addressIsUnixSocket != is_path)
		return DCGM_ST_CONNECTION_NOT_VALID;
	return connect_to(address);
}

dcgmReturn_t dcgmConnect_v3(const char *address, dcgmConnectV3Params_t *params, dcgmHandle_t *handle)
{
	ENTER(DRIVER);
	return connect_to(address);
}

dcgmReturn_t dcgmGetEntityGroupEntities(dcgmHandle_t handle, dcgm_field_entity_group_t group, dcgm_field_eid_t *ids, int *count, unsigned flags)
{
	scenario_load(); /* each cycle starts here, also in a process that stays */
	ENTER(DRIVER);
	int gpus[MAX_GPUS];
	/* Without a driver, the engine runs and has no GPUs. */
	const bool no_driver = atoi(fault(DRIVER, "nvmlInit_v2")) == CODE_DRIVER_NOT_LOADED;
	*count = no_driver ? 0 : present_gpus(gpus);
	for (int i = 0; i < *count; i++)
		ids[i] = id_of(gpus[i]);
	if (garbage)
		*count = -1;
	return DCGM_ST_OK;
}

dcgmReturn_t dcgmGetGpuStatus(dcgmHandle_t handle, unsigned id, DcgmEntityStatus_t *status)
{
	const int gpu = gpu_of((dcgmGroupEntityPair_t){ DCGM_FE_GPU, id });
	ENTER(gpu);
	*status = lost(gpu) ? DcgmEntityStatusLost : DcgmEntityStatusOk;
	if (garbage)
		*status = -1;
	return DCGM_ST_OK;
}

dcgmReturn_t dcgmGetGpuInstanceHierarchy(dcgmHandle_t handle, dcgmMigHierarchy_v2 *out)
{
	ENTER(DRIVER);
	if (out->version != dcgmMigHierarchy_version2)
		return DCGM_ST_VER_MISMATCH;
	int gpus[MAX_GPUS];
	out->count = 0;
	for (int n = present_gpus(gpus) - 1; n >= 0; n--) {
		const struct section *s = section(gpus[n]);
		for (const struct mig *m = s->migs.items; m < s->migs.items + s->migs.count; m++) {
			dcgmGroupEntityPair_t instance = { DCGM_FE_GPU_I, instance_id_of(gpus[n], m->gpu_instance) };
			dcgmMigEntityInfo_t info = { .nvmlGpuIndex = n, .nvmlInstanceId = m->gpu_instance, .nvmlComputeInstanceId = -1 };
			if (m->compute_instance == 0)
				out->entityList[out->count++] = (dcgmMigHierarchyInfo_v2){ instance, { DCGM_FE_GPU, id_of(gpus[n]) }, info };
			info.nvmlComputeInstanceId = m->compute_instance;
			out->entityList[out->count++] = (dcgmMigHierarchyInfo_v2){ { DCGM_FE_GPU_CI, m->slot }, instance, info };
		}
	}
	if (garbage)
		out->count = -1;
	return DCGM_ST_OK;
}

static struct group {
	dcgmGroupEntityPair_t entities[16];
	_Atomic int count;
	/* The start and period of its watch, in microseconds. The period is 0 without a watch. */
	_Atomic long long since, period;
} groups[DCGM_MAX_NUM_GROUPS];
static _Atomic unsigned group_count;

dcgmReturn_t dcgmGroupCreate(dcgmHandle_t handle, dcgmGroupType_t type, const char *name, dcgmGpuGrp_t *group)
{
	ENTER(DRIVER);
	*group = group_count++;
	return *group < DCGM_MAX_NUM_GROUPS ? DCGM_ST_OK : DCGM_ST_MAX_LIMIT;
}

dcgmReturn_t dcgmGroupAddEntity(dcgmHandle_t handle, dcgmGpuGrp_t group, dcgm_field_entity_group_t kind, dcgm_field_eid_t id)
{
	dcgmGroupEntityPair_t entity = { kind, id };
	ENTER(gpu_of(entity));
	groups[group].entities[groups[group].count] = entity;
	groups[group].count++;
	return DCGM_ST_OK;
}

/* A field group is a mask of profiling fields. */
dcgmReturn_t dcgmFieldGroupCreate(dcgmHandle_t handle, int count, const unsigned short *ids, const char *name, dcgmFieldGrp_t *fields)
{
	ENTER(DRIVER);
	*fields = 0;
	for (int i = 0; i < count; i++)
		*fields |= 1 << (ids[i] - 1000);
	return DCGM_ST_OK;
}

dcgmReturn_t dcgmWatchFields(dcgmHandle_t handle, dcgmGpuGrp_t group, dcgmFieldGrp_t fields, long long period_us, double age, int samples)
{
	struct group *g = &groups[group];
	ENTER(gpu_of(g->entities[0]));
	for (int i = 0; i < g->count; i++)
		for (int bit = 0; bit < 31; bit++)
			if ((fields & (1 << bit)) && !card_has(gpu_of(g->entities[i]), 1000 + bit))
				return DCGM_ST_PROFILING_NOT_SUPPORTED;
	g->since = now_us();
	g->period = period_us;
	return DCGM_ST_OK;
}

dcgmReturn_t dcgmUnwatchFields(dcgmHandle_t handle, dcgmGpuGrp_t group, dcgmFieldGrp_t fields)
{
	ENTER(DRIVER);
	groups[group].period = 0;
	return DCGM_ST_OK;
}

double periods_watched(dcgmGroupEntityPair_t entity)
{
	for (struct group *g = groups; g < groups + DCGM_MAX_NUM_GROUPS; g++)
		for (int i = 0; g->period && i < g->count; i++)
			if (!memcmp(&g->entities[i], &entity, sizeof entity))
				return (double)(now_us() - g->since) / g->period;
	return -1;
}
