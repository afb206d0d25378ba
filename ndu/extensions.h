/* Which services of extensions the cluster has. The NDU knows them only as its nodes declare them. */
#ifndef NDU_EXTENSIONS_H
#define NDU_EXTENSIONS_H

#include "ndu/ndu.h"

/* After router_learn_child. */
void extensions_learn(struct node *node, const Wire__Hello *hello);
/* Once the node has left the router. */
void extensions_forget(struct node *node);
/* The tier's `equip`. */
bool extensions_check(void *ndu, struct child *child, const struct service *service, struct problem *problem);

/* They are kept in the state, so that requests that use them are understood before the nodes are back. */
void extensions_recall(const State__Ndu *state);
void extensions_note(State__Ndu *state, struct arena *arena);

#endif
