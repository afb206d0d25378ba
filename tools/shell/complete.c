#include "tools/shell/complete.h"

#include <ctype.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/commands.h"
#include "tools/cli/complete.h"
#include "tools/cli/output/table.h"
#include "tools/shell/command.h"

static const char *const words[] = {"nodes(",   "jvms(",    "threads(", "virtual_threads(",
                                    "classes(", "methods(", "where "};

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

static void offer_tokens(struct omis *omis, const char *request, const char *note, struct completions *found)
{
	const struct omis_row *row;
	struct omis_reply *reply;

	omis_request(omis, request, &reply);
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++)
		if (omis_row_status(row) == OMIS_STATUS_OK && omis_row_object(row))
			completions_offer(found, omis_row_object(row),
			                  note ? column_text(&found->arena, row, note) : "");
	omis_reply_free(reply);
}

static void offer_services(struct omis *omis, const char *line, struct completions *found)
{
	struct arena *arena = &found->arena;
	const struct omis_row *row;
	struct omis_reply *reply;

	omis_request(omis, ":services(\"*\", [\"name\", \"kind\", \"columns\"])", &reply);
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		const struct omis_value *fields = omis_row_get(row, "columns");
		const char *name = column_text(arena, row, "name");
		bool is_event = strcmp(column_text(arena, row, "kind"), "event") == 0;

		/* Events come before the colon, and actions after it. */
		if (is_event == !strchr(line, ':'))
			completions_offer(found, arena_printf(arena, "%s(", name), "");
		for (size_t k = 0; is_event && strstr(line, name) && k < omis_value_length(fields); k++)
			completions_offer(found,
			                  arena_printf(arena, "$%s",
			                               value_safe_text(arena, omis_value_get(omis_value_item(fields, k),
			                                                                     "name"))),
			                  "");
	}
	omis_reply_free(reply);
}

/* What the shell would split, or take for a quote, is left out. */
static void take_word(const char *word, void *found)
{
	if (!strpbrk(word, " '\"#" COMMAND_OPERATORS))
		completions_offer(found, word, "");
}

static void offer_in_command(struct omis *omis, const char *line, struct completions *found)
{
	char *rest = arena_copy(&found->arena, line, strlen(line));
	const char **typed = NULL;
	size_t count = 0;

	found->word = strrchr(line, ' ') + 1;
	found->word += strspn(found->word, "'\"");
	for (const char *word; (word = strsep(&rest, " "));) {
		if (rest && !*word)
			continue;
		typed = cli_grow(&found->arena, typed, count, sizeof(char *));
		typed[count++] = rest ? word : found->word;
	}
	complete_words(omis, (int)count, typed, take_word, found);
}

void complete(struct cli *cli, const char *line, struct completions *found)
{
	struct omis *omis = cli->omis;
	const char *word = line + strlen(line);

	while (word > line && (isalnum((unsigned char)word[-1]) || strchr("_$/", word[-1])))
		word--;
	*found = (struct completions){.arena = ARENA(LIMIT_REPLY_MEMORY), .word = word};
	if (strchr(line, ' ') && command_is_line(line)) {
		offer_in_command(omis, line, found);
		return;
	}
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
	for (const struct command *command = commands; word == line && command->name; command++)
		completions_offer(found, arena_printf(&found->arena, "%s ", command->name), "");
	if (word == line)
		completions_offer(found, "quit", "");
	offer_services(omis, line, found);
	for (size_t i = 0; strchr(line, '(') && i < COUNT_OF(words); i++)
		completions_offer(found, words[i], "");
}
