#include "tools/jfr/sums.h"

#include "protocol/limits.h"
#include "tools/jfr/files.h"

#define OTHERS "(others)"

/* Not within a character. */
static size_t kept_length(const char *name)
{
	size_t length = strnlen(name, LIMIT_JFR_NAME_BYTES);

	while (length && (name[length] & 0xC0) == 0x80)
		length--;
	return length;
}

struct sum *sums_find(struct sums *sums, const char *name)
{
	struct sum *sum;

	name = name ? name : "(unknown)";
	size_t length = kept_length(name);

	HASH_FIND(hh, sums->first, name, length, sum);
	if (sum)
		return sum;
	if (HASH_COUNT(sums->first) >= LIMIT_JFR_KEYS && strcmp(name, OTHERS) != 0)
		return sums_find(sums, OTHERS);
	if ((sum = calloc(1, sizeof(*sum) + length + 1))) {
		memcpy(sum->name, name, length);
		HASH_ADD_KEYPTR(hh, sums->first, sum->name, length, sum);
	}
	if (!sum || !HASH_ADDED(sum))
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	return sum;
}

void sums_add(struct sums *sums, const char *name, int64_t amount)
{
	struct sum *sum = sums_find(sums, name);

	sum->count++;
	sum->total = capped_sum(sum->total, amount);
	if (sum->most < amount)
		sum->most = amount;
	sums->count++;
	sums->total = capped_sum(sums->total, amount);
}

static int compare_totals(const struct sum *a, const struct sum *b)
{
	return a->total != b->total ? (a->total < b->total) - (a->total > b->total) : strcmp(a->name, b->name);
}

static int compare_counts(const struct sum *a, const struct sum *b)
{
	return a->count != b->count ? (a->count < b->count) - (a->count > b->count) : strcmp(a->name, b->name);
}

static void sort(struct sums *sums, int (*compare)(const struct sum *, const struct sum *))
{
	HASH_SORT(sums->first, compare);
}

void sums_sort_by_total(struct sums *sums)
{
	sort(sums, compare_totals);
}

void sums_sort_by_count(struct sums *sums)
{
	sort(sums, compare_counts);
}

void sums_free(struct sums *sums)
{
	HASH_FREE_ALL(sums->first);
	*sums = (struct sums){0};
}
