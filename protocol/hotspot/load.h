/* What the NLM and the agent agree on when one loads the other. */
#ifndef PROTOCOL_HOTSPOT_LOAD_H
#define PROTOCOL_HOTSPOT_LOAD_H

#include <stdint.h>

#define LOAD_LIBRARY_NAME "libjvmlm.so"
#define LOAD_OPTION_HOME "home="
#define LOAD_OPTION_HOLD "hold"
#define LOAD_OPTION_DEBUG "debug"
#define LOAD_OPTION_AWAIT "await" /* hold only until the NLM has welcomed it */

/* The agent loads on glibc 2.THIS and later. `make lint` checks its symbols against it. */
#define LOAD_GLIBC_LEAST 17

/* The agent's Bye when its JVM exits, after which no event can be missed. */
#define LOAD_FAREWELL_EXIT "the JVM is exiting"
/* Attaching makes a few Thread objects. With less of the heap free, that could be the allocation that fails. */
#define LOAD_HEAP_ROOM (INT64_C(2) << 20)

/* What Agent_OnAttach returns. Old agents stay in running JVMs: append only. */
enum load_result {
	LOAD_OK = 0,
	LOAD_TOO_EARLY = 101, /* the JVM is still starting */
	LOAD_TAKEN,           /* the agent is connected to another NLM */
	LOAD_FAILED,
};

#endif
