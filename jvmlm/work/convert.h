/*
 * Conversion between the kinds of object inside a JVM. A container expands, a part stands for its container, and
 * anything else goes by way of the JVM.
 */
#ifndef JVMLM_WORK_CONVERT_H
#define JVMLM_WORK_CONVERT_H

#include "jvmlm/vm/thread.h"
#include "jvmlm/work/invocation.h"

struct set {
	enum kind kind;
	struct subject *items;
	size_t count;
};

/* It serves one call, and reads each list at the first need. */
struct converter {
	struct invocation *invocation;
	struct arena *arena;
	struct thread_list threads, virtual_threads;
	bool knows_virtual;
	jvmtiError error;
};

const struct thread_list *convert_threads(struct converter *converter, bool virtual_ones);
struct class_index *convert_classes(struct converter *converter);

void set_add(struct converter *converter, struct set *set, struct subject subject);
void set_add_thread(struct converter *converter, struct set *set, jthread thread);
void set_add_class(struct converter *converter, struct set *set, const struct class_entry *class);
void set_add_loader_of(struct converter *converter, struct set *set, jclass class);
/* Sorts it by token, and drops duplicates. */
void set_settle(struct set *set);

/* To the step's kind, keeping what its glob matches. The glob may be NULL. */
struct set convert(struct converter *converter, struct set from, struct step step);
/* Adds the classes that implement its interfaces. */
struct set convert_add_implementors(struct converter *converter, struct set classes);
/* Keeps its interfaces. With `widen`, each class stands for those that it implements. */
struct set convert_to_interfaces(struct converter *converter, struct set classes, bool widen);

#endif
