/* Rules on disk: a directory for each, under its name. */
#ifndef NDU_RULES_SHELF_H
#define NDU_RULES_SHELF_H

#include "ndu/rules/rule.h"

bool shelf_is_name(const char *name);
/* Starts every rule. One that cannot be read is kept as broken, with its files untouched. */
bool shelf_open(struct ndu *ndu, struct problem *problem);
/* After the nodes have been dismissed, so that they keep the traps. */
void shelf_close(struct ndu *ndu);

bool shelf_save(struct rule *rule, struct problem *problem);
bool shelf_save_counts(const struct rule *rule);
/* Removes its directory. False if the rule would come back at the next start. */
bool shelf_remove(const struct rule *rule, struct problem *problem);

#endif
