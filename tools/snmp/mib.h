/* The tables of OMIS-MIB.txt, as data. tests/system/snmp.c holds the two to each other. */
#ifndef TOOLS_SNMP_MIB_H
#define TOOLS_SNMP_MIB_H

#include <stddef.h>

/* netSnmpPlaypen, and the number of the JSR. */
#define MIB_ROOT 1, 3, 6, 1, 4, 1, 8072, 9999, 9999, 174
#define MIB_OBJECTS MIB_ROOT, 1

/* A cell's OID is MIB_OBJECTS, its table, 1, its column and its index. The scalars are a table with the one row 0. */
enum {
	MIB_AT_TABLE = 11,
	MIB_AT_COLUMN = 13,
	MIB_AT_INDEX = 14,
};

enum table_id {
	TABLE_STATUS = 1,
	TABLE_NODES,
	TABLE_JVMS,
	/* Each JVM is asked for its own rows of these. */
	TABLE_USAGE,
	TABLE_POOLS,
	TABLE_COLLECTORS,
	TABLE_THREADS,
	TABLE_CONTROLS,
	TABLE_GAPS,
	TABLE_END,
};

enum syntax {
	SYNTAX_TEXT,
	SYNTAX_TRUTH,
	SYNTAX_ENUM,
	SYNTAX_GAUGE,
	SYNTAX_SECONDS,
	SYNTAX_KIB,
	SYNTAX_WIDE, /* a gauge or a counter of 64 bits */
	SYNTAX_MILLISECONDS,
};

enum write {
	WRITE_NONE,
	WRITE_THRESHOLD,
	WRITE_SWITCH,
	WRITE_GC,
};

enum gap {
	GAP_NONE,
	GAP_LATE,
	GAP_FAILED,
	GAP_INCOMPLETE,
};

enum gc_state {
	GC_IDLE = 1,
	GC_RUN,
	GC_RUNNING,
	GC_FAILED,
};

struct mib_column {
	const char *name; /* as the service calls it */
	enum syntax syntax;
	enum write write;
	const char *const *labels; /* of an enumeration that the service gives as text, from 1 */
};

struct mib_table {
	const char *name;
	size_t first; /* the number of its first column that is no index */
	const struct mib_column *columns;
	size_t count;
};

extern const struct mib_table mib_tables[TABLE_END];

/* The place of a column that the table has. */
size_t mib_place(enum table_id table, const char *name);

#endif
