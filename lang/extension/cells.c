#include "lang/extension/cells.h"

#include <string.h>

void cells_of_arguments(const struct call *call, struct omis_ext_cell arguments[LIMIT_EXTENSION_FIELDS + 1])
{
	for (size_t i = 0; i <= LIMIT_EXTENSION_FIELDS; i++) {
		struct value value = call_argument(call, i + 1);

		arguments[i] = (struct omis_ext_cell){
			value.type == VALUE_NULL ? NULL : call->service->parameters[i + 1].name,
			value_type_is_whole(value.type) ? value.number : 0,
			value_type_is_real(value.type) ? value.real : 0,
			value_type_is_text(value.type) ? value.text : NULL,
		};
	}
}

static struct value value_of(const struct omis_ext_cell *cell, enum value_type type, struct arena *arena)
{
	if (type == VALUE_STRING)
		return cell->text ? value_string_repaired(arena, cell->text, strlen(cell->text)) : VALUE_OF_NULL;
	if (type == VALUE_BOOL)
		return value_bool(cell->number);
	return value_type_is_real(type) ? value_real(type, cell->real) : value_number(type, cell->number);
}

bool cells_to_record(const struct service *service, const struct omis_ext_cell *cells, struct arena *arena,
                     struct value *record, struct problem *problem)
{
	struct value values[LIMIT_EXTENSION_FIELDS] = {0};

	for (; cells && cells->name; cells++) {
		int index = service_column_index(service, cells->name);

		if (index < 0)
			return problem_set(problem,
			                   "%s gave the undeclared column %.80s; report that to the authors of %s",
			                   service->name, cells->name, service->extension);
		values[index] = value_of(cells, service->columns[index].type, arena);
	}
	*record = value_record(NULL, 0);
	for (size_t i = 0; service->columns[i].name; i++)
		value_add_field(arena, record, service->columns[i].name, values[i]);
	return !arena->failed || problem_set(problem, "a row of %s is too large; ask for less at once", service->name);
}
