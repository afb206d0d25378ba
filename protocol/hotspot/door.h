/*
 * A door is a socket that an NLM makes in a JVM's own file system, for an agent that cannot reach the NLM's home.
 * Both sides work its name out, so a restarted NLM needs no record of it. Old agents stay: never change the name.
 */
#ifndef PROTOCOL_HOTSPOT_DOOR_H
#define PROTOCOL_HOTSPOT_DOOR_H

#include <sys/types.h>

/* In the order that they are tried. */
#define DOOR_PLACES                                                                                                    \
	{                                                                                                              \
		"/tmp", "/dev/shm"                                                                                     \
	}

struct door_name {
	char text[48];
};

/* `process` is the JVM's directory in /proc, and `socket` the path that the agent would dial otherwise. */
struct door_name door_name_of(const char *process, pid_t inner_pid, const char *socket);

#endif
