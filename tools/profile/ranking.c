#include "tools/profile/ranking.h"

#include <math.h>
#include <sys/param.h>

#define CHAIN_SHARE 0.95 /* of a caller's total and of its callee's, for the two to count as one */
#define ODD_POINTS 0.10  /* above the usual share */
#define ODD_SIGMAS 4.0   /* so that chance seldom marks one of forty JVMs */

enum {
	ODD_SOURCES_LEAST = 3, /* of two, neither is the usual one */
};

static struct entry *entry_at(const struct ranking *ranking, const struct stacks_stack *stack, size_t depth)
{
	const struct location *location = stack->frames[depth];
	struct entry *entry = &ranking->entries[ranking->stacks->by_line ? location->index : location->method->index];

	entry->location = location;
	return entry;
}

static int64_t sum_groups(const int64_t weights[GROUP_END])
{
	return weights[GROUP_SUBJECT] + weights[GROUP_BASELINE];
}

static bool ends_in_thing(const struct ranking *ranking, const struct stacks_stack *stack)
{
	return (ranking->stacks->kind == STACKS_ALLOC || ranking->stacks->kind == STACKS_LOCK) &&
	       stack->frames[stack->depth - 1]->method->origin == ORIGIN_PSEUDO;
}

typedef void visitor(struct entry *entry, struct entry *callee, const struct stacks_stack *stack);

/* Each entry once for each stack that it is in, at its innermost call. */
static void visit(struct ranking *ranking, visitor *see)
{
	for (size_t i = 0; i < ranking->count; i++)
		ranking->entries[i].seen_in = NULL;
	for (const struct stacks_stack *stack = ranking->stacks->table; stack; stack = stack->hh.next) {
		struct entry *callee = NULL;

		for (size_t depth = stack->depth; depth--;) {
			struct entry *entry = entry_at(ranking, stack, depth);

			if (entry->seen_in != stack)
				see(entry, callee, stack);
			entry->seen_in = stack;
			entry->is_thing |= depth + 1 == stack->depth && ends_in_thing(ranking, stack);
			callee = entry->is_thing ? callee : entry;
		}
	}
}

/* The callee is found by Boyer and Moore's majority vote, which needs no table of pairs. */
static void sum_and_vote(struct entry *entry, struct entry *callee, const struct stacks_stack *stack)
{
	for (int group = 0; group < GROUP_END; group++) {
		entry->weights[MEASURE_TOTAL][group] += stack->weights[group];
		entry->weights[MEASURE_SELF][group] += callee ? 0 : stack->weights[group];
	}
	entry->callee_weight += entry->callee == callee ? sum_groups(stack->weights) : -sum_groups(stack->weights);
	if (entry->callee_weight < 0) {
		entry->callee = callee;
		entry->callee_weight = -entry->callee_weight;
	}
}

static void weigh_callee(struct entry *entry, struct entry *callee, const struct stacks_stack *stack)
{
	entry->callee_weight += entry->callee == callee ? sum_groups(stack->weights) : 0;
}

static void sum_by_source(struct entry *entry, struct entry *callee, const struct stacks_stack *stack)
{
	for (const struct count *count = stack->counts; count && entry->by_source; count = count->next_of_stack) {
		entry->by_source[count->of.source->index][MEASURE_TOTAL] += count->amount.weight;
		entry->by_source[count->of.source->index][MEASURE_SELF] += callee ? 0 : count->amount.weight;
	}
}

void ranking_open(struct ranking *ranking, struct stacks *stacks)
{
	size_t count = stacks->by_line ? HASH_COUNT(stacks->locations) : HASH_COUNT(stacks->methods);

	*ranking = (struct ranking){stacks, stacks_allocate(stacks, count, sizeof(struct entry)), count};
	visit(ranking, sum_and_vote);
	for (size_t i = 0; i < count; i++)
		ranking->entries[i].callee_weight = 0;
	visit(ranking, weigh_callee);
}

/* A figure for every method in every source would not fit, so only these get one. */
static void split_by_source(struct ranking *ranking, struct entry **entries, size_t count)
{
	size_t size = ranking->stacks->source_count * sizeof(*entries[0]->by_source);

	for (size_t i = 0; i < count; i++)
		if (entries[i] && !entries[i]->by_source)
			entries[i]->by_source = stacks_allocate(ranking->stacks, 1, size);
	for (size_t i = 0; i < ranking->count; i++)
		if (ranking->entries[i].by_source)
			memset(ranking->entries[i].by_source, 0, size);
	visit(ranking, sum_by_source);
}

double ranking_share(const struct ranking *ranking, const struct entry *entry, enum measure measure, enum group group)
{
	return stacks_share(entry->weights[measure][group], ranking->stacks->amounts[group].weight);
}

double ranking_share_in(const struct entry *entry, enum measure measure, const struct stacks_source *source)
{
	return stacks_share(entry->by_source[source->index][measure], source->amount.weight);
}

