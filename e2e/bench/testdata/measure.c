/*
 * Runs a command, and prints its wall time and CPU time in ms and its peak memory in KiB,
 * children included. A child of the benchmark itself would inherit the benchmark's peak.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static double ms(struct timeval t) { return t.tv_sec * 1e3 + t.tv_usec / 1e3; }

int main(int argc, char **argv)
{
	double begin = now();
	pid_t child = argc > 1 ? fork() : -1;
	if (child == 0) {
		if (freopen("/dev/null", "w", stdout))
			execvp(argv[1], argv + 1);
		perror(argv[1]);
		_exit(127);
	}
	int status;
	struct rusage usage;
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		return 1;
	printf("%f %f %ld\n", now() - begin, ms(usage.ru_utime) + ms(usage.ru_stime), usage.ru_maxrss);
	return status != 0;
}
