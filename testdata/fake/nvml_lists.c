/* The fake NVML: calls that size a buffer and then fill it. */
#include "nvml_fake.h"

static nvmlReturn_t list(int gpu, char kind, size_t stride, unsigned *count, void *out)
{
	const struct section *s = section(gpu);
	unsigned room = *count;
	*count = 0;
	for (size_t i = 0; i < s->processes.count; i++)
		*count += s->processes.items[i].list == kind;
	if (*count > room)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	for (const struct process *p = s->processes.items; p < s->processes.items + s->processes.count; p++)
		if (p->list == kind) {
			memset(out, 0xff, stride);
			if (!garbage)
				*(nvmlProcessInfo_t *)out = (nvmlProcessInfo_t){ p->pid, p->bytes, p->gpu_instance, p->compute_instance };
			out = (char *)out + stride;
		}
	return NVML_SUCCESS;
}

/* Early 535 drivers write larger entries than the header says. */
static size_t stride_v3(void)
{
	const bool early_535 = !before(535, 0) && before(535, 98);
	return early_535 ? 32 : sizeof(nvmlProcessInfo_t);
}

#define LIST_CALLS(name, kind) \
	nvmlReturn_t nvmlDeviceGet##name##RunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *out) \
	{ ENTER(gpu_of(device)); return list(gpu, kind, stride_v3(), count, out); } \
	nvmlReturn_t nvmlDeviceGet##name##RunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v2_t *out) \
	{ ENTER(gpu_of(device)); return list(gpu, kind, sizeof *out, count, out); }

LIST_CALLS(Compute, 'c')
LIST_CALLS(Graphics, 'g')
LIST_CALLS(MPSCompute, 'm')

/* Counts a fetch. The key says for how many of the first fetches the list has outgrown the caller's buffer. */
static bool grows(int gpu, const char *key, _Atomic int *fetches)
{
	const int earlier = fetches[gpu]++;
	return earlier < number_or(gpu, key, 0);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *out, unsigned *count, unsigned long long since)
{
	static _Atomic int fetches[MAX_GPUS];
	ENTER(gpu_of(device));
	const struct section *s = section(gpu);
	if (number_or(gpu, "mig_mode", 0))
		return NVML_ERROR_NOT_SUPPORTED;
	if (!out) {
		*count = s->samples.count > 100 ? s->samples.count : 100;
		return NVML_ERROR_INSUFFICIENT_SIZE;
	}
	if (grows(gpu, "process_samples_grow", fetches)) {
		*count += 1;
		return NVML_ERROR_INSUFFICIENT_SIZE;
	}
	(void)since; /* real drivers have returned older entries, so the scenario may too */
	*count = s->samples.count;
	for (size_t i = 0; i < s->samples.count; i++) {
		const struct sample *sample = &s->samples.items[i];
		out[i] = (nvmlProcessUtilizationSample_t){ sample->pid, now_us() - 1000 * sample->age_ms, sample->sm, sample->memory, sample->encoder, sample->decoder };
	}
	if (garbage)
		memset(out, 0xff, *count * sizeof *out);
	return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

/* The key lists the values from the newest to the oldest, 4 s apart. */
nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t kind, unsigned long long since, nvmlValueType_t *type, unsigned *count, nvmlSample_t *out)
{
	static _Atomic int fetches[MAX_GPUS];
	ENTER(gpu_of(device));
	const char *values = text(gpu, kind == NVML_TOTAL_POWER_SAMPLES ? "power_samples" : "utilization_samples");
	if (!values)
		return MISSING;
	if (*values == '!')
		return atoi(values + 1);
	*type = NVML_VALUE_TYPE_UNSIGNED_INT;
	if (!out) {
		*count = 120;
		return NVML_SUCCESS;
	}
	if (grows(gpu, "samples_grow", fetches)) {
		*count += 1;
		return NVML_SUCCESS;
	}
	unsigned room = *count;
	unsigned long long at = now_us();
	*count = 0;
	while (*count < room && *values && at > since) {
		char *end;
		unsigned value = strtoul(values, &end, 10);
		out[*count] = (nvmlSample_t){ at, { .uiVal = garbage ? -1U : value } };
		*count += 1;
		at -= 4000000;
		values = end;
	}
	return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}
