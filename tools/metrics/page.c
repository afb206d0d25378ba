#include "tools/metrics/page.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/limits.h"

struct family {
	UT_hash_handle hh;
	struct metric metric;
	bool is_reserved; /* the name of a line of a summary or a histogram */
	struct buffer lines;
};

struct series {
	UT_hash_handle hh; /* by name and labels */
	const char *source;
};

static const char *const suffixes[] = {"_sum", "_count", "_bucket"};

void page_open(struct page *page, bool has_old_names)
{
	*page = (struct page){ARENA(LIMIT_SCRAPE_MEMORY), has_old_names};
}

static struct family *find_family(const struct page *page, const char *name)
{
	struct family *family;

	HASH_FIND_STR(page->families, name, family);
	return family;
}

static struct family *add_family(struct page *page, struct metric metric, bool is_reserved)
{
	struct family *family = arena_alloc(&page->arena, sizeof(*family));

	metric.name = arena_string(&page->arena, metric.name);
	if (!family || page->arena.failed)
		return NULL;
	*family = (struct family){.metric = metric, is_reserved};
	HASH_ADD_KEYPTR(hh, page->families, metric.name, strlen(metric.name), family);
	return HASH_ADDED(family) ? family : NULL;
}

/* NULL if another kind of metric has one of its names. */
static struct family *family_of(struct page *page, const struct metric *metric)
{
	struct family *family = find_family(page, metric->name);
	size_t count = metric->type == SUMMARY || metric->type == HISTOGRAM ? COUNT_OF(suffixes) : 0;

	if (family)
		return !family->is_reserved && family->metric.type == metric->type ? family : NULL;
	for (size_t i = 0; i < count; i++)
		if (find_family(page, arena_printf(&page->arena, "%s%s", metric->name, suffixes[i])))
			return NULL;
	for (size_t i = 0; i < count; i++)
		add_family(page, (struct metric){arena_printf(&page->arena, "%s%s", metric->name, suffixes[i])}, true);
	return add_family(page, *metric, false);
}

struct family *page_begin(struct page *page, const struct metric *metric, const char *labels, const char *source)
{
	const char *key = arena_printf(&page->arena, "%s{%s", metric->name, labels);
	struct series *series;

	HASH_FIND_STR(page->series, key, series);
	if (series) {
		page->dropped += !source || !series->source || strcmp(source, series->source) != 0;
		return NULL;
	}
	struct family *family = page->line_count < LIMIT_SCRAPE_SERIES ? family_of(page, metric) : NULL;

	series = family && !page->arena.failed ? arena_alloc(&page->arena, sizeof(*series)) : NULL;
	if (series) {
		series->source = source;
		HASH_ADD_KEYPTR(hh, page->series, key, strlen(key), series);
	}
	if (series && HASH_ADDED(series) && page->bytes < LIMIT_SCRAPE_BYTES)
		return family;
	page->dropped++;
	return NULL;
}

/* The fewest digits that give the number back. */
static void add_number(struct buffer *out, double number)
{
	char text[32];

	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	buffer_add_string(out, isnan(number) ? "NaN" : !isinf(number) ? text : number < 0 ? "-Inf" : "+Inf");
}

void page_write(struct page *page, struct family *family, const char *suffix, const char *labels, double number)
{
	if (!family)
		return;
	size_t before = family->lines.length;

	buffer_printf(&family->lines, *labels ? "%s%s{%s} " : "%s%s%s ", family->metric.name, suffix, labels);
	add_number(&family->lines, number);
	buffer_add_char(&family->lines, '\n');
	page->line_count++;
	page->bytes += family->lines.length - before;
}

void page_add(struct page *page, const struct metric *metric, const char *labels, double number)
{
	page_write(page, page_begin(page, metric, labels, ""), "", labels, number);
	if (page->has_old_names && metric->old_name)
		page_add(page, &(struct metric){metric->old_name, metric->type, metric->help}, labels, number);
}

void page_add_value(struct page *page, const struct metric *metric, const char *labels, const struct omis_value *value)
{
	if (page_is_number(value))
		page_add(page, metric, labels, page_number(value));
}

bool page_is_number(const struct omis_value *value)
{
	enum omis_type type = omis_value_type(value);

	return type == OMIS_BOOL || type == OMIS_INT || type == OMIS_REAL || type == OMIS_DURATION ||
	       type == OMIS_SIZE || type == OMIS_SHARE || type == OMIS_TIME;
}

double page_number(const struct omis_value *value)
{
	enum omis_type type = omis_value_type(value);

	if (type == OMIS_BOOL)
		return omis_value_bool(value);
	return omis_value_real(value) / (type == OMIS_DURATION || type == OMIS_TIME ? (double)SECOND : 1);
}

static void add_heading(struct buffer *out, const struct metric *metric)
{
	static const char *const types[] = {"gauge", "counter", "summary", "histogram", "untyped"};

	buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
	              types[metric->type]);
}

void page_add_last(struct buffer *out, const struct metric *metric, double number)
{
	add_heading(out, metric);
	buffer_printf(out, "%s ", metric->name);
	add_number(out, number);
	buffer_add_char(out, '\n');
}

static int compare_families(const struct family *a, const struct family *b)
{
	return strcmp(a->metric.name, b->metric.name);
}

void page_close(struct page *page, struct buffer *out)
{
	HASH_SORT(page->families, compare_families);
	for (struct family *family = page->families; family; family = family->hh.next) {
		page->dropped += family->lines.failed;
		if (out && family->lines.length && !family->lines.failed) {
			add_heading(out, &family->metric);
			buffer_add(out, family->lines.data, family->lines.length);
		}
		buffer_free(&family->lines);
	}
	HASH_CLEAR(hh, page->families);
	HASH_CLEAR(hh, page->series);
	arena_free(&page->arena);
}
