#include "protocol/data/typename.h"

#include <ctype.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"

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

const char *typename_of_descriptor(struct arena *arena, const char *descriptor)
{
	const char *array = typename_for_people(arena, arena_printf(arena, "[%s", descriptor));
	char *name = strlen(array) > 2 ? arena_copy(arena, array, strlen(array) - 2) : NULL;

	for (char *slash = name; slash && (slash = strchr(slash, '/'));)
		*slash = '.';
	return name ? name : "";
}

size_t typename_portable_length(const char *name)
{
	const char *lambda = strstr(name, TYPENAME_LAMBDA);
	size_t length = 0;

	if (lambda)
		return (size_t)(lambda - name) + strlen(TYPENAME_LAMBDA);
	while (name[length] && !(strchr("/+.", name[length]) && isdigit((unsigned char)name[length + 1])))
		length++;
	return length;
}

bool typename_is_of_jdk(const char *name)
{
	static const char *const roots[] = {"java", "jdk", "sun", "com.sun", "com/sun"};

	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		const char *rest = text_after(name, roots[i]);

		if (rest && (*rest == '.' || *rest == '/'))
			return true;
	}
	return false;
}
