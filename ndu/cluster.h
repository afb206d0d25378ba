/* The nodes, and the JVMs that each has. */
#ifndef NDU_CLUSTER_H
#define NDU_CLUSTER_H

#include "ndu/ndu.h"

extern const struct tier cluster_tier;

/* It begins lost, and is forgotten unless it connects. NULL past the limit. */
struct node *cluster_add_node(struct ndu *ndu, uint64_t number, const char *name);
void cluster_remove_node(struct node *node);
struct node *cluster_find_node(const struct ndu *ndu, uint64_t number);
struct node *cluster_find_name(const struct ndu *ndu, const char *name);

/* False if the node has too many JVMs, or another node has this one. */
bool cluster_place_jvm(struct node *node, uint64_t jvm);
void cluster_remove_jvm(struct node *node, uint64_t jvm);
void cluster_remove_jvms(struct node *node);

#endif
