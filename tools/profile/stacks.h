/*
 * Sampled stacks from several sources, summed in memory, and then shown or written as -o, --format, --within, --lines,
 * --count and --json say. Link $(STACKS) before $(CLI), with $(STACKS_LIBRARIES). Every text is copied and made safe,
 * and every function exits if memory is out.
 */
#ifndef TOOLS_PROFILE_STACKS_H
#define TOOLS_PROFILE_STACKS_H

#include "tools/cli/cli.h"

struct stacks;
struct stacks_source;
struct stacks_stack;

/* The weight of an allocation is in bytes, and any other in nanoseconds. */
enum stacks_kind {
	STACKS_CPU,
	STACKS_WALL,
	STACKS_ALLOC,
	STACKS_LOCK,
};

struct stacks_frame {
	const char *class;  /* with dots; NULL for a pseudo-frame, whose method is like "[GC Thread]" or "[byte[]]" */
	const char *method; /* NULL if unknown */
	const char *file;   /* the same */
	int64_t line;       /* below 1 if unknown */
};

/* What --kind says. Exits if it names none. */
enum stacks_kind stacks_kind_chosen(const struct cli *cli);
const char *stacks_kind_name(enum stacks_kind kind);

/* Call it before the work: it exits if the flags are wrong or the file cannot be written. `noun` is "JVM" or "file". */
struct stacks *stacks_open(struct cli *cli, enum stacks_kind kind, const char *noun);
void stacks_close(struct stacks *stacks);

/*
 * `name` heads a column, as "j_2" does; with NULL the sources are numbered. `label` describes it in full. If any source
 * is a baseline, the result compares the others against those.
 */
struct stacks_source *stacks_add_source(struct stacks *stacks, const char *name, const char *label, bool is_baseline);

/* Innermost first. `is_failed` is for samples whose stack could not be read. The result lasts until stacks_close. */
struct stacks_stack *stacks_intern(struct stacks *stacks, const struct stacks_frame *frames, size_t depth,
                                   bool is_failed);
/* A stack and a source may come any number of times. */
void stacks_add(struct stacks *stacks, struct stacks_stack *stack, struct stacks_source *source, int64_t samples,
                int64_t weight);

/* When sampling began (since 1970), how long it lasted, and the weight between two samples. Each is 0 if unknown. */
void stacks_set_period(struct stacks *stacks, int64_t began, int64_t duration, int64_t interval);
/* Something that the reader must know. `source` may be NULL. A text that several sources give is shown once. */
void stacks_add_note(struct stacks *stacks, const struct stacks_source *source, const char *text);
/* Makes the result partial, and the exit status 1. The text says what is missing, and why. */
void stacks_add_gap(struct stacks *stacks, const char *text);

/* Once. If the file cannot be written after all, the result goes elsewhere, and the exit status is 1. */
void stacks_show(struct stacks *stacks);

#endif
