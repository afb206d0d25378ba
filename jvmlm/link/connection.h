/* The I/O thread. It never enters the JVM, so it reads, times out and cleans up even during a stuck safepoint. */
#ifndef JVMLM_LINK_CONNECTION_H
#define JVMLM_LINK_CONNECTION_H

#include <stdint.h>

#include "protocol/hotspot/load.h"

/* Gives a connected socket, or -1. It never waits. */
typedef int connection_dialler(const char *socket);

/*
 * Starts the agent's threads unless they run, and dials the NLM in this home now. Before the JVM is up it only dials,
 * and must be called again.
 */
enum load_result connection_start(const char *home, connection_dialler *how);
/* Once the link has closed, the threads end and the NLM is not dialled again. */
void connection_retire(void);

/* From the NLM's welcome. */
uint64_t connection_node(void);
uint64_t connection_jvm(void);

#endif
