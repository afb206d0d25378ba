/* Breakpoints, and the like for log lines, exceptions and fields, while they are set. */
#ifndef TOOLS_DEBUG_BREAKPOINTS_H
#define TOOLS_DEBUG_BREAKPOINTS_H

#include "tools/debug/snare.h"
#include "tools/debug/stops.h"

enum breakpoint_kind {
	BREAKPOINT_LINE,
	BREAKPOINT_LOG,
	BREAKPOINT_CATCH,
	BREAKPOINT_WATCH,
};

/* What a command has asked for. */
struct wish {
	enum breakpoint_kind kind;
	enum scope scope;
	size_t most; /* threads at once, in all JVMs together; 0 is any number */
	bool is_once;
	const char *name;
	const char *condition; /* as it was typed, or NULL */
	const char *script;
	/* Of a log line: what comes before each value, and after the last. With none, it has all variables. */
	const char **labels;
	size_t label_count;
};

/* Says whether it is in some JVM's code now. */
bool breakpoints_add(struct debugger *debugger, const struct wish *wish);
/* Has those that hold their most let threads pass in every JVM, and the others stop them again. */
void breakpoints_rearm(struct debugger *debugger);
/* Those that were asked for while a whole JVM was stopped. */
void breakpoints_set_deferred(struct debugger *debugger);
bool breakpoints_may_stop(const struct debugger *debugger);
void breakpoints_close(struct debugger *debugger);

void breakpoints_list(struct debugger *debugger, const char *rest);
void breakpoints_delete(struct debugger *debugger, const char *rest);
void breakpoints_disable(struct debugger *debugger, const char *rest);
void breakpoints_enable(struct debugger *debugger, const char *rest);

#endif
