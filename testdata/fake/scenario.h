/* The scenario file that drives both fake libraries. README.md describes its format. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

enum { DRIVER = -1, MAX_GPUS = 64, MISSING = 3 /* NVML_ERROR_NOT_SUPPORTED */ };

struct process { char list; unsigned pid, gpu_instance, compute_instance; unsigned long long bytes; };
struct sample { unsigned pid, sm, memory, encoder, decoder; long long age_ms; };
struct mig { unsigned slot, gpu_instance, compute_instance; char profile[32]; double total_mib, used_mib; unsigned profile_id, start; };
struct entry { const char *key, *value; };

#define LIST(type) struct { type *items; size_t count; }

struct section {
	LIST(struct entry) values, faults;
	LIST(struct process) processes;
	LIST(struct sample) samples;
	LIST(struct mig) migs;
};

/* Reads the file again if it has changed. No other call may be in flight. */
void scenario_load(void);
const char *scenario_path(void);

const struct section *section(int gpu);
/* The sections of the GPUs that are present, in order. Returns their number. */
int present_gpus(int gpus[MAX_GPUS]);

/* NULL if the key is not set. */
const char *text(int gpu, const char *key);
/* Returns 0, MISSING, or the NVML code that the scenario gives as "!code". */
int number(int gpu, const char *key, double *value);
double number_or(int gpu, const char *key, double fallback);

/* The action that the scenario sets for a function, or "". */
const char *fault(int gpu, const char *function);
/* Logs a call and acts out its fault. Returns the code to fail with, or 0. */
int enter(int gpu, const char *function);

/* A driver call in flight. It counts from begin_call until its variable goes out of scope. */
struct call { int gpu, kinds; };
/* The kinds of call that must not overlap themselves, even for different GPUs. */
enum { FIELD_VALUES = 1, GPM = 2 };
/* Ends the process if the call overlaps one that it must not. Then it takes the call's time. */
struct call begin_call(int gpu, const char *function, int kinds);
void end_call(const struct call *call);
#define IN_FLIGHT(gpu, kinds) const struct call in_flight __attribute__((cleanup(end_call))) = begin_call(gpu, __func__, kinds)
/* Takes the time that the driver needs to start. */
void start_driver(void);

/* Whether the current call is to return garbage. */
extern __thread bool garbage;

long long now_us(void);
void sleep_ms(double ms);

#pragma GCC visibility pop
