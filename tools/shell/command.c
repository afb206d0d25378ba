#include "tools/shell/command.h"

#include <signal.h>
#include <spawn.h>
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

/* False if a quote is left open. */
static bool split(struct words *words, const char *line)
{
	struct buffer word = {0};
	char quote = 0;

	while (*(line += strspn(line, " ")) && *line != '#') {
		buffer_clear(&word);
		for (; *line && (quote || *line != ' '); line++) {
			if (quote ? *line == quote : *line == '\'' || *line == '"')
				quote = (char)(quote ? 0 : *line);
			else
				buffer_add_char(&word, *line);
		}
		add_word(words, arena_string(&words->arena, buffer_string(&word)));
	}
	buffer_free(&word);
	return !quote;
}

static void inherit(struct words *words, const struct cli *cli, enum flag flag, const char *name)
{
	if (cli->flags[flag])
		add_word(words, arena_printf(&words->arena, "--%s=%s", name, cli->flags[flag]));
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
	wait_discard_interrupt();
}

void command_run(struct cli *cli, const char *line)
{
	struct words words = {ARENA(LIMIT_SCRIPT_MEMORY)};
	char program[PATH_MAX] = "";

	file_beside_program(program, "omis");
	add_word(&words, program);
	if (split(&words, text_starts_with(line, PROGRAM_WORD) ? line + strlen(PROGRAM_WORD) : line)) {
		const struct command *command = words.count > 1 ? commands_find(words.items[1]) : NULL;

		if (!command || (command->flags & FLAG_BIT(FLAG_CONNECT))) {
			inherit(&words, cli, FLAG_CONNECT, "connect");
			inherit(&words, cli, FLAG_TLS, "tls");
			inherit(&words, cli, FLAG_ROLE, "role");
			inherit(&words, cli, FLAG_TIMEOUT, "timeout");
		}
		add_word(&words, NULL);
		spawn(words.items);
	} else {
		cli_note("a quote is not closed");
	}
	arena_free(&words.arena);
}
