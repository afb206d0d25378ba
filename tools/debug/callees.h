/* Where a step into a call may arrive. With no `debug` option, those classes must have their probes beforehand. */
#ifndef TOOLS_DEBUG_CALLEES_H
#define TOOLS_DEBUG_CALLEES_H

#include "tools/debug/stack.h"

/* Classes of one JVM, by name. All is in the scratch. */
struct class_set {
	struct debugger *debugger;
	const char *jvm; /* as a list */
	const char **names;
	size_t count;
};

struct class_set callees_open(struct debugger *debugger, const char *thread);
void callees_add(struct class_set *set, const char *name);
/* A list of selectors. */
const char *callees_select(const struct class_set *set);

/* Adds those that the frame's line may call. Says whether one of the calls may be remote. */
bool callees_of_line(struct class_set *set, const struct frame *frame);
/* Adds those that may serve an RMI call on an object of this class. `method` is as rmi_call_has_arrived gives it. */
void callees_of_target(struct class_set *set, const char *target, const char *method);

#endif
