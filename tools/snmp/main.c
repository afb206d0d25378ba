/* omis snmp: an AgentX subagent that serves OMIS-MIB through snmpd. */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/data/unit.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/snmp/cache.h"
#include "tools/snmp/collections.h"
#include "tools/snmp/link.h"
#include "tools/snmp/master.h"
#include "tools/snmp/notify.h"
#include "tools/snmp/reads.h"
#include "tools/snmp/sources.h"
#include "tools/snmp/writes.h"

/* Nothing announces the end of a dial. */
enum {
	DIAL_LOOK_MILLISECONDS = 100
};

static const char *threshold_of(const struct cli *cli)
{
	const char *text = cli->flags[FLAG_THRESHOLD];
	struct problem ignored;
	struct value value;

	if (text && !(unit_parse(text, strlen(text), &value, &ignored) &&
	              (value.type == VALUE_SHARE ? value.real > 0 && value.real <= 1
	                                         : value.type == VALUE_SIZE && value.number > 0)))
		cli_exit(EXIT_USAGE, "--threshold takes a share up to 100%%, or a size such as 2GiB, not \"%s\"", text);
	return text;
}

static void explain(struct cli *cli, const char *listing, const char *traps)
{
	struct arena *arena = &cli->arena;
	const char *target = sources_target(arena, 1);

	puts("# at the start, for the notifications:");
	rows_print_text(traps);
	puts("# when any table is asked for:");
	rows_print_text(listing);
	for (enum table_id table = TABLE_USAGE; table < TABLE_GAPS; table++) {
		const char *unattached = sources_request(arena, table, 2, false);

		printf("# for %s, of each JVM such as j_1 if it is attached%s:\n", mib_tables[table].name,
		       unattached ? ", or j_2 if not" : "");
		rows_print_text(sources_request(arena, table, 1, true));
		if (unattached)
			rows_print_text(unattached);
	}
	if (cli->flags[FLAG_WRITABLE])
		printf("# for a SET, such as:\n:jvm_set_threshold(%s, \"Metaspace\", 1GiB)\n"
		       ":jvm_set_monitoring(%s, \"verbose_gc\", true)\n:jvm_run_gc(%s)\n",
		       target, target, target);
}

static int catch_signals(void)
{
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGINT);
	sigaddset(&both, SIGTERM);
	sigprocmask(SIG_BLOCK, &both, NULL);
	int fd = signalfd(-1, &both, SFD_CLOEXEC);

	if (fd < 0)
		cli_exit(EXIT_SOME_FAILED, "cannot wait for signals: %s", strerror(errno));
	return fd;
}

/* False at a signal. */
static bool serve_once(int signals, const char *traps)
{
	const struct omis *omis = link_omis();
	struct pollfd waits[] = {{signals, POLLIN}, {omis ? omis_fd(omis) : -1, omis ? omis_poll_events(omis) : 0}};

	master_serve(waits, COUNT_OF(waits), omis ? omis_poll_timeout(omis) : DIAL_LOOK_MILLISECONDS);
	link_dispatch(0);
	cache_tend();
	collections_tend();
	if (link_tend())
		notify_watch(traps);
	if (master_is_up())
		notify_flush();
	return !waits[0].revents;
}

static void serve(struct cli *cli, const char *listing, const char *traps, int64_t interval)
{
	signal(SIGPIPE, SIG_IGN);
	/* First, so that nothing is started or attached in vain. */
	const char *address = master_open(cli->flags[FLAG_AGENTX]);

	link_open(cli);
	if (cli->flags[FLAG_WRITABLE] && !link_may_control())
		cli_exit(EXIT_USAGE, "--writable needs the control role, and the daemon grants only observe; leave it "
		                     "out, or connect with other credentials");
	if (cli->flags[FLAG_WRITABLE])
		writes_allow();
	job_targets_to_attach(cli);
	cache_open(listing, interval);
	notify_watch(traps);
	int signals = catch_signals();
	bool is_announced = false;

	while (serve_once(signals, traps)) {
		if (!is_announced && !notify_is_starting())
			cli_note("serving OMIS-MIB through snmpd at %s, %s", address,
			         cli->flags[FLAG_WRITABLE] ? "with writes allowed" : "read-only");
		is_announced |= !notify_is_starting();
	}
	master_close();
	link_close();
	cache_clear();
	reads_close();
	notify_close();
	close(signals);
}

int main(int argc, char **argv)
{
	struct cli cli;

	cli_open_command(&cli, argc, argv, "snmp");
	if (cli.flags[FLAG_AGENTX] && !*cli.flags[FLAG_AGENTX])
		cli_exit(EXIT_USAGE, "--agentx takes snmpd's agentXSocket: unix:PATH or tcp:HOST:PORT");
	const char *targets = job_targets(&cli);
	const char *listing = sources_listing_request(&cli.arena, targets);
	const char *traps = notify_script(&cli.arena, targets, threshold_of(&cli));
	int64_t interval = job_interval(&cli, BOUND_INTERVAL);

	if (cli.flags[FLAG_EXPLAIN])
		explain(&cli, listing, traps);
	else
		serve(&cli, listing, traps, interval);
	return cli_close(&cli);
}
