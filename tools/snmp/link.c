#include "tools/snmp/link.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "protocol/base/clock.h"
#include "tools/snmp/bounds.h"

static struct {
	struct cli *cli;
	const char *address;
	int64_t timeout, redial_at;
	bool is_up, is_dialling, may_control;
	pthread_t dialler; /* has the handle to itself while it runs */
	char error[2 * BOUND_TEXT];
} self;

static enum omis_code ask_role(void)
{
	struct omis_reply *reply = NULL;
	enum omis_code code = omis_request(self.cli->omis, ":tool_get_info()", &reply);
	const char *role = code ? NULL : omis_value_text(omis_row_get(omis_reply_row(reply, 0), "role"));

	self.may_control = role && strcmp(role, "observe") != 0;
	omis_reply_free(reply);
	return code;
}

void link_open(struct cli *cli)
{
	self.cli = cli;
	self.timeout = cli->flags[FLAG_TIMEOUT] ? cli_duration(cli, FLAG_TIMEOUT) : DEADLINE_DEFAULT;
	/* The library would dial inside omis_dispatch, and block there. */
	cli_must(cli, omis_set_reconnect(cli->omis, 0));
	cli_connect(cli);
	self.address = cli_address(cli);
	cli_must(cli, ask_role());
	self.is_up = true;
}

void link_close(void)
{
	if (self.is_dialling)
		pthread_join(self.dialler, NULL);
}

struct omis *link_omis(void)
{
	return self.is_up ? self.cli->omis : NULL;
}

const char *link_error(void)
{
	return self.is_up ? omis_error(self.cli->omis) : self.error;
}

bool link_may_control(void)
{
	return self.is_up && self.may_control;
}

static void notice_break(void)
{
	if (!self.is_up || omis_fd(self.cli->omis) >= 0)
		return;
	const char *error = omis_error(self.cli->omis);
	const char *advice = strrchr(error, ';');

	snprintf(self.error, sizeof(self.error), "%.*s", (int)(advice ? (size_t)(advice - error) : strlen(error)),
	         error);
	cli_note("%s; the tables are empty until it is back", self.error);
	self.is_up = false;
}

void link_dispatch(int64_t deadline)
{
	if (self.is_up)
		omis_dispatch(self.cli->omis, deadline ? clock_poll_timeout(deadline) : 0);
	notice_break();
}

/* A daemon that is stopped, or cut off, takes seconds to give up on. */
static void *dial(void *unused)
{
	struct omis *omis = self.cli->omis;

	omis_set_timeout(omis, BOUND_REDIAL);
	if (omis_connect(omis, self.address) == OMIS_OK)
		ask_role();
	omis_set_timeout(omis, self.timeout);
	return unused;
}

bool link_tend(void)
{
	if (self.is_dialling && pthread_tryjoin_np(self.dialler, NULL) == 0) {
		self.is_dialling = false;
		self.is_up = omis_fd(self.cli->omis) >= 0;
		self.redial_at = clock_steady() + BOUND_REDIAL;
		if (self.is_up) {
			cli_note("the daemon is back");
			return true;
		}
		snprintf(self.error, sizeof(self.error), "%s", omis_error(self.cli->omis));
	}
	if (!self.is_up && !self.is_dialling && clock_steady() >= self.redial_at)
		self.is_dialling = pthread_create(&self.dialler, NULL, dial, NULL) == 0;
	return false;
}

uint64_t link_send(const char *script, omis_callback *callback, void *data)
{
	uint64_t id = 0;

	if (self.is_up)
		omis_send(self.cli->omis, script, strlen(script), callback, data, &id);
	return id;
}

struct omis_reply *link_ask_briefly(const char *script)
{
	struct omis_reply *reply = NULL;

	if (!self.is_up)
		return NULL;
	omis_set_timeout(self.cli->omis, BOUND_WAIT);
	omis_request(self.cli->omis, script, &reply);
	omis_set_timeout(self.cli->omis, self.timeout);
	notice_break();
	return reply;
}
