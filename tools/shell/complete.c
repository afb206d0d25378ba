#include "tools/shell/complete.h"

#include <ctype.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/output/table.h"

static const char *const words[] = {"nodes(",   "jvms(",    "threads(", "virtual_threads(",
                                    "classes(", "methods(", "where "};
static const char *const shell_commands[] = {"help ", "quit"};

/* None of these attaches anything. */
static const struct {
	const char *prefix;
	const char *request;
	const char *note;
} listings[] = {
	{"n_", ":node_get_info([], [\"name\"])", "name"},
	{"j_", ":jvm_get_info([], [\"name\"])", "name"},
	{"t_", ":thread_get_info([], [\"name\"])", "name"},
	{"r_", ":csr_get_info([], [\"text\"])", "text"},
};

static void offer(struct completions *found, const char *item, const char *note)
{
	for (size_t i = 0; item[0] == '$' && i < found->count; i++)
		if (strcmp(found->items[i], item) == 0)
			return;
	if (!text_starts_with(item, found->word))
		return;
	found->items = arena_grow(&found->arena, found->items, found->count, sizeof(char *));
	found->notes = arena_grow(&found->arena, found->notes, found->count, sizeof(char *));
	if (!found->items || !found->notes)
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	found->items[found->count] = arena_string(&found->arena, item);
	found->notes[found->count++] = note;
}

static void offer_tokens(struct omis *omis, const char *request, const char *note, struct completions *found)
{
	const struct omis_row *row;
	struct omis_reply *reply;

	omis_request(omis, request, &reply);
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++)
		if (omis_row_status(row) == OMIS_STATUS_OK && omis_row_object(row))
			offer(found, omis_row_object(row), note ? column_text(&found->arena, row, note) : "");
	omis_reply_free(reply);
}

static void offer_services(struct omis *omis, const char *line, struct completions *found)
{
	struct arena *arena = &found->arena;
	bool in_help = text_starts_with(line, "help ");
	const struct omis_row *row;
	struct omis_reply *reply;

	omis_request(omis, ":services(\"*\", [\"name\", \"kind\", \"columns\"])", &reply);
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		const struct omis_value *fields = omis_row_get(row, "columns");
		const char *name = column_text(arena, row, "name");
		bool is_event = strcmp(column_text(arena, row, "kind"), "event") == 0;

		/* Events come before the colon, and actions after it. */
		if (in_help || is_event == !strchr(line, ':'))
			offer(found, arena_printf(arena, in_help ? "%s" : "%s(", name), "");
		for (size_t k = 0; is_event && strstr(line, name) && k < omis_value_length(fields); k++)
			offer(found,
			      arena_printf(arena, "$%s",
			                   value_safe_text(arena, omis_value_get(omis_value_item(fields, k), "name"))),
			      "");
	}
	omis_reply_free(reply);
}

void complete(struct cli *cli, const char *line, struct completions *found)
{
	struct omis *omis = cli->omis;
	const char *word = line + strlen(line);

	while (word > line && (isalnum((unsigned char)word[-1]) || strchr("_$/", word[-1])))
		word--;
	*found = (struct completions){.arena = ARENA(LIMIT_REPLY_MEMORY), .word = word};
	for (size_t i = 0; i < COUNT_OF(listings); i++) {
		if (text_starts_with(word, listings[i].prefix)) {
			offer_tokens(omis, listings[i].request, listings[i].note, found);
			return;
		}
	}
	if (text_starts_with(word, "c_") && word[2]) {
		char *glob = arena_copy(&found->arena, word + 2, strlen(word + 2));

		for (char *slash; glob && (slash = strchr(glob, '/'));)
			*slash = '.';
		offer_tokens(omis,
		             arena_printf(&found->arena, ":class_get_info(classes(\"%s*\"), 0)", glob ? glob : ""),
		             NULL, found);
		return;
	}
	offer_services(omis, line, found);
	for (size_t i = 0; strchr(line, '(') && i < COUNT_OF(words); i++)
		offer(found, words[i], "");
	for (size_t i = 0; word == line && i < COUNT_OF(shell_commands); i++)
		offer(found, shell_commands[i], "");
}
