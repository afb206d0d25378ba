/*
 * What a call is aimed at. Selectors stay unresolved on the way down, since only a node knows its JVMs and
 * only an agent its threads: threads("w*", jvms("cart*")) travels as one target with two steps.
 */
#ifndef LANG_CALL_TARGET_H
#define LANG_CALL_TARGET_H

#include "lang/eval/eval.h"

/* Convert to this kind of object, and keep those that match. */
struct step {
	enum kind kind;
	const char *glob;
	bool is_virtual; /* of threads: the virtual ones, in place of the platform's */
};

struct target {
	struct token token; /* where to start; KIND_NONE is everywhere */
	struct step *steps;
	uint32_t step_count;
	uint32_t selector; /* from 1; 0 if it has no steps */
};

struct targets {
	struct target *items;
	size_t count;
	const char **selectors; /* each as a user would write it; only at the root */
	uint32_t selector_count;
};

/* Evaluates a service's first argument, or NULL for one left out. Duplicate tokens collapse. */
bool targets_collect(const struct expr *expr, const struct scope *scope, const struct service *service,
                     struct targets *targets, struct problem *problem);

/* The kind of the objects that it ends at, before conversion for the service. */
enum kind target_kind(const struct target *target);
/* Whether it picks its classes or methods with no wildcard. */
bool target_is_exact(const struct target *target);
/* By the JVM's own token or by jvms(), which is what may attach it. */
bool target_names_jvm(const struct target *target);

#endif
