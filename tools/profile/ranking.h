/* Methods, or with --lines their lines, by their shares of a profile. */
#ifndef TOOLS_PROFILE_RANKING_H
#define TOOLS_PROFILE_RANKING_H

#include "tools/profile/model.h"

enum measure {
	MEASURE_SELF,
	MEASURE_TOTAL, /* with its callees; a recursive call counts once */
	MEASURE_END,
};

enum listing {
	LIST_METHODS,
	LIST_CHAINS, /* the same, without those that a callee tells the story of */
	LIST_THINGS,
};

struct entry {
	const struct location *location; /* one of its own, for the name */
	int64_t weights[MEASURE_END][GROUP_END];
	int64_t (*by_source)[MEASURE_END]; /* only for an entry that a function below has given out */
	bool is_thing; /* what was allocated or waited for; its weight is also the self of the method above it */
	/* The rest is the ranking's own. */
	const void *seen_in;
	struct entry *callee; /* the one that has more than half of its total, if any has */
	int64_t callee_weight;
	double score;
};

struct ranking {
	struct stacks *stacks;
	struct entry *entries;
	size_t count;
};

/* A source that has far more of one method than the others have. */
struct oddity {
	const struct stacks_source *source;
	const struct entry *entry;
	double share, usual;
};

void ranking_open(struct ranking *ranking, struct stacks *stacks);
/* The --count largest, or in a comparison the most changed, and then NULL. */
struct entry **ranking_top(struct ranking *ranking, enum measure measure, enum listing listing);
/* It ends with a NULL source. */
struct oddity *ranking_oddities(struct ranking *ranking);

double ranking_share(const struct ranking *ranking, const struct entry *entry, enum measure measure, enum group group);
double ranking_share_in(const struct entry *entry, enum measure measure, const struct stacks_source *source);
/* The sources that have samples, by rising share. */
const struct stacks_source **ranking_spread(struct ranking *ranking, const struct entry *entry, enum measure measure,
                                            size_t *count);

#endif
