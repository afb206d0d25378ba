#include "nlm/discovery/ending.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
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

static const char *expand(const struct jvm *jvm, const char *pattern, struct arena *arena)
{
	struct buffer path = {0};

	if (*pattern != '/')
		buffer_printf(&path, "%s/", jvm->directory ? jvm->directory : "");
	for (const char *at = pattern; *at; at++) {
		if (at[0] == '%' && at[1] == 'p')
			buffer_printf(&path, "%d", jvm->process.inner_pid);
		else
			buffer_add_char(&path, *at);
		at += at[0] == '%' && (at[1] == 'p' || at[1] == '%');
	}
	const char *text = arena_string(arena, buffer_string(&path));

	buffer_free(&path);
	return text;
}

const char *ending_crash_file(const struct jvm *jvm, struct arena *arena)
{
	const char *patterns[] = {identity_last_option(&jvm->identity, "-XX:ErrorFile="), "hs_err_pid%p.log",
	                          "/tmp/hs_err_pid%p.log"};
	int64_t began = (clock_wall() - process_age(&jvm->process)) / SECOND;
	struct stat info;

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		const char *path = expand(jvm, patterns[i], arena);

		if (lstat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_uid == jvm->process.uid &&
		    info.st_mtime >= began)
			return path;
	}
	return NULL;
}
