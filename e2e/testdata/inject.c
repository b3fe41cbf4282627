/*
 * inject PATTERN N ERRNO REPORT COMMAND...
 *
 * Runs a command, and fails its Nth file operation on a path that matches the extended regular
 * expression. With an ERRNO of 0 it kills the command there instead. It writes that path to the
 * file REPORT, and exits as the command does, with 137 if that was killed.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define BY_PATH(name) {SYS_##name, #name, 1}
#define BY_FD(name) {SYS_##name, #name, 0}
static const struct {
	int number;
	const char *name;
	int has_path;
} calls[] = {
	BY_PATH(openat), BY_PATH(mkdirat), BY_PATH(unlinkat), BY_PATH(newfstatat), BY_PATH(renameat2),
#ifdef SYS_renameat
	BY_PATH(renameat),
#endif
	BY_FD(read), BY_FD(pread64), BY_FD(write), BY_FD(pwrite64), BY_FD(fsync), BY_FD(fdatasync),
	BY_FD(ftruncate), BY_FD(fstat), BY_FD(fchmod), BY_FD(flock), BY_FD(getdents64),
};
enum { CALLS = sizeof calls / sizeof *calls };

static regex_t pattern;
static char **arguments;
static int ready[2];

static void find_path(const struct seccomp_notif *call, int has_path, char *path)
{
	char proc[64];
	ssize_t length;
	if (has_path) {
		snprintf(proc, sizeof proc, "/proc/%d/mem", call->pid);
		int memory = open(proc, O_RDONLY);
		length = pread(memory, path, PATH_MAX - 1, call->data.args[1]);
		close(memory);
	} else {
		snprintf(proc, sizeof proc, "/proc/%d/fd/%d", call->pid, (int)call->data.args[0]);
		length = readlink(proc, path, PATH_MAX - 1);
	}
	path[length < 0 ? 0 : length] = 0;
}

/* The filter applies only to the thread that installs it, so the calls of this one are not held. */
static void *supervise(void *unused)
{
	int left = atoi(arguments[2]);
	const int failure = atoi(arguments[3]);
	int listener;
	if (read(ready[0], &listener, sizeof listener) != sizeof listener)
		exit(125);
	for (;;) {
		struct seccomp_notif call = {0};
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
			continue;
		int kind = 0;
		while (calls[kind].number != call.data.nr)
			kind++;
		char path[PATH_MAX];
		find_path(&call, calls[kind].has_path, path);
		struct seccomp_notif_resp answer = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
		int counts = left > 0 && regexec(&pattern, path, 0, NULL, 0) == 0;
		if (counts && left == 1) {
			FILE *report = fopen(arguments[4], "w");
			fprintf(report, "%s %s", calls[kind].name, path);
			fclose(report);
			answer.flags = 0;
			answer.error = -(failure ? failure : EINTR);
			if (!failure)
				kill(call.pid, SIGKILL);
		}
		/* The answer fails if a signal has interrupted the call. It then comes again, and counts only once. */
		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) == 0 || !failure)
			left -= counts;
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	arguments = argv;
	if (argc < 6 || regcomp(&pattern, argv[1], REG_EXTENDED | REG_NOSUB) || pipe2(ready, O_CLOEXEC) ||
	    pthread_create(&thread, NULL, supervise, NULL))
		return 125;

	struct sock_filter filter[CALLS + 3] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
	for (int i = 0; i < CALLS; i++)
		filter[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, CALLS - i, 0);
	filter[CALLS + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	filter[CALLS + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &(struct sock_fprog){CALLS + 3, filter});
	if (listener < 0) {
		perror("seccomp");
		return 125;
	}
	/* A plain write would wait for the supervisor, which waits for this. */
	if (writev(ready[1], &(struct iovec){&listener, sizeof listener}, 1) < 0)
		return 125;

	int status;
	pid_t child = fork();
	if (child == 0) {
		execv(argv[5], argv + 5);
		_exit(127);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return 125;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
