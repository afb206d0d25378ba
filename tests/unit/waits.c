/* The graph of waits, against a plain search. */
#include "lang/graph/waits.h"

#include "protocol/limits.h"
#include "tests/harness/test.h"

enum {
	THREADS = 12,
	NOBODY = -1,
};

struct model {
	int next[THREADS];
	bool by_call[THREADS];
};

static const char *name_of(struct arena *arena, int thread)
{
	return arena_printf(arena, "t_%d_j_%d", thread + 1, thread % 3 + 1);
}

static const struct waiter *waiter_of(struct waits *waits, int thread)
{
	const char *name = name_of(&waits->arena, thread);
	const struct waiter *waiter = waits->waiters;

	while (waiter && strcmp(waiter->name, name) != 0)
		waiter = waiter->hh.next;
	REQUIRE(waiter);
	return waiter;
}

/* `moved` is a thread whose progress differs. */
static struct waits build(const struct model *model, int moved)
{
	struct waits waits = {ARENA(MIB)};
	struct arena *arena = &waits.arena;

	for (int i = 0; i < THREADS; i++) {
		struct value row = value_record(NULL, 0);
		struct value serves = value_list(NULL, 0);
		bool waits_for_one = model->next[i] != NOBODY;

		for (int k = 0; k < THREADS; k++)
			if (model->next[k] == i && model->by_call[k])
				value_append(arena, &serves, value_string(arena_printf(arena, "from %d", k)));
		value_add_field(arena, &row, "via",
		                value_string(!waits_for_one      ? NULL
		                             : model->by_call[i] ? "call"
		                                                 : "lock"));
		value_add_field(arena, &row, "lock", value_string(arena_printf(arena, "from %d", i)));
		value_add_field(
			arena, &row, "waits_for",
			value_token(waits_for_one && !model->by_call[i] ? name_of(arena, model->next[i]) : NULL));
		value_add_field(arena, &row, "serves", serves);
		value_add_field(arena, &row, "progress", value_int(i == moved));
		waits_add(&waits, name_of(arena, i), row);
	}
	waits_join(&waits);
	return waits;
}

/* Gives the length of its chain, or 0 if that ends in a ring. */
static size_t follow(const struct model *model, int start, bool *is_deadlocked)
{
	bool has_lock = false;
	size_t length = 0;

	*is_deadlocked = false;
	for (int at = start; model->next[at] != NOBODY; length++) {
		has_lock |= !model->by_call[at];
		at = model->next[at];
		if (at == start || length > THREADS) {
			*is_deadlocked = at == start && has_lock;
			return 0;
		}
	}
	return length;
}

TEST(cycles_chains_and_confirmation_agree_with_a_plain_search)
{
	uint64_t seed = 174;
	size_t deadlocked = 0;

	for (int round = 0; round < 2000; round++) {
		struct model model;
		size_t longest = 0;

		for (int i = 0; i < THREADS; i++) {
			model.next[i] = random_below(&seed, 5) ? (int)random_below(&seed, THREADS) : NOBODY;
			model.by_call[i] = random_below(&seed, 2);
		}
		int moved = (int)random_below(&seed, THREADS);
		struct waits waits = build(&model, NOBODY);
		struct waits earlier = build(&model, moved);
		const struct waiter *mover = waiter_of(&waits, moved);

		for (int i = 0; i < THREADS; i++) {
			const struct waiter *waiter = waiter_of(&waits, i);
			bool is_deadlocked;
			size_t length = follow(&model, i, &is_deadlocked);

			assert_int_equal(waiter->cycle != NULL, is_deadlocked);
			assert_int_equal(waiter->length, length);
			if (waiter->cycle)
				assert_int_equal(waits_confirm(&earlier, waiter->cycle), mover->cycle != waiter->cycle);
			longest = length > longest ? length : longest;
			deadlocked += is_deadlocked;
		}
		assert_int_equal(longest ? waits_longest_chain(&waits)->length : waits_longest_chain(&waits) != NULL,
		                 longest);
		waits_free(&waits);
		waits_free(&earlier);
	}
	assert_true(deadlocked > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(cycles_chains_and_confirmation_agree_with_a_plain_search)};

	return RUN_TESTS(tests);
}
