#define _GNU_SOURCE
#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static struct section sections[MAX_GPUS + 1];
static char *contents;
static struct stat loaded;

/* Grows by doubling, at the counts that are powers of two. */
#define APPEND(list, item) do { \
	if (((list).count & ((list).count - 1)) == 0) \
		(list).items = realloc((list).items, 2 * ((list).count + 1) * sizeof *(list).items); \
	(list).items[(list).count++] = (item); \
} while (0)

static _Noreturn void refuse(const char *what, const char *detail)
{
	fprintf(stderr, "fake driver: %s: %s\n", what, detail);
	exit(99);
}

static char *split(char *line)
{
	char *rest = line + strcspn(line, " ");
	if (*rest)
		*rest++ = 0;
	return rest + strspn(rest, " ");
}

static void parse_line(struct section *s, char *key)
{
	char *value = split(key);
	if (!strcmp(key, "process")) {
		struct process p = { .gpu_instance = -1, .compute_instance = -1 };
		char list[16], memory[32];
		if (sscanf(value, "%15s %u %31s %u %u", list, &p.pid, memory, &p.gpu_instance, &p.compute_instance) < 3)
			refuse("bad process", value);
		p.list = list[0];
		p.bytes = strcmp(memory, "unknown") ? (unsigned long long)(atof(memory) * (1 << 20)) : -1ULL;
		APPEND(s->processes, p);
	} else if (!strcmp(key, "sample")) {
		struct sample sample = { 0 };
		if (sscanf(value, "%u %u %u %lld %u %u", &sample.pid, &sample.sm, &sample.memory, &sample.age_ms, &sample.encoder, &sample.decoder) < 3)
			refuse("bad sample", value);
		APPEND(s->samples, sample);
	} else if (!strcmp(key, "mig")) {
		struct mig m = { 0 };
		if (sscanf(value, "%u %u %u %31s %lf %lf %u %u", &m.slot, &m.gpu_instance, &m.compute_instance, m.profile, &m.total_mib, &m.used_mib, &m.profile_id, &m.start) < 6)
			refuse("bad mig", value);
		APPEND(s->migs, m);
	} else if (!strcmp(key, "fault")) {
		APPEND(s->faults, ((struct entry){ value, split(value) }));
	} else {
		APPEND(s->values, ((struct entry){ key, value }));
	}
}

/* Returns the GPU whose section starts at the line, or DRIVER. */
static int parse_header(const char *line)
{
	if (!strcmp(line, "[driver]"))
		return DRIVER;
	int gpu;
	if (sscanf(line, "[gpu %d]", &gpu) != 1 || gpu < 0 || gpu >= MAX_GPUS)
		refuse("bad section", line);
	return gpu;
}

const char *scenario_path(void) { return getenv("FAKE_GPU_SCENARIO") ?: "/etc/fake-gpu-scenario"; }

void scenario_load(void)
{
	const char *path = scenario_path();
	struct stat st;
	FILE *file = fopen(path, "re");
	if (!file || fstat(fileno(file), &st))
		refuse("cannot read the scenario", path);
	const bool unchanged = st.st_ino == loaded.st_ino && st.st_size == loaded.st_size &&
			       !memcmp(&st.st_ctim, &loaded.st_ctim, sizeof st.st_ctim);
	if (contents && unchanged) {
		fclose(file);
		return;
	}
	loaded = st;
	for (struct section *s = sections; s <= sections + MAX_GPUS; s++) {
		s->values.count = 0;
		s->faults.count = 0;
		s->processes.count = 0;
		s->samples.count = 0;
		s->migs.count = 0;
	}
	contents = realloc(contents, st.st_size + 1);
	size_t length = fread(contents, 1, st.st_size, file);
	contents[length] = 0;
	fclose(file);

	int gpu = DRIVER;
	char *next = NULL;
	for (char *line = strtok_r(contents, "\n", &next); line; line = strtok_r(NULL, "\n", &next)) {
		line += strspn(line, " \t");
		if (*line == '[')
			gpu = parse_header(line);
		else if (*line && *line != '#')
			parse_line(&sections[gpu + 1], line);
	}
}

const struct section *section(int gpu) { return &sections[gpu + 1]; }

int present_gpus(int gpus[MAX_GPUS])
{
	int count = 0;
	for (int gpu = 0; gpu < MAX_GPUS; gpu++)
		if (section(gpu)->values.count && !text(gpu, "absent"))
			gpus[count++] = gpu;
	return count;
}

const char *text(int gpu, const char *key)
{
	const struct section *s = section(gpu);
	for (size_t i = s->values.count; i--;)
		if (s->values.items[i].key[0] == key[0] && !strcmp(s->values.items[i].key, key))
			return s->values.items[i].value;
	return NULL;
}

int number(int gpu, const char *key, double *value)
{
	const char *s = text(gpu, key);
	if (!s)
		return MISSING;
	if (*s == '!')
		return atoi(s + 1);
	*value = strtod(s, NULL);
	if (!strcmp(key, "energy_mj")) {
		struct timespec up;
		clock_gettime(CLOCK_BOOTTIME, &up);
		long long now = up.tv_sec * 1000LL + up.tv_nsec / 1000000;
		long long step = number_or(gpu, "energy_step_ms", 1);
		*value += (long long)(number_or(gpu, "energy_watts", 0) * (now - now % step));
	}
	return 0;
}

double number_or(int gpu, const char *key, double fallback)
{
	number(gpu, key, &fallback);
	return fallback;
}

long long now_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

void sleep_ms(double ms)
{
	struct timespec left = { ms / 1000, (long long)(ms * 1e6) % 1000000000 };
	while (ms > 0 && nanosleep(&left, &left))
		;
}
