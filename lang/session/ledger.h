/* A tool's aggregations, merged from all that the cluster has sent. They last as long as the tool. */
#ifndef LANG_SESSION_LEDGER_H
#define LANG_SESSION_LEDGER_H

#include "lang/session/run.h"

/* Notes the aggregations of a conditional request, and the JVMs that may hold some of them. */
bool ledger_declare(struct tool *tool, const struct request *request, const struct call *event,
                    struct problem *problem);
/* The JVMs to collect from before an agg_get or agg_reset. They are borrowed until the next declaration. */
struct targets ledger_sources(const struct tool *tool);
bool ledger_take(struct router *router, const Wire__Tallies *tallies);
/* Rows with the columns of agg_get: of one name, or of all for NULL. The ledger may be NULL. */
void ledger_write(struct ledger *ledger, const char *name, struct answer *answer);
void ledger_free(struct ledger *ledger);

void agg_add(const struct root_call *root);
void agg_get(const struct root_call *root);
void agg_reset(const struct root_call *root);

#endif
