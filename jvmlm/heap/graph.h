/* The part of the heap's references that a search for holders has seen, and the ways through it. No JVM call. */
#ifndef JVMLM_HEAP_GRAPH_H
#define JVMLM_HEAP_GRAPH_H

#include <jvmti.h>

#include <stdint.h>

#include "protocol/base/buffer.h"

/* Nodes and edges are numbered from 1. A node's number is its object's tag. */
struct node {
	uint32_t first_edge; /* of those that lead here */
	uint32_t toward;     /* the edge by which a search came, which leads toward its object */
	uint32_t visit;
	uint32_t class;
	int64_t thread;
	uint8_t root; /* a jvmtiHeapReferenceKind, or 0 */
	enum __attribute__((packed)) {
		NODE_SEEN,
		NODE_WANTED, /* the next walk finds its holders */
		NODE_DONE,
	} state;
	bool kept; /* it is on a path */
	/* Of a class */
	bool is_root;     /* its static fields end a path */
	bool is_linked;   /* its instances hold each other, so a walk takes all of them at once */
	int32_t referent; /* the index of the field that does not keep its object alive, or -1 */
};

struct edge {
	uint32_t from, to, next;
	int32_t index;
	uint8_t kind;
};

/* Starts zeroed. */
struct graph {
	struct buffer nodes, edges, queue;
	uint32_t visit;
	bool full;
};

uint32_t graph_size(const struct graph *graph);
/* Valid until the next addition. */
struct node *graph_node(const struct graph *graph, uint32_t number);
const struct edge *graph_edge(const struct graph *graph, uint32_t number);
/* 0, and `full`, past the limit. */
uint32_t graph_add_node(struct graph *graph, uint32_t class);
void graph_add_edge(struct graph *graph, struct edge edge);
void graph_free(struct graph *graph);

/* Where a search backwards from one object ended. Follow `toward` from any of these. */
struct reach {
	uint32_t lasting; /* the nearest root that is no local variable, or 0 */
	uint32_t passing; /* the nearest that is */
	uint32_t farthest;
	bool is_open; /* some node's holders are not known yet */
};

/* With `widen`, and no lasting root found, those nodes become wanted. */
struct reach graph_search(struct graph *graph, uint32_t start, bool widen);

#endif
