/* omis forward */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/script.h"
#include "tools/cli/wait.h"
#include "tools/forward/outbox.h"
#include "tools/forward/rule.h"

struct forward {
	struct receiver receiver;
	struct outbox *outbox;
};

static struct outbox_options read_options(struct cli *cli, const struct receiver *receiver)
{
	const char *format = cli->flags[FLAG_FORMAT];
	const char *retries = cli->flags[FLAG_RETRIES];
	int64_t batch = cli_number(cli, FLAG_BATCH, LIMIT_POST_ROWS);
	int64_t timeout = cli_duration(cli, FLAG_TIMEOUT);
	struct outbox_options options = {
		receiver,
		body_format(format ? format : "json"),
		cli->flags[FLAG_RULE],
		batch ? (size_t)batch : POST_ROWS_DEFAULT,
		cli->flags[FLAG_SIZE] ? (size_t)cli_size(cli, FLAG_SIZE) : POST_QUEUE_DEFAULT,
		!retries                    ? POST_RETRIES_DEFAULT
		: strcmp(retries, "0") == 0 ? 0
					    : cli_number(cli, FLAG_RETRIES, LIMIT_POST_RETRIES),
		job_interval(cli, POST_INTERVAL_DEFAULT),
		timeout ? timeout : DEADLINE_DEFAULT,
	};

	if (!options.format)
		cli_exit(EXIT_USAGE, "--format takes json or chat here, not \"%s\"", format);
	if (options.size < KIB || options.size > LIMIT_POST_QUEUE)
		cli_exit(EXIT_USAGE, "--size takes from 1KiB to %zuGiB here", LIMIT_POST_QUEUE / MIB / KIB);
	/* Before anything is set or posted. */
	cli_number(cli, FLAG_COUNT, INT64_MAX);
	cli_duration(cli, FLAG_FOR);
	return options;
}

static void take(struct cli *cli, const struct omis_reply *reply, void *data)
{
	outbox_add(((struct forward *)data)->outbox, reply);
	job_report_failures(cli, reply);
}

static void begin(struct cli *cli, void *data)
{
	(void)cli;
	cli_note("forwarding to %s", ((struct forward *)data)->receiver.origin);
}

/* The rows that wait are still wanted when the daemon has failed. The thread that posts cannot wait for itself. */
static void flush_at_exit(void *data)
{
	if (gettid() == getpid())
		outbox_close(((struct forward *)data)->outbox, true);
}

static void run(struct cli *cli, struct forward *forward, const struct outbox_options *options, struct buffer *script)
{
	forward->outbox = outbox_new(options);
	cli_before_exit(flush_at_exit, forward);
	/* A pager must not give up on its daemon. */
	omis_set_reconnect(cli->omis, INT64_MAX);
	if (options->rule)
		rule_follow(cli, forward->outbox, begin, forward);
	else
		script_follow(cli, script, &(struct follower){take, begin, NULL, take, forward});
	cli_before_exit(NULL, NULL);
	if (!outbox_close(forward->outbox, wait_was_signalled()))
		cli_raise_status(cli, EXIT_SOME_FAILED);
}

int main(int argc, char **argv)
{
	struct forward forward;
	struct buffer script = {0};
	struct cli cli;

	cli_open_command(&cli, argc, argv, "forward");
	bool has_script = cli.word_count > 1 || cli.flags[FLAG_FILE];

	if (!cli.word_count || has_script == (cli.flags[FLAG_RULE] != NULL))
		cli_exit(EXIT_USAGE, "forward takes a URL, and then either requests, -f SCRIPT or --rule NAME; see "
		                     "`omis help forward`");
	job_require(&cli, FLAG_SINCE, !has_script,
	            "--since goes with --rule, since only a rule keeps what it has caught");
	job_require(&cli, FLAG_BIND, has_script, "--bind goes with requests; a rule has its own bindings");
	receiver_open(&forward.receiver, &cli, *cli.words);
	cli.words++;
	cli.word_count--;
	struct outbox_options options = read_options(&cli, &forward.receiver);

	script_read(&cli, &script);
	if (!has_script)
		rule_check(&cli);
	else if (cli.flags[FLAG_EXPLAIN])
		script_follow(&cli, &script, &(struct follower){0});
	else
		script_check(&cli, &script);
	if (cli.flags[FLAG_EXPLAIN])
		printf("# the rows go to %s, as %s\n", forward.receiver.origin, options.format->name);
	else
		run(&cli, &forward, &options, &script);
	buffer_free(&script);
	receiver_close(&forward.receiver);
	return cli_close(&cli);
}
