#include "tools/cli/complete.h"

#include <stdio.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/commands.h"

#define PATIENCE (1 * SECOND)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

struct line {
	const char *const *words; /* before the last */
	int count;
	const char *last;
	struct omis *omis; /* NULL to connect as the words say */
	void (*take)(const char *word, void *data);
	void *data;
};

/* A JVM's name could steer the terminal that the shell lists it on. */
static void offer(const struct line *line, const char *first, size_t length, const char *rest)
{
	struct buffer word = {0};
	struct buffer safe = {0};

	buffer_printf(&word, "%.*s%s", (int)length, first, rest);
	text_add_safe(&safe, word.data, word.length);
	if (text_starts_with(buffer_string(&word), line->last) && safe.length == word.length)
		line->take(buffer_string(&word), line->data);
	buffer_free(&word);
	buffer_free(&safe);
}

static const char *value_of(const struct line *line, const char *flag)
{
	for (int i = 0; i + 1 < line->count; i++)
		if (strcmp(line->words[i], flag) == 0)
			return line->words[i + 1];
	return NULL;
}

/* Each row's name, after the first `kept` bytes of the word. With no daemon there is none. */
static void offer_names(const struct line *line, const char *request, size_t kept)
{
	struct omis *own = line->omis ? NULL : omis_new();
	struct omis_reply *reply = NULL;
	const struct omis_row *row;

	if (line->omis || (own && !omis_set_timeout(own, PATIENCE) &&
	                   (!value_of(line, "--tls") || !omis_set_credentials(own, value_of(line, "--tls"))) &&
	                   !omis_connect(own, value_of(line, "--connect"))))
		omis_request(own ? own : line->omis, request, &reply);
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		const char *name = omis_value_text(omis_row_get(row, "name"));

		if (name)
			offer(line, line->last, kept, name);
		if (name && omis_row_object(row) && *line->last)
			offer(line, "", 0, omis_row_object(row));
	}
	omis_reply_free(reply);
	omis_free(own);
}

static void offer_commands(const struct line *line)
{
	for (const struct command *command = commands; command->name; command++)
		offer(line, "", 0, command->name);
}

/* Of arguments such as "add|list|show ...". False if the command has none. */
static bool offer_verbs(const struct line *line, const char *arguments)
{
	size_t length = strcspn(arguments, " ");

	if (!memchr(arguments, '|', length))
		return false;
	for (const char *verb = arguments; verb < arguments + length; verb += strcspn(verb, "| ") + 1)
		offer(line, verb, strcspn(verb, "| "), "");
	return true;
}

static void offer_in_request(const struct line *line)
{
	size_t kept = strlen(line->last);

	while (kept && strchr(NAME_CHARACTERS, line->last[kept - 1]))
		kept--;
	offer_names(line, ":services(\"*\", [\"name\"])", kept);
}

static bool takes_value(const char *word)
{
	for (int flag = 0; flag < FLAG_END && text_starts_with(word, "--"); flag++)
		if (strcmp(word + 2, cli_flag_name(flag)) == 0)
			return cli_flag_takes_value(flag);
	return strcmp(word, "-f") == 0 || strcmp(word, "-o") == 0;
}

void complete_words(struct omis *omis, int count, const char *const *words, void (*take)(const char *word, void *data),
                    void *data)
{
	const struct line line = {words, count ? count - 1 : 0, count ? words[count - 1] : "", omis, take, data};
	const struct command *command = NULL;
	const char *verb = NULL;

	for (int i = 0; i < line.count; i += 1 + takes_value(words[i])) {
		if (command && !verb && *words[i] != '-')
			verb = words[i];
		command = command ? command : commands_find(words[i]);
	}
	const char *before = line.count ? words[line.count - 1] : "";

	if (strcmp(before, "--rule") == 0 ||
	    (command && verb && strcmp(command->name, "rules") == 0 && *line.last != '-' && !takes_value(before))) {
		offer_names(&line, ":rule_get_info()", 0);
	} else if (takes_value(before)) {
		return;
	} else if (*line.last == '-') {
		for (int flag = 0; flag < FLAG_END; flag++)
			if (flag == FLAG_HELP ||
			    (command ? command->flags : FLAGS_SCRIPT | FLAG_BIT(FLAG_VERSION)) & FLAG_BIT(flag))
				offer(&line, "--", 2, cli_flag_name(flag));
	} else if (!command || strcmp(command->name, "help") == 0) {
		offer_commands(&line);
		if (command || strpbrk(line.last, ":_("))
			offer_in_request(&line);
	} else if ((verb || !offer_verbs(&line, command->arguments)) &&
	           (strstr(command->arguments, "JVM") || (command->flags & FLAG_BIT(FLAG_YES)))) {
		offer_names(&line, ":jvm_get_info([], [\"name\"])", 0);
	}
}

static void print_word(const char *word, void *data)
{
	(void)data;
	puts(word);
}

int complete_run(int count, char **words)
{
	complete_words(NULL, count, (const char *const *)words, print_word, NULL);
	return EXIT_ALL_OK;
}
