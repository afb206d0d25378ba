#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/commands.h"
#include "tools/cli/complete.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/script.h"

/* The shell and the heavier commands are programs of their own, so that no other command pays for their libraries. */
static _Noreturn void hand_over(const char *name, char **argv)
{
	char program[PATH_MAX] = "";
	char file[32];

	snprintf(file, sizeof(file), "omis-%s", name);
	if (file_beside_program(program, file))
		execv(program, argv);
	cli_exit(EXIT_USAGE, "cannot run %s: %s; build or install it beside omis", program, strerror(errno));
}

static void run_command(struct cli *cli, const struct command *command, char **argv)
{
	if (!command->run && !command->flags)
		cli_exit(EXIT_USAGE, "`omis %s` takes its flags after its name", command->name);
	cli->help = arena_printf(&cli->arena, "omis help %s", command->name);
	cli_allow_flags(cli, command->flags, command->name);
	if (!command->run)
		hand_over(command->name, argv);
	cli->words++;
	cli->word_count--;
	command->run(cli);
}

/* After -f, even the name of a command is an argument of the script. */
static bool has_command_before_file(int argc, char **argv)
{
	for (int i = 1; i < argc && !text_starts_with(argv[i], "-f") && !text_starts_with(argv[i], "--fi"); i++)
		if (commands_find(argv[i]))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	const struct command *command = argc > 1 ? commands_find(argv[1]) : NULL;
	struct arena words = ARENA(LIMIT_SCRIPT_BYTES);
	bool is_named = has_command_before_file(argc, argv);
	struct cli cli;

	if (argc > 1 && strcmp(argv[1], "--complete") == 0)
		return complete_run(argc - 2, argv + 2);
	if (command && !command->run && !command->flags)
		hand_over(command->name, argv + 1);
	if (command && command->run == job_cmd)
		argc = cmd_join_options(argc, argv, &words);
	cli_open(&cli, argc, argv);
	const char *first = cli.word_count && (!cli.flags[FLAG_FILE] || is_named) ? cli.words[0] : NULL;

	command = first ? commands_find(first) : NULL;
	if (cli.flags[FLAG_HELP]) {
		help_show(&cli, command ? command->name : NULL);
	} else if (command) {
		run_command(&cli, command, argv);
	} else if (first && !strpbrk(first, ":(#")) {
		cli_exit(EXIT_USAGE, "unknown command \"%s\"; `omis help` lists them, and a script is run with -f",
		         first);
	} else if (!first && !cli.flags[FLAG_FILE] && isatty(STDIN_FILENO)) {
		cli_allow_flags(&cli, FLAGS_SHELL, "the shell");
		hand_over("shell", argv);
	} else {
		cli_allow_flags(&cli, FLAGS_SCRIPT, "requests");
		script_run(&cli);
	}
	arena_free(&words);
	return cli_close(&cli);
}
