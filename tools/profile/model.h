/* The inside of `struct stacks`, for the code that shows it. Every text here is safe for a terminal. */
#ifndef TOOLS_PROFILE_MODEL_H
#define TOOLS_PROFILE_MODEL_H

#include "protocol/base/containers.h"
#include "protocol/data/value.h"
#include "protocol/limits.h"
#include "tools/profile/stacks.h"

#define LIMIT_STACKS_MEMORY (4096 * MIB) /* a million distinct stacks, 500 frames deep, fit */
#define LIMIT_STACKS_LISTED 100000       /* --count; each one has a figure for every source */
#define STACKS_LISTED_DEFAULT 20

struct amount {
	int64_t samples, weight;
};

enum group {
	GROUP_SUBJECT,
	GROUP_BASELINE,
	GROUP_END,
};

/* What a frame's colour tells. page/graph.js has the same order. */
enum origin {
	ORIGIN_APPLICATION,
	ORIGIN_JDK,
	ORIGIN_PSEUDO,
	ORIGIN_FAILED,
};

/* Each `index` counts from 0, in the order of its table. */
struct method {
	UT_hash_handle hh;
	const char *name, *file;
	enum origin origin;
	bool is_sought; /* by --within */
	uint32_t index;
};

struct location {
	UT_hash_handle hh;
	const struct method *method;
	const char *name; /* with the line, if there is one and --lines was given */
	int64_t line;     /* 0 if it is unknown, or if no output wants it */
	uint32_t index;
};

struct count {
	UT_hash_handle hh;
	struct count_key {
		struct stacks_stack *stack;
		struct stacks_source *source;
	} of;
	struct count *next_of_stack, *next_of_source;
	struct amount amount;
};

struct stacks_stack {
	UT_hash_handle hh;
	struct count *counts;
	int64_t weights[GROUP_END];
	bool is_failed, is_sought;
	size_t depth;                    /* at least 1 */
	const struct location *frames[]; /* outermost first */
};

struct stacks_source {
	const char *name, *label;
	enum group group;
	size_t index;
	struct count *counts;
	struct amount amount;
	int64_t failed;
};

struct note {
	const char *text;
	const struct stacks_source **sources;
	size_t source_count;
};

struct stacks_format {
	const char *name;
	const char *suffixes[3];
	bool is_binary, keeps_lines;
	void (*write)(struct stacks *stacks, struct buffer *out);
};

struct stacks {
	struct cli *cli;
	struct arena arena;
	enum stacks_kind kind;
	const char *noun;
	int64_t began, duration, interval;

	const struct stacks_format *format; /* NULL if only the tables are wanted */
	const char *path;                   /* NULL for the standard output */
	size_t listed;
	bool by_line;
	const char *within; /* NULL for all stacks */

	struct method *methods;
	struct location *locations;
	struct spelling *spellings;
	struct stacks_stack *table;
	struct count *counts;
	struct buffer key, frames;

	struct stacks_source **sources;
	size_t source_count, baseline_count;
	struct amount amounts[GROUP_END];
	int64_t failed;
	int64_t outside; /* samples that --within has left out */
	struct note *notes;
	size_t note_count;
	const char **gaps;
	size_t gap_count;
};

/* stacks.c */
void *stacks_allocate(struct stacks *stacks, size_t count, size_t size);
/* Exits unless memory has sufficed. */
void stacks_must(bool has_memory);
/* Those with samples, by their frames' names from the outside in. */
struct stacks_stack **stacks_sorted(struct stacks *stacks, size_t *count);
/* 0 of nothing. */
double stacks_share(int64_t part, int64_t whole);
/* A weight of the baseline, as if that group weighed as much as the other. */
int64_t stacks_scale_baseline(const struct stacks *stacks, int64_t weight);

/* words.c: what every output says in the same words. */
enum value_type stacks_weight_type(const struct stacks *stacks);
/* "CPU time" */
const char *stacks_weight_name(const struct stacks *stacks);
/* "j_1, j_2", or "7 JVMs" */
const char *stacks_group_name(struct stacks *stacks, enum group group);
/* "CPU time of 3 JVMs" */
const char *stacks_title(struct stacks *stacks);
/* "2991 samples in 10s, one every 10ms; 12 failed (0.4%)" */
const char *stacks_summary(struct stacks *stacks);
/* With the sources that gave it. */
const char *stacks_note_text(struct stacks *stacks, const struct note *note);

/* The outputs, each in a file of its own. */
void stacks_print_tables(struct stacks *stacks);
void stacks_print_json(struct stacks *stacks, const char *written);
void stacks_write_folded(struct stacks *stacks, struct buffer *out);
void stacks_write_html(struct stacks *stacks, struct buffer *out);
void stacks_write_pprof(struct stacks *stacks, struct buffer *out);

#endif
