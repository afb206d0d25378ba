#include "protocol/data/typename.h"

#include <string.h>

#include "protocol/base/containers.h"

const char *typename_for_people(struct arena *arena, const char *name)
{
	static const char *const primitives[] = {"Zboolean", "Bbyte", "Cchar",  "Sshort",
	                                         "Iint",     "Jlong", "Ffloat", "Ddouble"};
	size_t depth = strspn(name, "[");
	const char *element = name + depth;

	if (depth && *element == 'L')
		element = arena_printf(arena, "%.*s", (int)strcspn(element + 1, ";"), element + 1);
	for (size_t i = 0; depth && i < COUNT_OF(primitives); i++)
		element = name[depth] == *primitives[i] ? primitives[i] + 1 : element;
	while (depth--)
		element = arena_printf(arena, "%s[]", element);
	return element;
}
