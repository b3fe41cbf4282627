/* Shared by the files of the fake libnvidia-ml.so.1. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nvml.h"
#include "scenario.h"

/* A handle is 1 + the GPU's section, plus 256 times (1 + the position in its MIG list). */
static inline nvmlDevice_t handle_of(int gpu, int mig) { return (nvmlDevice_t){ (void *)(uintptr_t)(gpu + 1 + 256 * (mig + 1)) }; }
static inline int gpu_of(nvmlDevice_t device) { return (int)((uintptr_t)device.handle % 256) - 1; }
static inline const struct mig *mig_of(nvmlDevice_t device)
{
	int position = (int)((uintptr_t)device.handle / 256) - 1;
	return position < 0 ? NULL : &section(gpu_of(device))->migs.items[position];
}

/* Declares gpu, and returns if the scenario fails the call. Negative codes are DCGM's. */
#define ENTER(which) ENTER_AS(which, 0)
#define ENTER_AS(which, kinds) const int gpu = (which); IN_FLIGHT(gpu, kinds); { int code = enter(gpu, __func__); if (code > 0) return code; }

#define TRY(call) do { nvmlReturn_t code = (call); if (code != NVML_SUCCESS) return code; } while (0)

static inline nvmlReturn_t put64(int gpu, const char *key, double scale, unsigned long long *out)
{
	double value = 0;
	TRY(number(gpu, key, &value));
	*out = garbage ? -1ULL : (unsigned long long)(value * scale);
	return NVML_SUCCESS;
}

static inline nvmlReturn_t put32(int gpu, const char *key, unsigned *out)
{
	unsigned long long value;
	TRY(put64(gpu, key, 1, &value));
	*out = value;
	return NVML_SUCCESS;
}

/* Whether the scenario's driver is older than major.minor. */
static inline bool before(int major, int minor)
{
	int have_major = 0, have_minor = 0;
	sscanf(text(DRIVER, "driver") ?: "", "%d.%d", &have_major, &have_minor);
	return have_major < major || (have_major == major && have_minor < minor);
}
