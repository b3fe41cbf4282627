/* What a driver call costs, and which calls must not overlap. */
#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>

/* Exported, so that the two libraries count together when both are loaded. */
struct { _Atomic int on_gpu[MAX_GPUS], field_values, gpm; } fake_calls_in_flight;

/* The file beside the scenario tells even a test that expects a crash. */
static void forbid_overlap(int others, const char *function, const char *with)
{
	if (!others || text(DRIVER, "allow_overlap"))
		return;
	char path[4096];
	snprintf(path, sizeof path, "%s.overlap", scenario_path());
	FILE *outputs[] = { stderr, fopen(path, "ae") };
	for (int i = 0; i < 2 && outputs[i]; i++) {
		fprintf(outputs[i], "fake driver: %s overlaps %s\n", function, with);
		fflush(outputs[i]);
	}
	_Exit(98);
}

struct call begin_call(int gpu, const char *function, int kinds)
{
	if (gpu != DRIVER)
		forbid_overlap(fake_calls_in_flight.on_gpu[gpu]++, function, "another call to the same GPU");
	if (kinds & FIELD_VALUES)
		forbid_overlap(fake_calls_in_flight.field_values++, function, "another call for field values");
	if (kinds & GPM)
		forbid_overlap(fake_calls_in_flight.gpm++, function, "another GPM call");
	/* The calls that must not overlap are never free, or an overlap would seldom show. */
	sleep_ms(number_or(DRIVER, "call_ms", kinds ? 0.2 : 0));
	return (struct call){ gpu, kinds };
}

void end_call(const struct call *call)
{
	if (call->gpu != DRIVER)
		fake_calls_in_flight.on_gpu[call->gpu]--;
	if (call->kinds & FIELD_VALUES)
		fake_calls_in_flight.field_values--;
	if (call->kinds & GPM)
		fake_calls_in_flight.gpm--;
}

void start_driver(void)
{
	int gpus[MAX_GPUS];
	sleep_ms(present_gpus(gpus) * number_or(DRIVER, "start_ms_per_gpu", 0));
}
