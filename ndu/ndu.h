/* The NDU: which node has which JVM, the numbers that tokens are made from, and the standing rules. */
#ifndef NDU_NDU_H
#define NDU_NDU_H

#include "lang/router/router.h"
#include "protocol/base/containers.h"
#include "protocol/daemon/daemon.h"
#include "protocol/daemon/state.h"

struct node {
	struct child child;
	struct ndu *ndu;
	char name[LIMIT_NODE_NAME + 1];
	struct link *link;    /* from its greeting on; child.link only once it has listed its JVMs */
	struct timer *forget; /* runs while it is lost */
	bool heard_from;      /* since this NDU started, so that its JVMs are known */
	bool is_stopped;
	size_t jvm_count;
	const struct service **extensions; /* the services that it has announced; owned */
	size_t extension_count;
	struct placement *placements;
	UT_hash_handle hh; /* by child.token.number */
};

struct placement {
	struct placement *prev, *next; /* of its node */
	uint64_t jvm;
	struct node *node;
	UT_hash_handle hh;
};

struct ndu {
	struct daemon daemon;
	struct router router; /* its children are the nodes */
	uint64_t cluster;
	struct counter nodes, jvms, requests;
	struct placement *placements;
	struct node *numbered;
	size_t node_count;
	struct rule *rules; /* by name */
};

#endif
