/* A thread's frames, and after those of an RMI handler, its caller's in whichever JVM. */
#ifndef TOOLS_DEBUG_STACK_H
#define TOOLS_DEBUG_STACK_H

#include "tools/debug/debugger.h"

struct frame {
	const char *thread;
	const char *owner; /* the thread and its JVM, for people */
	size_t index;      /* in that thread's stack */
	size_t depth;      /* from the bottom of that; 0 if the stack is too deep to tell */
	const char *class, *method, *file;
	const char *text;
	int64_t line;      /* 0 if it is unknown */
	bool is_steppable; /* by line probes */
};

struct stack {
	struct arena arena;
	struct frame *frames;
	size_t count;
	const char *owner;
	const char *ending; /* why it goes no further, or NULL */
	bool is_suspended, is_joined;
};

/* False after a complaint. Free it either way. */
bool stack_read(struct debugger *debugger, const char *thread, struct stack *stack);
/* Adds the callers in other JVMs. */
void stack_join(struct debugger *debugger, struct stack *stack);
/* A frame that throws stands in its probe, at the method's last line. This gives it its real one, or with 0 none. */
void stack_move_top(struct stack *stack, int64_t line);
/* Whether it is the application's, and has a line. */
bool stack_is_own(const struct frame *frame);
void stack_free(struct stack *stack);

#endif
