/* omis cmd */
#include <stdio.h>
#include <string.h>

#include "protocol/base/buffer.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"

/* Of a group that only a later JDK has, it must be the first word: a JVM may be named Shop.jar. */
static bool is_command(const char *word, bool is_first)
{
	static const char *const groups[] = {"VM.",          "GC.",    "Thread.",          "JFR.",
	                                     "Compiler.",    "JVMTI.", "ManagementAgent.", "System.",
	                                     "PerfCounter.", "help "};

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if (text_starts_with(word, groups[i]))
			return true;
	return strcmp(word, "help") == 0 || (is_first && text_matches("[A-Z]*.[a-z]*", word) && !strstr(word, ".jar"));
}

int cmd_join_options(int argc, char **argv, struct arena *arena)
{
	int kept = 0;

	for (int i = 0, command = 0; i < argc; i++) {
		if (command && argv[i][0] == '-' && argv[i][1] != '-' && strcmp(argv[i], "-y") != 0 &&
		    strcmp(argv[i], "-h") != 0 && argv[kept - 1][0] != '-')
			argv[kept - 1] = (char *)arena_printf(arena, "%s %s", argv[kept - 1], argv[i]);
		else
			argv[kept++] = argv[i];
		command |= is_command(argv[kept - 1], false);
	}
	argv[kept] = NULL;
	return kept;
}

/* Leaves the JVMs as the words. A command that comes after them has the rest as its arguments. */
static const char *take_command(struct cli *cli)
{
	struct buffer command = {0};
	int first = 0;

	while (first < cli->word_count && !is_command(cli->words[first], false))
		first++;
	if (first == cli->word_count && !(first && is_command(*cli->words, true)))
		cli_exit(EXIT_USAGE, "cmd takes a jcmd command, such as VM.uptime; `omis cmd help JVM` lists them");
	if (!first || first == cli->word_count) {
		cli->word_count--;
		return *cli->words++;
	}
	for (int i = first; i < cli->word_count; i++)
		buffer_printf(&command, "%s%s", i > first ? " " : "", cli->words[i]);
	const char *kept = arena_string(&cli->arena, buffer_string(&command));

	buffer_free(&command);
	cli->word_count = first;
	return kept;
}

void job_cmd(struct cli *cli)
{
	const char *command = job_quote(cli, take_command(cli));
	const struct omis_row *row;
	struct turns turns;
	size_t shown = 0;

	turns_open(&turns, cli);
	for (size_t i = 0; turns_include(&turns, i); i++) {
		struct omis_reply *reply = turns_send(
			&turns, arena_printf(&cli->arena, ":jvm_run_command(%s, %s)", turns.lists[i], command));

		for (size_t at = 0; (row = job_next(reply, "jvm_run_command", &at));) {
			job_report_row(cli, row);
			if (cli->flags[FLAG_JSON])
				continue;
			fputs(shown++ ? "\n" : "", stdout);
			rows_print_output(job_describe(cli, turns.names, omis_row_object(row)), row);
		}
		fflush(stdout);
		omis_reply_free(reply);
	}
	turns_close(&turns);
}
