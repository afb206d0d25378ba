/* Paths from the roots of the heap, counted by their shape: the classes and fields that they lead through. */
#ifndef TOOLS_CLI_JOBS_SHAPES_H
#define TOOLS_CLI_JOBS_SHAPES_H

#include "protocol/base/containers.h"
#include "tools/cli/cli.h"

struct shape {
	UT_hash_handle hh;
	const char *text;    /* a line for each step; a field that has changed since the walk is "?" */
	const char *example; /* an object, and any thread */
	size_t count;
	double share; /* summed over the JVMs */
};

/* Starts with only its arena set. */
struct shapes {
	struct arena *arena;
	struct shape *first; /* the next is hh.next */
	size_t sampled;
	double total;
};

/* The texts must be safe, and are copied. */
void shapes_add(struct shapes *shapes, const char *text, const char *example, double share);
/* The same for a row of object_get_root_path. */
void shapes_add_path(struct shapes *shapes, const struct omis_row *row, double share);
/* Gives each shape with a "?" to the whole one that it fits, if there is only one. Then the largest is first. */
void shapes_rank(struct shapes *shapes);
void shapes_print(const struct shapes *shapes);
void shapes_free(struct shapes *shapes);

#endif
