/* Replays each fuzz target's corpus: its seeds, the same damaged copies of them on every run, and its past findings. */
#include "tests/fuzz/mutate.h"
#include "tests/harness/test.h"

enum {
	DAMAGED_COPIES = 10000, /* for each target */
	DAMAGES_MOST = 4,
	CUT_ODDS = 20,
};

static const struct fuzz_target *target;
static size_t seed_count, accepted, refused;
static uint64_t seed;

/* In memory of just its size, so that a sanitizer sees any overrun. */
static bool run_exactly(const void *bytes, size_t length)
{
	uint8_t *copy = malloc(length + !length);

	REQUIRE(copy);
	bool is_accepted = target->run(memcpy(copy, bytes, length), length);

	free(copy);
	return is_accepted;
}

static size_t damage(uint8_t *bytes, size_t length, size_t most)
{
	static const uint8_t edges[] = {0, 1, 0x7F, 0x80, 0xFF, 0xAA, 0xAB, 0xC4, 0xB7};

	(void)most;
	if (!length)
		return 0;
	uint32_t at = random_below(&seed, (uint32_t)length);

	if (!random_below(&seed, CUT_ODDS))
		return at;
	bytes[at] =
		random_below(&seed, 2) ? random_below(&seed, UINT8_MAX + 1) : edges[random_below(&seed, sizeof(edges))];
	return length;
}

static void take_seed(const void *bytes, size_t length)
{
	seed_count++;
	if (!run_exactly(bytes, length))
		FAIL("seed %zu is refused", seed_count);
}

static void take_damaged(const void *bytes, size_t length)
{
	static uint8_t copy[FUZZ_INPUT_MOST];

	REQUIRE(length <= sizeof(copy));
	for (size_t round = 0; round < DAMAGED_COPIES / seed_count; round++) {
		size_t size = length;

		memcpy(copy, bytes, length);
		for (uint32_t left = 1 + random_below(&seed, DAMAGES_MOST); left; left--)
			size = mutate_input(target, copy, size, sizeof(copy), 1 + random_below(&seed, UINT32_MAX),
			                    damage);
		++*(run_exactly(copy, size) ? &accepted : &refused);
	}
}

static void take_finding(const void *bytes, size_t length)
{
	run_exactly(bytes, length);
}

static void replay(void **state)
{
	target = *state;
	seed_count = accepted = refused = 0;
	seed = 4;
	target->sow(take_seed);
	target->sow(take_damaged);
	/* Damage that is always refused, or never, tests little. */
	assert_true(accepted > DAMAGED_COPIES / 100 && refused > DAMAGED_COPIES / 100);
	if (target->recall)
		target->recall(take_finding);
}

int main(void)
{
	const struct fuzz_target *const targets[] = FUZZ_TARGETS;
	struct CMUnitTest tests[COUNT_OF(targets)];

	for (size_t i = 0; i < COUNT_OF(targets); i++)
		tests[i] = (struct CMUnitTest){targets[i]->name, replay, .initial_state = (void *)targets[i]};
	return RUN_TESTS(tests);
}
