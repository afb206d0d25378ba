/*
 * What keeps objects alive. Tagging the whole heap would take more memory than the heap has, so the search goes
 * backwards: each walk finds the holders of what the last one found.
 */
#ifndef JVMLM_HEAP_HOLDERS_H
#define JVMLM_HEAP_HOLDERS_H

#include <stdatomic.h>

#include "jvmlm/vm/classes.h"

struct path_step {
	jobject object;              /* NULL if it has been collected since */
	jvmtiHeapReferenceKind kind; /* of the reference to the next step */
	jint index;                  /* of an array's element */
	size_t skipped;              /* steps after this one that are left out */
};

enum path_outcome {
	PATH_FOUND,
	PATH_NONE,    /* no strong reference leads to it */
	PATH_TOO_FAR, /* the steps are the end of a path */
};

struct path {
	enum path_outcome outcome;
	jvmtiHeapReferenceKind root; /* for a static field, the first step is its class */
	int64_t thread;              /* of a root on a stack */
	struct path_step *steps;     /* the last is the object itself */
	size_t count;
};

struct path_search {
	const struct class_index *classes; /* which has been read; its arena holds the paths */
	const jobject *objects;
	size_t count;
	const atomic_bool *cancelled;
	void (*between_walks)(void *data, int64_t pause);
	void *data;
};

/* Workers only. Fills a path for each object. */
jvmtiError holders_find_paths(const struct path_search *request, struct path *paths);

#endif
