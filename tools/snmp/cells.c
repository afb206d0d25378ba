#include "tools/snmp/cells.h"

#include "protocol/base/containers.h"

bool cells_locate(const netsnmp_variable_list *variable, struct place *place)
{
	static const oid objects[] = {MIB_OBJECTS};
	const oid *name = variable->name;

	if (variable->name_length < MIB_AT_INDEX || memcmp(name, objects, sizeof(objects)) != 0 ||
	    name[MIB_AT_TABLE] < TABLE_STATUS || name[MIB_AT_TABLE] >= TABLE_END || name[MIB_AT_TABLE + 1] != 1)
		return false;
	const struct mib_table *table = &mib_tables[name[MIB_AT_TABLE]];

	if (name[MIB_AT_COLUMN] < table->first || name[MIB_AT_COLUMN] >= table->first + table->count)
		return false;
	size_t at = name[MIB_AT_COLUMN] - table->first;

	*place = (struct place){name[MIB_AT_TABLE], &table->columns[at], at, name + MIB_AT_INDEX,
	                        variable->name_length - MIB_AT_INDEX};
	if (place->table < TABLE_JVMS || place->table == TABLE_GAPS || place->index_length < 2 ||
	    !index_read_number(place->index, &place->jvm))
		place->jvm = 0;
	return true;
}

u_char cells_type(enum syntax syntax)
{
	static const u_char types[] = {
		[SYNTAX_TEXT] = ASN_OCTET_STR, [SYNTAX_TRUTH] = ASN_INTEGER,          [SYNTAX_ENUM] = ASN_INTEGER,
		[SYNTAX_GAUGE] = ASN_GAUGE,    [SYNTAX_SECONDS] = ASN_GAUGE,          [SYNTAX_KIB] = ASN_UNSIGNED,
		[SYNTAX_WIDE] = ASN_COUNTER64, [SYNTAX_MILLISECONDS] = ASN_COUNTER64,
	};

	return types[syntax];
}

static uint64_t in_mib_units(enum syntax syntax, uint64_t number)
{
	switch (syntax) {
	case SYNTAX_TRUTH:
		return number ? TV_TRUE : TV_FALSE;
	case SYNTAX_SECONDS:
		return number / SECOND;
	case SYNTAX_MILLISECONDS:
		return number / MILLISECOND;
	case SYNTAX_KIB:
		/* Upwards, since 0 means off. */
		return (number + KIB - 1) / KIB;
	default:
		return number;
	}
}

void cells_put(netsnmp_variable_list *variable, enum syntax syntax, const struct cell *cell)
{
	uint64_t number = in_mib_units(syntax, (uint64_t)cell->number);
	struct counter64 wide = {number >> 32, number & UINT32_MAX};
	u_char type = cells_type(syntax);

	if (type == ASN_OCTET_STR)
		snmp_set_var_typed_value(variable, type, cell->text, strlen(cell->text));
	else if (type == ASN_COUNTER64)
		snmp_set_var_typed_value(variable, type, &wide, sizeof(wide));
	else
		snmp_set_var_typed_integer(variable, type, (long)(number < UINT32_MAX ? number : UINT32_MAX));
}
