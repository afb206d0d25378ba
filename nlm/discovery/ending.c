#include "nlm/discovery/ending.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "protocol/hotspot/task.h"

/* Linux 6.15 keeps the status for whoever holds a pidfd. Older headers lack this. */
struct pidfd_facts {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_status;
};

#define PIDFD_FACTS _IOWR(0xFF, 11, struct pidfd_facts)

enum {
	PIDFD_HAS_EXIT = 1 << 3,
	SIGNAL_BASE = 128,
};

static int code_of(int status)
{
	return WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The kernel's word comes first, since a process can still be killed while it exits. */
int ending_exit_code(const struct jvm *jvm)
{
	struct pidfd_facts facts = {PIDFD_HAS_EXIT};
	struct task_stat stat;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", jvm->process.pid);
	if (task_read_stat(path, &stat) && stat.state == 'Z' && stat.start_ticks == jvm->process.start_ticks)
		return code_of(stat.exit_status);
	if (ioctl(jvm->pidfd, PIDFD_FACTS, &facts) == 0 && (facts.mask & PIDFD_HAS_EXIT))
		return code_of(facts.exit_status);
	return jvm->exit_code;
}
