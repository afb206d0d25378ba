/* A callback that the event loop runs when a descriptor is ready. */
#ifndef PROTOCOL_DAEMON_FDWAIT_H
#define PROTOCOL_DAEMON_FDWAIT_H

#include <stdbool.h>

struct event_base;
struct fdwait;

enum fdwait_kind {
	FDWAIT_READ,  /* goes on until it is stopped */
	FDWAIT_WRITE, /* runs once for each start */
};

/* NULL if memory is out. The callback may free its wait. */
struct fdwait *fdwait_new(struct event_base *loop, int fd, enum fdwait_kind kind, void (*callback)(void *data),
                          void *data);
bool fdwait_start(struct fdwait *wait);
/* Runs once the current callback has returned, ready or not. */
void fdwait_soon(struct fdwait *wait);
void fdwait_stop(struct fdwait *wait);
void fdwait_free(struct fdwait *wait);

#endif
