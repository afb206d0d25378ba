/* The systemd unit, container and pod that a process runs in, by the names of its control groups. */
#ifndef NLM_DISCOVERY_ORIGIN_H
#define NLM_DISCOVERY_ORIGIN_H

#include <sys/types.h>

#include "protocol/data/value.h"

/* A record with those of unit, container, pod and pod_uid that apply. `host_name` is the process's, or "". */
struct value origin_read(pid_t pid, const char *host_name, struct arena *arena);

#endif
