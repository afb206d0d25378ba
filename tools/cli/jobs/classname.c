#include "tools/cli/jobs/classname.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/data/typename.h"
#include "tools/cli/output/table.h"

struct candidates {
	const char **names; /* as Java writes them, each once */
	size_t count;
};

/* "byte[]" becomes a glob for "[B". Any other name may be a glob already. */
static const char *glob_of(struct arena *arena, const char *name)
{
	const char *brackets = strstr(name, "[]");
	const char *glob = *name == '[' ? name + strspn(name, "[") : name;
	size_t depth = (size_t)(glob - name);

	if (brackets) {
		const char *element = arena_printf(arena, "%.*s", (int)(brackets - name), name);

		depth = strlen(brackets) / 2;
		glob = arena_printf(arena, "L%s;", element);
		for (const char *letter = "ZBCSIJFD"; *letter; letter++)
			if (strcmp(typename_for_people(arena, arena_printf(arena, "[%c", *letter)),
			           arena_printf(arena, "%s[]", element)) == 0)
				glob = arena_printf(arena, "%c", *letter);
	}
	while (depth--)
		glob = arena_printf(arena, "\\[%s", glob);
	return glob;
}

/* Java writes Cart.Line for the class Cart$Line. */
static const char *loosen_dots(struct arena *arena, const char *name)
{
	const char *glob = "";

	for (const char *dot; (dot = strchr(name, '.')); name = dot + 1)
		glob = arena_printf(arena, "%s%.*s[.$]", glob, (int)(dot - name), name);
	return arena_printf(arena, "%s%s", glob, name);
}

static void add_candidate(struct arena *arena, struct candidates *candidates, const char *name)
{
	for (size_t i = 0; i < candidates->count; i++)
		if (strcmp(candidates->names[i], name) == 0)
			return;
	candidates->names = cli_grow(arena, candidates->names, candidates->count, sizeof(char *));
	candidates->names[candidates->count++] = name;
}

/* A JVM that fails is passed over, since the work that follows reports it. */
static struct candidates find_candidates(const struct turns *turns, const char *name)
{
	struct cli *cli = turns->cli;
	struct arena *arena = &cli->arena;
	const char *loose = loosen_dots(arena, name);
	const char *whole = job_quote(cli, glob_of(arena, loose));
	const char *ending = job_quote(cli, glob_of(arena, arena_printf(arena, "*[.$]%s", loose)));
	struct candidates candidates = {0};
	const struct omis_row *row;

	for (size_t i = 0; i < turns->count; i++) {
		struct omis_reply *reply = job_send(
			cli, arena_printf(arena, ":class_get_info([classes(%s, %s), classes(%s, %s)], [\"name\"])",
		                          whole, turns->lists[i], ending, turns->lists[i]));

		for (size_t at = 0; (row = job_next(reply, "class_get_info", &at));)
			add_candidate(arena, &candidates, typename_for_people(arena, column_text(arena, row, "name")));
		omis_reply_free(reply);
	}
	return candidates;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static _Noreturn void refuse(struct candidates *candidates, const char *name)
{
	struct buffer list = {0};

	qsort(candidates->names, candidates->count, sizeof(char *), compare_names);
	for (size_t i = 0; i < candidates->count; i++)
		buffer_printf(&list, "\n  %s", candidates->names[i]);
	cli_exit(EXIT_USAGE, "%zu classes are named %s; give one of them:%s", candidates->count, name,
	         buffer_string(&list));
}

const char *classname_resolve(const struct turns *turns, const char *name)
{
	struct arena *arena = &turns->cli->arena;

	if (*name == '[' || strpbrk(name, "*?"))
		return glob_of(arena, name);
	struct candidates candidates = find_candidates(turns, name);
	size_t own = 0;

	while (own < candidates.count && strcmp(candidates.names[own], name) != 0)
		own++;
	if (!candidates.count || own < candidates.count)
		return glob_of(arena, name);
	if (candidates.count > 1)
		refuse(&candidates, name);
	cli_note("%s is %s", name, *candidates.names);
	return glob_of(arena, *candidates.names);
}
