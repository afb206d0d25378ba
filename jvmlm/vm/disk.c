#include "jvmlm/vm/disk.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "protocol/limits.h"

static bool is_in_memory(const char *directory)
{
	struct statfs system;

	return statfs(directory, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

const char *disk_directory(void)
{
	return !is_in_memory("/tmp")                                        ? "/tmp"
	       : !is_in_memory("/var/tmp") && access("/var/tmp", W_OK) == 0 ? "/var/tmp"
	                                                                    : NULL;
}

bool disk_check(const char *directory, int64_t needed, char resolved[PATH_MAX], struct problem *problem)
{
	struct statfs system;

	if (!realpath(directory, resolved) || statfs(resolved, &system) != 0)
		return problem_set(problem, "the JVM cannot use %.300s: %m; name another directory", directory);
	int64_t room = (int64_t)system.f_bavail * system.f_bsize;

	return room >= needed || problem_set(problem,
	                                     "%.300s has %" PRId64 " MiB free, and the dump may take %" PRId64
	                                     " MiB; make room, or name another directory",
	                                     resolved, room / (int64_t)MIB, needed / (int64_t)MIB);
}
