/* What the NLM and the agent agree on when one loads the other. */
#ifndef PROTOCOL_HOTSPOT_LOAD_H
#define PROTOCOL_HOTSPOT_LOAD_H

#define LOAD_LIBRARY_NAME "libjvmlm.so"
#define LOAD_OPTION_HOME "home="

/* What Agent_OnAttach returns. Old agents stay in running JVMs: append only. */
enum load_result {
	LOAD_OK = 0,
	LOAD_TOO_EARLY = 101, /* the JVM is still starting */
	LOAD_TAKEN,           /* the agent is connected to another NLM */
	LOAD_FAILED,
};

#endif
