/* Sampled stacks, summed by kind of profile and by JVM. An agent fills a table, and each daemon merges their rows. */
#ifndef LANG_TALLY_STACKS_H
#define LANG_TALLY_STACKS_H

#include "lang/call/answer.h"

enum profile_kind {
	PROFILE_CPU,
	PROFILE_WALL,
	PROFILE_ALLOC,
	PROFILE_LOCK,
	PROFILE_KINDS,
};

/* PROFILE_KINDS for another name. */
enum profile_kind profile_kind_named(const char *name);
const char *profile_kind_name(enum profile_kind kind);
/* A size for allocations, and otherwise a duration. */
struct value profile_amount(enum profile_kind kind, int64_t amount);

/* Once its arena is full, nothing new can be added. */
struct stack_table {
	struct arena arena;
	struct stack_frame *frames;
	struct value *records; /* by a frame's number, less 1 */
	uint32_t frame_count;
	struct stack *stacks;
};

#define STACK_TABLE(most) ((struct stack_table){ARENA(most)})

/* The frame's number, or 0. The record is one of thread_get_backtrace's; what is amiss in it becomes null. */
uint32_t stacks_frame(struct stack_table *table, const struct value *record);
/* The same for what is no method, and is shown in brackets. */
uint32_t stacks_label(struct stack_table *table, const char *text);
/* Makes it if it is new. NULL if it cannot. At most LIMIT_STACK_DEPTH frames, the innermost first. */
struct stack *stacks_find(struct stack_table *table, enum profile_kind kind, bool failed, const uint32_t *frames,
                          size_t count);
bool stacks_count(struct stack_table *table, struct stack *stack, uint64_t jvm, int64_t samples, int64_t amount);

/* Adds a row of profile_stop. With `jvm`, all of it counts for that one. False if it was not added, or only in part. */
bool stacks_merge(struct stack_table *table, const struct value *row, uint64_t jvm);
/* As rows of profile_stop. While the answer takes more, the table must stay. */
void stacks_write(struct stack_table *table, struct answer *answer);
void stacks_free(struct stack_table *table);

#endif
