#include "lang/tally/summary.h"

#include <float.h>
#include <string.h>

/* An index is the top of a double: its exponent and four bits of its fraction, with the number's sign. */
enum {
	FRACTION_BITS = 4,
	INDEX_SHIFT = 52 - FRACTION_BITS,
	INDEX_END = 0x7FF << FRACTION_BITS, /* infinity */
	EXPORT_HEAD = 4,
};

#define WHOLE_MOST 9.2e18

static int32_t index_of(double number)
{
	double size = number < 0 ? -number : number;
	uint64_t bits;

	memcpy(&bits, &size, sizeof(bits));
	int32_t index = number == 0 ? 0 : (int32_t)(bits >> INDEX_SHIFT);

	return number < 0 ? -index : index;
}

/* The end of the bucket that is nearer to zero. */
static double edge_of(int32_t index)
{
	uint64_t bits = (uint64_t)(uint16_t)(index < 0 ? -index : index) << INDEX_SHIFT;
	double size;

	memcpy(&size, &bits, sizeof(size));
	size = size > DBL_MAX ? DBL_MAX : size;
	return index < 0 ? -size : size;
}

static void add_to_bucket(struct summary *summary, int32_t index, int64_t count, struct arena *arena)
{
	uint32_t low = 0;

	for (uint32_t high = summary->bucket_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (summary->buckets[middle].index < index)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == summary->bucket_count || summary->buckets[low].index != index) {
		struct bucket *buckets = arena_grow(arena, summary->buckets, summary->bucket_count, sizeof(*buckets));

		if (!buckets)
			return;
		memmove(buckets + low + 1, buckets + low, (summary->bucket_count++ - low) * sizeof(*buckets));
		buckets[low] = (struct bucket){index};
		summary->buckets = buckets;
	}
	summary->buckets[low].count += count;
	summary->hints[(uint32_t)index % SUMMARY_HINTS] = (uint16_t)low;
}

static bool is_below(const struct value *a, const struct value *b)
{
	return value_type_is_whole(a->type) && value_type_is_whole(b->type) ? a->number < b->number
	                                                                    : value_as_real(a) < value_as_real(b);
}

static void add_totals(struct summary *summary, struct value sum, struct value least, struct value most)
{
	bool is_first = summary->sum.type == VALUE_NULL;
	int64_t whole;

	if (is_first || is_below(&least, &summary->least))
		summary->least = least;
	if (is_first || is_below(&summary->most, &most))
		summary->most = most;
	if (is_first)
		summary->sum = sum;
	else if (value_type_is_whole(sum.type) && value_type_is_whole(summary->sum.type) &&
	         !__builtin_add_overflow(summary->sum.number, sum.number, &whole))
		summary->sum.number = whole;
	else
		summary->sum = value_real(summary->sum.type == VALUE_SHARE ? VALUE_SHARE : VALUE_REAL,
		                          value_as_real(&summary->sum) + value_as_real(&sum));
}

/* A probe adds one at each call, so the usual case makes no call and no search. */
void summary_add(struct summary *summary, struct value value, bool with_buckets, struct arena *arena)
{
	bool is_whole = value_type_is_whole(value.type);
	int64_t sum;

	summary->count++;
	if (value.type == VALUE_NULL)
		return;
	if (is_whole && summary->sum.type == value.type && value.number >= summary->least.number &&
	    value.number <= summary->most.number && !__builtin_add_overflow(summary->sum.number, value.number, &sum))
		summary->sum.number = sum;
	else
		add_totals(summary, value, value, value);
	if (!with_buckets)
		return;
	int32_t index = index_of(is_whole ? (double)value.number : value.real);
	uint32_t hint = summary->hints[(uint32_t)index % SUMMARY_HINTS];

	if (hint < summary->bucket_count && summary->buckets[hint].index == index)
		summary->buckets[hint].count++;
	else
		add_to_bucket(summary, index, 1, arena);
}

struct value summary_export(const struct summary *summary, struct arena *arena)
{
	size_t count = EXPORT_HEAD + 2 * (size_t)summary->bucket_count;
	struct value *items = arena_array(arena, count, sizeof(*items));

