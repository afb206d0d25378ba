/* omis record */
#include <inttypes.h>
#include <signal.h>

#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/script.h"

struct recording {
	struct omis_trace *trace;
	uint64_t events;
};

static void must_write(const struct cli *cli, enum omis_code code)
{
	if (code)
		cli_exit(EXIT_SOME_FAILED, "%s", omis_error(cli->omis));
}

static void take(struct cli *cli, const struct omis_reply *reply, void *data)
{
	struct recording *recording = data;

	must_write(cli, omis_trace_write(recording->trace, reply));
	recording->events += omis_reply_kind(reply) == OMIS_REPLY_EVENT;
	job_report_failures(cli, reply);
}

static bool flush(struct cli *cli, void *data)
{
	must_write(cli, omis_trace_flush(((struct recording *)data)->trace));
	return false;
}

static void begin(struct cli *cli, void *data)
{
	flush(cli, data);
	cli_note("recording to %s", cli->flags[FLAG_OUTPUT]);
}

void job_record(struct cli *cli)
{
	struct recording recording = {0};
	struct buffer text = {0};

	if (!cli->flags[FLAG_OUTPUT] || (!cli->word_count && !cli->flags[FLAG_FILE]))
		cli_exit(EXIT_USAGE, "record takes a file and requests: omis record -o gc.trace 'gc_has_ended([]): "
		                     "print([$pause])'");
	signal(SIGXFSZ, SIG_IGN);
	script_read(cli, &text);
	if (!cli->flags[FLAG_EXPLAIN]) {
		/* No file is made for a script that is wrong. */
		script_check(cli, &text);
		cli_must(cli, omis_trace_open(cli->omis, cli->flags[FLAG_OUTPUT], &recording.trace));
	}
	script_follow(cli, &text, &(struct follower){take, begin, flush, take, &recording});
	buffer_free(&text);
	must_write(cli, omis_trace_close(recording.trace));
	if (!cli->flags[FLAG_EXPLAIN])
		cli_note("%" PRIu64 " event%s recorded; `omis replay %s` prints the file", recording.events,
		         plural(recording.events), cli->flags[FLAG_OUTPUT]);
}
