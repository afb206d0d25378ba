#include "protocol/hotspot/door.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/text.h"

/* The namespace is in it because the containers of a pod may share a directory, and each be process 1. */
struct door_name door_name_of(const char *process, pid_t inner_pid, const char *socket)
{
	struct door_name name;
	char path[64];
	char space[64];

	snprintf(path, sizeof(path), "%s/ns/pid", process);
	ssize_t length = readlink(path, space, sizeof(space));
	uint64_t hash = text_mix(TEXT_MIX_START, socket, strlen(socket));

	snprintf(name.text, sizeof(name.text), ".omis_pid%d_%016" PRIx64, inner_pid,
	         text_mix(hash, space, length > 0 ? (size_t)length : 0));
	return name;
}
