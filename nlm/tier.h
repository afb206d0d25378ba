/* What the shared router needs to know about JVMs. */
#ifndef NLM_TIER_H
#define NLM_TIER_H

#include "nlm/nlm.h"

extern const struct tier node_tier;

#endif
