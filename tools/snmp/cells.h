/* Between the cells of the tables and SNMP's variables. */
#ifndef TOOLS_SNMP_CELLS_H
#define TOOLS_SNMP_CELLS_H

#include "tools/snmp/entries.h"

/* What an OID names. */
struct place {
	enum table_id table;
	const struct mib_column *column;
	size_t at; /* of the column, among the cells */
	const oid *index;
	size_t index_length;
	uint64_t jvm; /* that the index begins with, or 0 */
};

/* False unless it is in a column that can be read. The index is borrowed. */
bool cells_locate(const netsnmp_variable_list *variable, struct place *place);
u_char cells_type(enum syntax syntax);
void cells_put(netsnmp_variable_list *variable, enum syntax syntax, const struct cell *cell);

#endif
