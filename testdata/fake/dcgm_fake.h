/* Shared by the files of the fake libdcgm.so.4. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dcgm_agent.h"
#include "scenario.h"

#pragma GCC visibility push(hidden)

/* The NVML codes that a scenario may give. */
enum { CODE_NO_PERMISSION = 4, CODE_DRIVER_NOT_LOADED = 9, CODE_LOST = 15, CODE_UNKNOWN = 999 };

/* DCGM's ids are neither NVML's indexes nor minor numbers. */
static inline unsigned id_of(int gpu) { return gpu + 7; }
static inline unsigned instance_id_of(int gpu, unsigned gpu_instance) { return 100 * (gpu + 1) + gpu_instance; }
static inline int gpu_of(dcgmGroupEntityPair_t e)
{
	switch (e.entityGroupId) {
	case DCGM_FE_GPU: return (int)e.entityId - 7;
	case DCGM_FE_GPU_I: return (int)e.entityId / 100 - 1;
	default: return DRIVER;
	}
}

static inline bool lost(int gpu) { return gpu != DRIVER && atoi(fault(gpu, "*")) == CODE_LOST; }

/* Positive codes are NVML's. */
#define ENTER(gpu) ENTER_AS(gpu, 0)
#define ENTER_AS(gpu, kinds) IN_FLIGHT(gpu, kinds); do { \
	int code = enter(gpu, __func__); \
	if (code < 0) return code; \
	if (connected && !strcmp(text(DRIVER, "hostengine") ?: "", "dropped")) return DCGM_ST_CONNECTION_NOT_VALID; \
} while (0)

extern bool connected;
bool card_has(int gpu, unsigned short field);
/* How many periods the watch on an entity has run, or -1 without one. */
double periods_watched(dcgmGroupEntityPair_t entity);

#pragma GCC visibility pop
