#include <string.h>

#include "protocol/base/containers.h"
#include "tools/cli/commands.h"
#include "tools/jfr/subcommands.h"

#define FLAGS_DUMPS                                                                                                    \
	(FLAGS_JOB | FLAG_BIT(FLAG_NAME) | FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_DIRECTORY) | FLAG_BIT(FLAG_KEEP))
/* Files need no connection, but the shell gives every command the flags of its own. */
#define FLAGS_TABLES (FLAGS_CONNECTION | FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_COUNT))

static const struct subcommand {
	const char *name;
	flag_set flags;
	void (*run)(struct cli *cli);
} subcommands[] = {
	{"start",
         FLAGS_JOB | FLAG_BIT(FLAG_NAME) | FLAG_BIT(FLAG_SETTINGS) | FLAG_BIT(FLAG_SET) | FLAG_BIT(FLAG_MAX_AGE) |
                 FLAG_BIT(FLAG_MAX_SIZE),
         start_run},
	{"list", FLAGS_JOB, list_run},
	{"dump", FLAGS_DUMPS, dump_run},
	{"stop", FLAGS_DUMPS, stop_run},
	{"summary", FLAGS_TABLES, summary_run},
	{"print", FLAGS_TABLES | FLAG_BIT(FLAG_EVENT) | FLAG_BIT(FLAG_DEPTH), print_run},
	{"report", FLAGS_TABLES, report_run},
	{"flame",
         FLAGS_TABLES | FLAG_BIT(FLAG_KIND) | FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_LINES) |
                 FLAG_BIT(FLAG_WITHIN),
         flame_run},
};

static const char *take_word(struct cli *cli)
{
	if (!cli->word_count)
		return NULL;
	cli->word_count--;
	return *cli->words++;
}

static const struct subcommand *find_subcommand(struct cli *cli, const char *name)
{
	const char *known = "";

	for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
		if (name && strcmp(subcommands[i].name, name) == 0)
			return &subcommands[i];
		known = arena_printf(&cli->arena, "%s%s%s", known, i ? ", " : "", subcommands[i].name);
	}
	if (name)
		cli_exit(EXIT_USAGE, "`omis jfr` has no \"%s\"; it has %s", name, known);
	cli_exit(EXIT_USAGE, "`omis jfr` needs one of %s; see `omis help jfr`", known);
}

int main(int argc, char **argv)
{
	struct cli cli;

	cli_open_command(&cli, argc, argv, "jfr");
	const struct subcommand *subcommand = find_subcommand(&cli, take_word(&cli));

	cli_allow_flags(&cli, subcommand->flags, arena_printf(&cli.arena, "jfr %s", subcommand->name));
	subcommand->run(&cli);
	return cli_close(&cli);
}
