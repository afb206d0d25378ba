/* The rows of agg_get, for people: tables, bars for a hist, and stacks for a key that is one. */
#ifndef TOOLS_CLI_OUTPUT_TALLIES_H
#define TOOLS_CLI_OUTPUT_TALLIES_H

#include <omis.h>

#include "protocol/base/arena.h"

/* The ok ones among these rows. */
void tallies_print(struct arena *arena, const struct omis_reply *reply, size_t first, size_t end);

#endif
