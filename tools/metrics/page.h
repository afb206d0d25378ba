/* A page in Prometheus's text format. Whatever is added, it stays one that Prometheus takes whole. */
#ifndef TOOLS_METRICS_PAGE_H
#define TOOLS_METRICS_PAGE_H

#include "protocol/base/arena.h"
#include "protocol/base/buffer.h"
#include "tools/libomis/omis.h"

enum metric_type {
	GAUGE,
	COUNTER,
	SUMMARY,
	HISTOGRAM,
	UNTYPED,
};

struct metric {
	const char *name;
	enum metric_type type;
	const char *help;     /* a literal */
	const char *old_name; /* in the Java client before 1.0 */
};

struct sourced_metric {
	const char *source; /* a column or an attribute */
	struct metric metric;
};

struct page {
	struct arena arena;
	bool has_old_names;
	struct family *families;
	struct series *series;
	size_t line_count, bytes;
	uint64_t dropped; /* for want of room, or since their name or their labels were taken */
};

void page_open(struct page *page, bool has_old_names);
/* Frees all but its counts. `out` may be NULL. */
void page_close(struct page *page, struct buffer *out);
/* After that: a metric with no labels, which is there even if the page was full. */
void page_add_last(struct buffer *out, const struct metric *metric, double number);

/*
 * Begins a series, and gives the family to write it to, or NULL. The first of a name and labels stands. A later one
 * counts as dropped, unless it has the same `source`, which tells whether they are the same thing.
 */
struct family *page_begin(struct page *page, const struct metric *metric, const char *labels, const char *source);
/* One line. Takes NULL for a family. */
void page_write(struct page *page, struct family *family, const char *suffix, const char *labels, double number);

/* A series of one line. The first for these labels stands. */
void page_add(struct page *page, const struct metric *metric, const char *labels, double number);
/* The same, unless the value is no number. */
void page_add_value(struct page *page, const struct metric *metric, const char *labels, const struct omis_value *value);

/* Numbers, and booleans as 0 and 1. */
bool page_is_number(const struct omis_value *value);
/* With times in seconds. */
double page_number(const struct omis_value *value);

#endif