/* The application's last method stays, since it says more than the JDK's that follow. */
static bool is_link_of_chain(const struct entry *entry)
{
	const struct entry *callee = entry->callee;

	if (!callee || (entry->location->method->origin == ORIGIN_APPLICATION &&
	                callee->location->method->origin != ORIGIN_APPLICATION))
		return false;
	int64_t larger = MAX(sum_groups(entry->weights[MEASURE_TOTAL]), sum_groups(callee->weights[MEASURE_TOTAL]));

	return stacks_share(entry->callee_weight, larger) >= CHAIN_SHARE;
}

static int compare_scores(const void *first, const void *second)
{
	const struct entry *a = *(struct entry *const *)first;
	const struct entry *b = *(struct entry *const *)second;

	return a->score != b->score ? (a->score < b->score ? 1 : -1) : strcmp(a->location->name, b->location->name);
}

struct entry **ranking_top(struct ranking *ranking, enum measure measure, enum listing listing)
{
	struct entry **top = stacks_allocate(ranking->stacks, ranking->count + 1, sizeof(*top));
	size_t count = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		struct entry *entry = &ranking->entries[i];

		entry->score = fabs(ranking_share(ranking, entry, measure, GROUP_SUBJECT) -
		                    ranking_share(ranking, entry, measure, GROUP_BASELINE));
		if (sum_groups(entry->weights[measure]) && entry->is_thing == (listing == LIST_THINGS) &&
		    !(listing == LIST_CHAINS && is_link_of_chain(entry)))
			top[count++] = entry;
	}
	qsort(top, count, sizeof(*top), compare_scores);
	count = MIN(count, ranking->stacks->listed);
	top[count] = NULL;
	split_by_source(ranking, top, count);
	return top;
}

struct spread {
	const struct entry *entry;
	enum measure measure;
};

static int compare_shares(const void *first, const void *second, void *data)
{
	const struct spread *spread = data;
	double a = ranking_share_in(spread->entry, spread->measure, *(struct stacks_source *const *)first);
	double b = ranking_share_in(spread->entry, spread->measure, *(struct stacks_source *const *)second);

	return (a > b) - (a < b);
}

const struct stacks_source **ranking_spread(struct ranking *ranking, const struct entry *entry, enum measure measure,
                                            size_t *count)
{
	struct stacks *stacks = ranking->stacks;
	const struct stacks_source **sources = stacks_allocate(stacks, stacks->source_count, sizeof(*sources));

	*count = 0;
	for (size_t i = 0; i < stacks->source_count; i++)
		if (stacks->sources[i]->amount.weight)
			sources[(*count)++] = stacks->sources[i];
	qsort_r(sources, *count, sizeof(*sources), compare_shares, &(struct spread){entry, measure});
	return sources;
}

/* The method in which a source is furthest above all of them together. */
static struct entry *find_excess(struct ranking *ranking, const struct stacks_source *source)
{
	struct entry *most = NULL;

	for (size_t i = 0; i < ranking->count; i++)
		ranking->entries[i].score = -ranking_share(ranking, &ranking->entries[i], MEASURE_SELF, GROUP_SUBJECT);
	for (const struct count *count = source->counts; count; count = count->next_of_source) {
		const struct stacks_stack *stack = count->of.stack;
		struct entry *entry = entry_at(
			ranking, stack, stack->depth - (stack->depth > 1 && ends_in_thing(ranking, stack) ? 2 : 1));

		entry->score += stacks_share(count->amount.weight, source->amount.weight);
		if (!most || most->score < entry->score)
			most = entry;
	}
	return most;
}

static bool is_beyond_chance(const struct oddity *oddity, const struct stacks_source *usual)
{
	double own = (double)MAX(oddity->source->amount.samples, 1);
	double other = (double)MAX(usual->amount.samples, 1);
	double pooled = (oddity->share * own + oddity->usual * other) / (own + other);
	double noise = sqrt(pooled * (1 - pooled) * (1 / own + 1 / other));

	return oddity->share - oddity->usual >= MAX(ODD_POINTS, ODD_SIGMAS * noise);
}

struct oddity *ranking_oddities(struct ranking *ranking)
{
	struct stacks *stacks = ranking->stacks;
	struct oddity *oddities = stacks_allocate(stacks, stacks->source_count + 1, sizeof(*oddities));
	struct entry **suspects = stacks_allocate(stacks, stacks->source_count, sizeof(*suspects));
	size_t found = 0;

	if (stacks->baseline_count || stacks->source_count < ODD_SOURCES_LEAST)
		return oddities;
	for (size_t i = 0; i < stacks->source_count; i++)
		suspects[i] = find_excess(ranking, stacks->sources[i]);
	split_by_source(ranking, suspects, stacks->source_count);
	for (size_t i = 0, count; i < stacks->source_count; i++) {
		if (!suspects[i])
			continue;
		/* The median, since against a mean one odd replica would make all the others look odd. */
		const struct stacks_source **spread = ranking_spread(ranking, suspects[i], MEASURE_SELF, &count);

		if (count < ODD_SOURCES_LEAST)
			break;
		struct oddity oddity = {stacks->sources[i], suspects[i],
		                        ranking_share_in(suspects[i], MEASURE_SELF, stacks->sources[i]),
		                        ranking_share_in(suspects[i], MEASURE_SELF, spread[count / 2])};

		if (is_beyond_chance(&oddity, spread[count / 2]))
			oddities[found++] = oddity;
	}
	return oddities;
}
