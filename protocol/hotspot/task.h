/* The kernel's "stat" file of a process or a thread. */
#ifndef PROTOCOL_HOTSPOT_TASK_H
#define PROTOCOL_HOTSPOT_TASK_H

#include <stdbool.h>
#include <stdint.h>

struct task_stat {
	char state;
	uint64_t cpu_ticks;
	uint64_t start_ticks; /* since the boot */
	int exit_status;      /* of a zombie, as wait() gives it */
};

bool task_read_stat(const char *path, struct task_stat *stat);
int64_t task_ticks_to_time(uint64_t ticks);

#endif