	if (!items)
		return VALUE_OF_NULL;
	memcpy(items, (struct value[]){value_int(summary->count), summary->sum, summary->least, summary->most},
	       EXPORT_HEAD * sizeof(*items));
	for (size_t i = 0; i < summary->bucket_count; i++) {
		items[EXPORT_HEAD + 2 * i] = value_int(summary->buckets[i].index);
		items[EXPORT_HEAD + 2 * i + 1] = value_int(summary->buckets[i].count);
	}
	return value_list(items, count);
}

static bool is_int_within(const struct value *value, int64_t least, int64_t most)
{
	return value->type == VALUE_INT && value->number >= least && value->number <= most;
}

bool summary_merge(struct summary *summary, const struct value *list, struct arena *arena)
{
	const struct value *items = list->items;

	if (list->type != VALUE_LIST || list->length < EXPORT_HEAD || list->length % 2 ||
	    !is_int_within(items, 0, INT64_MAX - summary->count))
		return false;
	int64_t unplaced = items[0].number;

	for (size_t i = EXPORT_HEAD; i < list->length; unplaced -= items[i + 1].number, i += 2)
		if (!is_int_within(&items[i], 1 - INDEX_END, INDEX_END - 1) ||
		    !is_int_within(&items[i + 1], 1, unplaced))
			return false;
	summary->count += items[0].number;
	if (value_type_is_numeric(items[1].type) && value_type_is_numeric(items[2].type) &&
	    value_type_is_numeric(items[3].type))
		add_totals(summary, items[1], items[2], items[3]);
	for (size_t i = EXPORT_HEAD; i < list->length; i += 2)
		add_to_bucket(summary, (int32_t)items[i].number, items[i + 1].number, arena);
	return true;
}

static struct value in_unit(enum value_type type, double number)
{
	if (value_type_is_real(type) || number > WHOLE_MOST || number < -WHOLE_MOST)
		return value_real(value_type_is_real(type) ? type : VALUE_REAL, number);
	return value_number(type, (int64_t)number);
}

struct value summary_mean(const struct summary *summary)
{
	if (summary->sum.type == VALUE_NULL || !summary->count)
		return VALUE_OF_NULL;
	return in_unit(summary->most.type == VALUE_INT ? VALUE_REAL : summary->most.type,
	               value_as_real(&summary->sum) / (double)summary->count);
}

struct value summary_percentile(const struct summary *summary, double share)
{
	const struct bucket *bucket = summary->buckets;

	if (!summary->bucket_count || summary->sum.type == VALUE_NULL)
		return VALUE_OF_NULL;
	for (int64_t seen = bucket->count;
	     (double)seen < share * (double)summary->count && bucket + 1 < summary->buckets + summary->bucket_count;)
		seen += (++bucket)->count;
	double middle =
		edge_of(bucket->index) / 2 + edge_of(bucket->index + (bucket->index < 0 ? -1 : bucket->index > 0)) / 2;
	struct value value = in_unit(summary->most.type, middle);

	return is_below(&value, &summary->least)  ? summary->least
	       : is_below(&summary->most, &value) ? summary->most
	                                          : value;
}

static int32_t octave_of(int32_t index)
{
	return index / (1 << FRACTION_BITS) * (1 << FRACTION_BITS);
}

struct value summary_octaves(const struct summary *summary, struct arena *arena)
{
	struct value list = value_list(NULL, 0);

	for (uint32_t i = 0; summary->sum.type != VALUE_NULL && i < summary->bucket_count;) {
		int32_t octave = octave_of(summary->buckets[i].index);
		int32_t next = octave + (octave < 0 ? -1 : octave > 0) * (1 << FRACTION_BITS);
		struct value record = value_record(NULL, 0);
		int64_t count = 0;

		for (; i < summary->bucket_count && octave_of(summary->buckets[i].index) == octave; i++)
			count += summary->buckets[i].count;
		value_add_field(arena, &record, "from",
		                in_unit(summary->most.type, edge_of(octave < 0 ? next : octave)));
		value_add_field(arena, &record, "to", in_unit(summary->most.type, edge_of(octave < 0 ? octave : next)));
		value_add_field(arena, &record, "count", value_int(count));
		value_append(arena, &list, record);
	}
	return list;
}
