/* Aggregations against sorting and adding by hand. */
#include <stdlib.h>

#include "lang/tally/table.h"
#include "protocol/limits.h"
#include "tests/harness/test.h"

static bool takes_all(void *data, const char *name)
{
	(void)data, (void)name;
	return true;
}

static void move(struct tally_table *from, struct tally_table *to)
{
	struct arena arena = ARENA(LIMIT_FRAME_BYTES);
	ProtobufCBinaryData packed;

	REQUIRE(tally_pack(from, &arena, &packed));
	tally_merge(to, packed, takes_all, NULL);
	tally_clear(from);
	arena_free(&arena);
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

TEST(percentiles_of_merged_parts_are_those_of_the_whole)
{
	enum {
		COUNT = 1000,
		PARTS = 3
	};
	uint64_t seed = 4;

	for (int round = 0; round < 200; round++) {
		struct tally_table parts[PARTS] = {TALLY_TABLE(MIB), TALLY_TABLE(MIB), TALLY_TABLE(MIB)};
		struct tally_table whole = TALLY_TABLE(MIB);
		int64_t numbers[COUNT];
		int64_t sum = 0;

		for (int i = 0; i < COUNT; i++) {
			int part = (int)random_below(&seed, PARTS);

			/* Each part has a range of its own, so that no part's percentiles are the whole's. */
			numbers[i] = ((int64_t)random_below(&seed, 40) - (round % 2 ? 20 : 0)) *
			             ((int64_t)1 << random_below(&seed, 1 + (uint32_t)(part * round % 40)));
			sum += numbers[i];
			tally_add(&parts[part], &(struct sample){"h", TALLY_HIST, value_list(NULL, 0),
			                                         value_number(VALUE_DURATION, numbers[i])});
			if (i % 97 == 0)
				move(&parts[part], &whole);
		}
		for (int i = 0; i < PARTS; i++)
			move(&parts[i], &whole);
		qsort(numbers, COUNT, sizeof(*numbers), compare);
		REQUIRE(HASH_COUNT(whole.cells) == 1);
		const struct summary *summary = &whole.cells->summary;
		struct value octaves = summary_octaves(summary, &whole.arena);
		int64_t counted = 0;

		assert_true(summary->count == COUNT && summary->sum.number == sum &&
		            summary->least.number == numbers[0] && summary->most.number == numbers[COUNT - 1]);
		for (int percent = 25; percent < 100; percent += 25) {
			int64_t exact = numbers[percent * COUNT / 100 - 1];

			assert_true(llabs(summary_percentile(summary, percent / 100.0).number - exact) <=
			            llabs(exact) / 32);
		}
		for (size_t i = 0; i < octaves.length; counted += value_field(&octaves.items[i++], "count")->number)
			assert_true(value_field(&octaves.items[i], "from")->number <= numbers[counted] &&
			            numbers[counted] <= value_field(&octaves.items[i], "to")->number);
		assert_int_equal(counted, COUNT);
		tally_clear(&whole);
	}
}

TEST(keys_past_the_limit_are_counted_and_a_sum_never_wraps)
{
	struct tally_table table = TALLY_TABLE(MIB);
	int64_t kept = 0;
	int64_t lost = 0;

	for (int i = 0; i < 2 * 20000; i++) {
		struct value key = value_int(i % 20000);

		tally_add(&table, &(struct sample){"s", TALLY_SUM, value_list(&key, 1), value_int(INT64_MAX)});
	}
	for (const struct tally_cell *cell = table.cells; cell; cell = cell->hh.next) {
		*(cell->key.type == VALUE_NULL ? &lost : &kept) += cell->summary.count;
		assert_true(cell->key.type == VALUE_NULL ||
		            (cell->summary.count == 2 && value_as_real(&cell->summary.sum) > 1.8e19));
	}
	assert_true(kept > 0 && lost > 0);
	assert_int_equal(kept + lost, 2 * 20000);
	tally_clear(&table);
}

TEST(mangled_reports_leave_a_table_that_can_be_read)
{
	struct arena arena = ARENA(LIMIT_FRAME_BYTES);
	struct tally_table table = TALLY_TABLE(MIB);
	ProtobufCBinaryData packed;
	uint64_t seed = 9;
	size_t merged = 0;

	for (int i = 0; i < 20; i++)
		tally_add(&table, &(struct sample){"h", TALLY_HIST, value_list(NULL, 0),
		                                   i % 2 ? value_real(VALUE_REAL, 1e300 / i) : value_int(-i)});
	REQUIRE(tally_pack(&table, &arena, &packed));
	tally_clear(&table);
	for (int round = 0; round < 20000; round++) {
		uint8_t *byte = &packed.data[random_below(&seed, (uint32_t)packed.len)];
		uint8_t before = *byte;

		*byte = (uint8_t)random_below(&seed, 256);
		tally_merge(&table, packed, takes_all, NULL);
		*byte = before;
		for (const struct tally_cell *cell = table.cells; cell; cell = cell->hh.next, merged++) {
			struct value middle = summary_percentile(&cell->summary, 0.5);

			assert_true(middle.type == VALUE_NULL || value_type_is_numeric(middle.type));
			assert_in_range(summary_octaves(&cell->summary, &table.arena).length, 0, cell->summary.count);
		}
		tally_clear(&table);
	}
	assert_true(merged > 1000);
	arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_of_merged_parts_are_those_of_the_whole),
		cmocka_unit_test(keys_past_the_limit_are_counted_and_a_sum_never_wraps),
		cmocka_unit_test(mangled_reports_leave_a_table_that_can_be_read),
	};

	return RUN_TESTS(tests);
}
