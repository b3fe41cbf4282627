/* For LD_PRELOAD: a directory service that does not answer until the file $FAKE_DIRECTORY_GATE exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

int getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, struct passwd **result)
{
	while (access(getenv("FAKE_DIRECTORY_GATE"), F_OK))
		usleep(10000);
	return ((typeof(getpwuid_r) *)dlsym(RTLD_NEXT, "getpwuid_r"))(uid, entry, buffer, size, result);
}
