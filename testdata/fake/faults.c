/* The ways in which a driver call can go wrong. */
#define _GNU_SOURCE
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

__thread bool garbage;

static void log_line(const char *word, int value)
{
	const char *path = getenv("FAKE_GPU_LOG");
	int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644) : -1;
	if (fd >= 0) {
		dprintf(fd, "%s %d %d\n", word, value, getpid());
		close(fd);
	}
}

static _Noreturn void hang(void)
{
	for (;;)
		pause();
}

/*
 * Simulates a thread that is stuck in the kernel. A traced thread cannot be reaped until
 * its tracer lets go, so after SIGKILL the process stays in /proc as a zombie with a thread
 * left, just as it does with one in state D. Killing the logged tracer releases it.
 */
static void *become_unkillable(void *unused)
{
	(void)unused;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pid_t thread = syscall(SYS_gettid);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pid_t tracer = fork();
	if (tracer == 0) {
		prctl(PR_SET_NAME, "fake-tracer");
		for (int fd = 0; fd < 64; fd++)
			close(fd);
		if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0)
			sleep(120);
		_exit(0);
	}
	log_line("tracer", tracer);
	hang();
}

/* The last line that matches wins. */
static const char *fault_in(const struct section *s, const char *function)
{
	for (size_t i = s->faults.count; i > 0; i--) {
		const struct entry *entry = &s->faults.items[i - 1];
		if (!strcmp(entry->key, function) || !strcmp(entry->key, "*"))
			return entry->value;
	}
	return NULL;
}

const char *fault(int gpu, const char *function)
{
	const char *action = fault_in(section(gpu), function);
	if (!action)
		action = fault_in(section(DRIVER), function);
	return action ? action : "";
}

int enter(int gpu, const char *function)
{
	log_line(function, gpu);
	const char *action = fault(gpu, function);
	garbage = !strcmp(action, "garbage");
	if (!*action)
		return 0;
	if (!strcmp(action, "crash"))
		*(volatile int *)NULL = 0;
	if (!strcmp(action, "wedge")) {
		pthread_t thread;
		pthread_create(&thread, NULL, become_unkillable, NULL);
		hang();
	}
	if (!strcmp(action, "hang"))
		hang();
	if (!strncmp(action, "sleep ", 6))
		sleep_ms(atof(action + 6));
	return atoi(action);
}
