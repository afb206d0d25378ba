#include "tools/shell/command.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/commands.h"
#include "tools/cli/wait.h"

#define PROGRAM_WORD "omis "

struct words {
	struct arena arena;
	const char **items;
	size_t count;
};

bool command_is_line(const char *line)
{
	for (const struct command *command = commands; command->name; command++) {
		const char *rest = text_after(line, command->name);

		if (rest && (!*rest || *rest == ' '))
			return true;
	}
	return text_starts_with(line, PROGRAM_WORD);
}

static void add_word(struct words *words, const char *word)
{
	words->items = arena_grow(&words->arena, words->items, words->count, sizeof(char *));
	if (!words->items)
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	words->items[words->count++] = word;
}

/* False after a complaint. */
static bool split(struct words *words, const char *line)
{
	struct buffer word = {0};
	char sign = 0;
	char quote = 0;

	while (*(line += strspn(line, " ")) && *line != '#') {
		buffer_clear(&word);
		for (; *line && (quote || *line != ' '); line++) {
			if (quote ? *line == quote : *line == '\'' || *line == '"')
				quote = (char)(quote ? 0 : *line);
			else if (!quote && strchr(COMMAND_OPERATORS, *line))
				sign = *line;
			else
				buffer_add_char(&word, *line);
		}
		add_word(words, arena_string(&words->arena, buffer_string(&word)));
	}
	buffer_free(&word);
	if (quote)
		cli_note("a quote is not closed");
	else if (sign)
		cli_note("this shell has no %c; put it in quotes, or run the command from the system's shell", sign);
	return !quote && !sign;
}

static void inherit(struct words *words, const struct cli *cli, enum flag flag)
{
	if (cli->flags[flag])
		add_word(words, arena_printf(&words->arena, "--%s=%s", cli_flag_name(flag), cli->flags[flag]));
}

/* The last of a flag counts, so the line can change all but the role. What follows "--" is not for omis. */
static void add_arguments(struct words *words, const struct cli *cli, const struct words *typed)
{
	const struct command *command = typed->count ? commands_find(*typed->items) : NULL;
	bool connects = !command || (command->flags & FLAG_BIT(FLAG_CONNECT));
	size_t at = 0;

	if (command)
		add_word(words, typed->items[at++]);
	if (connects) {
		inherit(words, cli, FLAG_CONNECT);
		inherit(words, cli, FLAG_TLS);
		inherit(words, cli, FLAG_TIMEOUT);
	}
	while (at < typed->count && strcmp(typed->items[at], "--") != 0)
		add_word(words, typed->items[at++]);
	if (connects)
		inherit(words, cli, FLAG_ROLE);
	while (at < typed->count)
		add_word(words, typed->items[at++]);
	add_word(words, NULL);
}

static void spawn(const char **argv)
{
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t pid;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &none);
	int error = posix_spawn(&pid, argv[0], NULL, &attributes, (char **)argv, environ);

	posix_spawnattr_destroy(&attributes);
	if (error)
		cli_note("cannot run %s: %s", argv[0], strerror(error));
	else
		waitpid(pid, NULL, 0);
	if (wait_discard_interrupt())
		putchar('\n');
}

void command_run(struct cli *cli, const char *line)
{
	struct words words = {ARENA(LIMIT_SCRIPT_MEMORY)};
	struct words typed = words;
	char program[PATH_MAX] = "";

	file_beside_program(program, "omis");
	add_word(&words, program);
	if (split(&typed, text_starts_with(line, PROGRAM_WORD) ? line + strlen(PROGRAM_WORD) : line)) {
		add_arguments(&words, cli, &typed);
		spawn(words.items);
	}
	arena_free(&typed.arena);
	arena_free(&words.arena);
}
