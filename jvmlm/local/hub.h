/* The router of a JVM that asks itself: an NLM's in all but name, whose one child is the agent beside it. */
#ifndef JVMLM_LOCAL_HUB_H
#define JVMLM_LOCAL_HUB_H

#include <stdbool.h>

#define HUB_NODE 1
#define HUB_JVM 1

/* Once. */
bool hub_start(void);
/* Dismisses the tools and the agent, and ends its thread. */
void hub_stop(void);
/* Any thread: a socket whose other end the hub has, or -1 with errno set. */
int hub_dial(void);
/* Whether the agent has said goodbye, as it does after jvm_detach. Asking forgets it. */
bool hub_take_departure(void);

#endif
