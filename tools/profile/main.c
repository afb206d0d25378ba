/* omis profile */
#include <string.h>

#include "protocol/data/unit.h"
#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/profile/sampling.h"

#define DURATION_DEFAULT (10 * SECOND)

/* In the request language. */
static const char *choose_interval(struct cli *cli, enum stacks_kind kind)
{
	const char *text = cli->flags[FLAG_INTERVAL];
	struct problem ignored;
	struct value size;

	if (!text)
		return "null";
	if (kind != STACKS_ALLOC)
		cli_duration(cli, FLAG_INTERVAL);
	else if (!unit_parse(text, strlen(text), &size, &ignored) || size.type != VALUE_SIZE || size.number < 1)
		cli_exit(EXIT_USAGE, "with --kind alloc, --interval takes a size such as 512KiB, not \"%s\"", text);
	return text;
}

/* Makes the JVMs of --against words of the command line, after its own. */
static void append_against(struct cli *cli)
{
	char *rest = arena_copy(&cli->arena, cli->flags[FLAG_AGAINST], strlen(cli->flags[FLAG_AGAINST]));
	char **words = NULL;
	int count = 0;

	for (; count < cli->word_count || rest; count++) {
		words = cli_grow(&cli->arena, words, (size_t)count, sizeof(*words));
		words[count] = count < cli->word_count ? cli->words[count] : strsep(&rest, "\n");
	}
	cli->words = words;
	cli->word_count = count;
}

static struct omis_reply *list_jvms(struct cli *cli)
{
	return job_send(cli, arena_printf(&cli->arena, ":jvm_get_info(%s, [\"name\"])", job_targets(cli)));
}

static size_t count_jvms(const struct omis_reply *reply)
{
	size_t count = 0;

	for (size_t at = 0; job_next(reply, "jvm_get_info", &at);)
		count++;
	return count;
}

/* Gives the first group, and leaves both as the words. It attaches nothing, in case there is nothing to compare. */
static struct omis_reply *find_groups(struct cli *cli)
{
	if (!cli->word_count)
		cli_exit(EXIT_USAGE, "name the JVMs to compare, as in `omis profile canary --against 'cart*'`");
	struct omis_reply *subjects = list_jvms(cli);

	append_against(cli);
	struct omis_reply *both = list_jvms(cli);

	if (both && (!count_jvms(subjects) || count_jvms(both) <= count_jvms(subjects))) {
		job_report_failures(cli, both);
		cli_exit(EXIT_SOME_FAILED, "there is nothing to compare, since %s",
		         count_jvms(subjects) ? "--against names no JVM outside the first group"
		                              : "the first group is empty");
	}
	omis_reply_free(both);
	return subjects;
}

int main(int argc, char **argv)
{
	struct cli cli;

	cli_open_command(&cli, argc, argv, "profile");
	job_require(&cli, FLAG_RECOMPILE, !cli.flags[FLAG_NO_RECOMPILE], "--recompile does not go with --no-recompile");
	enum stacks_kind kind = stacks_kind_chosen(&cli);
	const char *interval = choose_interval(&cli, kind);
	int64_t duration = cli.flags[FLAG_FOR] ? cli_duration(&cli, FLAG_FOR) : DURATION_DEFAULT;
	struct sampling sampling = {&cli, stacks_open(&cli, kind, "JVM"), kind};

	if (cli.flags[FLAG_AGAINST])
		sampling.subjects = find_groups(&cli);
	sampling_start(&sampling, job_targets_to_attach(&cli), interval);
	sampling_wait(&sampling, duration);
	if (sampling_stop(&sampling))
		stacks_show(sampling.stacks);
	stacks_close(sampling.stacks);
	omis_reply_free(sampling.subjects);
	return cli_close(&cli);
}
