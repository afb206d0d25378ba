/* Aggregations: a summary for each name, function and key. The same table serves an event's site and a tool's daemon.
 */
#ifndef LANG_TALLY_TABLE_H
#define LANG_TALLY_TABLE_H

#include "lang/tally/summary.h"
#include "protocol/base/containers.h"
#include "protocol/base/problem.h"
#include "protocol/wire/codec.h"

/* These numbers are on the wire: append only. */
enum tally_function {
	TALLY_COUNT,
	TALLY_SUM,
	TALLY_MIN,
	TALLY_MAX,
	TALLY_AVG,
	TALLY_HIST,
	TALLY_FUNCTIONS,
};

extern const char *const tally_function_names[TALLY_FUNCTIONS];

/* TALLY_FUNCTIONS if there is none. */
enum tally_function tally_function_named(const char *name);

struct sample {
	const char *name;
	enum tally_function function;
	struct value key; /* a list */
	struct value value;
};

struct tally_cell {
	UT_hash_handle hh;
	const char *name;
	enum tally_function function;
	struct value key; /* null in the cell that counts what found no room */
	struct summary summary;
};

struct tally_table {
	struct arena arena;
	struct tally_cell *cells;
	struct buffer scratch;
};

#define TALLY_TABLE(memory) ((struct tally_table){ARENA(memory)})

/* Reads the arguments of agg_add. */
bool sample_read(const struct value *arguments, struct sample *sample, struct problem *problem);

/* Whether its function takes its value. */
bool sample_check(const struct sample *sample, struct problem *problem);

/* A null value is unknown, and is left out. Gives its cell, which lasts until the table is cleared, or NULL. */
struct tally_cell *tally_add(struct tally_table *table, const struct sample *sample);
void tally_add_to(struct tally_table *table, struct tally_cell *cell, struct value number);
/* Into the arena. */
bool tally_pack(const struct tally_table *table, struct arena *arena, ProtobufCBinaryData *packed);
/* The bytes are untrusted. Only the names that `takes` accepts are merged. */
void tally_merge(struct tally_table *table, ProtobufCBinaryData packed, bool (*takes)(void *data, const char *name),
                 void *data);
/* Merges a cell of another table. */
void tally_adopt(struct tally_table *table, const struct tally_cell *other);
/* Leaves it empty and usable. */
void tally_clear(struct tally_table *table);

#endif
