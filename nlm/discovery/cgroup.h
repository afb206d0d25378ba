/* The limits that a process's control groups set, in version 1 or 2. */
#ifndef NLM_DISCOVERY_CGROUP_H
#define NLM_DISCOVERY_CGROUP_H

#include <stdint.h>
#include <sys/types.h>

/* -1 where there is no limit. */
struct cgroup_limits {
	int64_t memory, memory_max;
	double cpus;
};

/* Of the groups above it, those with the tightest limits. */
struct cgroup_limits cgroup_read(pid_t pid);

#endif
