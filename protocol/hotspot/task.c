#include "protocol/hotspot/task.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/limits.h"

/* As proc(5) numbers them. */
enum {
	FIELD_STATE = 3,
	FIELD_USER_TIME = 14,
	FIELD_SYSTEM_TIME = 15,
	FIELD_START_TIME = 22,
	FIELD_EXIT_STATUS = 52,
};

bool task_read_stat(const char *path, struct task_stat *stat)
{
	struct buffer file = {0};
	/* The command's name, in brackets, may hold anything. */
	const char *at = file_read(path, &file, LIMIT_PROC_FILE_BYTES) ? strrchr(buffer_string(&file), ')') : NULL;

	*stat = (struct task_stat){0};
	for (int field = FIELD_STATE; at && field <= FIELD_EXIT_STATUS && (at = strchr(at, ' ')); field++) {
		at++;
		if (field == FIELD_STATE)
			stat->state = *at;
		else if (field == FIELD_USER_TIME || field == FIELD_SYSTEM_TIME)
			stat->cpu_ticks += strtoull(at, NULL, 10);
		else if (field == FIELD_START_TIME)
			stat->start_ticks = strtoull(at, NULL, 10);
		else if (field == FIELD_EXIT_STATUS)
			stat->exit_status = (int)strtol(at, NULL, 10);
	}
	bool whole = at != NULL;

	buffer_free(&file);
	return whole;
}

int64_t task_ticks_to_time(uint64_t ticks)
{
	return (int64_t)ticks * (SECOND / sysconf(_SC_CLK_TCK));
}
