/* omis web */
#include <stdio.h>
#include <sys/random.h>

#include "tools/cli/output/rows.h"
#include "tools/web/children.h"
#include "tools/web/history.h"
#include "tools/web/jobs.h"
#include "tools/web/polls.h"
#include "tools/web/routes.h"
#include "tools/web/runs.h"
#include "tools/web/streams.h"

#define INTERVAL_DEFAULT (2 * SECOND)
#define INTERVAL_LEAST (100 * MILLISECOND)

struct omis *web_new_handle(const struct web *web, enum role role)
{
	struct omis *omis = loop_must(omis_new());

	omis_set_role(omis, role_name(role));
	if (web->cli->flags[FLAG_TLS])
		omis_set_credentials(omis, web->cli->flags[FLAG_TLS]);
	return omis;
}

static void make_secret(char secret[WEB_SECRET_LENGTH + 1])
{
	unsigned char bytes[WEB_SECRET_LENGTH / 2];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		cli_exit(EXIT_SOME_FAILED, "the kernel gives no random bytes for the secret; try again");
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
}

/* A role that is not to be had is better refused now than at each click. */
static void connect_first(struct web *web)
{
	struct cli *cli = web->cli;
	struct omis_reply *reply;

	cli_connect(cli);
	web->address = cli_address(cli);
	cli_must(cli, omis_request(cli->omis, ":tool_get_info()", &reply));
	const char *granted = omis_value_text(omis_row_get(omis_reply_row(reply, 0), "role"));

	if (!granted || role_from_name(granted) < web->role)
		cli_exit(EXIT_USAGE, "the daemon gives you the %s role only; use other credentials, or a lower --role",
		         granted ? granted : "observe");
	omis_reply_free(reply);
	omis_free(cli->omis);
	cli->omis = web_new_handle(web, ROLE_OBSERVE);
	cli_must(cli, omis_connect(cli->omis, web->address));
}

static void announce(void *data)
{
	const struct web *web = data;

	printf("%s/%s/\n", server_url(web->server), web->secret);
	fflush(stdout);
	cli_note("open that in a browser; whoever has it has the %s role, until Ctrl-C", role_name(web->role));
	if (!server_is_loopback(web->server))
		cli_note(
			"this is plain HTTP, so the network can read the secret; prefer `ssh -L`, or a proxy with TLS");
}

static void serve(struct web *web)
{
	const char *address = web->cli->flags[FLAG_LISTEN];
	struct problem problem;

	web->loop = loop_must(event_base_new());
	web->server = server_new(web->loop,
	                         &(struct server_options){address ? address : "0", LIMIT_WEB_BODY, routes_handle, web},
	                         &problem);
	if (!web->server)
		cli_exit(EXIT_USAGE, "%s", problem.text);
	make_secret(web->secret);
	connect_first(web);
	web->reader = session_new(web->loop, web->cli->omis, web->address, history_on_dialled, web);
	children_open(web);
	history_open(web);
	loop_serve(web->loop, announce, web);
	children_close(web);
	runs_close(web);
	jobs_close(web);
	polls_close(web);
	history_close(web);
	streams_close(web);
	session_free(web->reader);
	server_free(web->server);
	event_base_free(web->loop);
}

int main(int argc, char **argv)
{
	struct cli cli;
	struct web web = {&cli};

	cli_open_command(&cli, argc, argv, "web");
	if (cli.word_count)
		cli_exit(EXIT_USAGE, "web shows every JVM, and takes only flags; the page has a filter");
	web.role = cli.flags[FLAG_ROLE] ? role_from_name(cli.flags[FLAG_ROLE]) : ROLE_OBSERVE;
	web.interval = cli.flags[FLAG_INTERVAL] ? cli_duration(&cli, FLAG_INTERVAL) : INTERVAL_DEFAULT;
	web.timeout = cli.flags[FLAG_TIMEOUT] ? cli_duration(&cli, FLAG_TIMEOUT) : DEADLINE_DEFAULT;
	if (web.interval < INTERVAL_LEAST || web.interval > MINUTE)
		cli_exit(EXIT_USAGE, "--interval must be from 100ms to 1min");
	if (cli.flags[FLAG_EXPLAIN]) {
		rows_print_text(history_request(&cli.arena));
		polls_explain();
	} else {
		serve(&web);
	}
	return cli_close(&cli);
}
