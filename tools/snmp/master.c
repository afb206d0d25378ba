#include "tools/snmp/master.h"

#include <errno.h>
#include <unistd.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "tools/snmp/entries.h"
#include "tools/snmp/reads.h"
#include "tools/snmp/writes.h"

#define NAME "omis-snmp"
/* The library tells of a refused registration in its log alone. */
#define REFUSAL "registering pdu failed"

static const char *place;
static bool is_up, is_serving, is_refused;

static int on_request(netsnmp_mib_handler *handler, netsnmp_handler_registration *registration,
                      netsnmp_agent_request_info *info, netsnmp_request_info *requests)
{
	(void)handler, (void)registration;
	if (info->mode == MODE_GET)
		reads_get(info, requests);
	else if (info->mode == MODE_GETNEXT)
		reads_get_next(requests);
	else
		writes_set(info, requests);
	return SNMP_ERR_NOERROR;
}

static int on_session(int major, int minor, void *session, void *unused)
{
	bool was_up = is_up;

	(void)major, (void)session, (void)unused;
	is_up = minor == SNMPD_CALLBACK_INDEX_START;
	if (is_serving && is_up != was_up)
		cli_note(is_up ? "snmpd at %s is back" : "snmpd at %s is gone; notifications wait until it is back",
		         place);
	return 0;
}

static int on_log(int major, int minor, void *argument, void *unused)
{
	const char *message = ((const struct snmp_log_message *)argument)->msg;

	(void)major, (void)minor, (void)unused;
	if (strstr(message, REFUSAL))
		is_refused = true;
	else if (is_serving)
		cli_note("net-snmp: %.*s", (int)strcspn(message, "\n"), message);
	return 0;
}

/* All comes from the command line: it reads no config or MIB, and keeps no state. */
static void configure(void)
{
	static const int settings[] = {NETSNMP_DS_LIB_DONT_READ_CONFIGS, NETSNMP_DS_LIB_DONT_PERSIST_STATE,
	                               NETSNMP_DS_LIB_DISABLE_PERSISTENT_LOAD, NETSNMP_DS_LIB_DISABLE_PERSISTENT_SAVE,
	                               NETSNMP_DS_LIB_ALARM_DONT_USE_SIG};

	for (size_t i = 0; i < COUNT_OF(settings); i++)
		netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, settings[i], true);
	setenv("MIBS", "", 1);
	netsnmp_set_mib_directory("");
	/* Even so, it would make a directory there for an index of certificates. */
	set_persistent_directory("/dev/null");
	netsnmp_ds_set_boolean(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_ROLE, true);
	netsnmp_ds_set_boolean(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_NO_CONNECTION_WARNINGS, true);
	netsnmp_ds_set_string(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_X_SOCKET, place);
	netsnmp_register_loghandler(NETSNMP_LOGHANDLER_CALLBACK, LOG_WARNING);
	snmp_register_callback(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_LOGGING, on_log, NULL);
	snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_START, on_session, NULL);
	snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_STOP, on_session, NULL);
}

static _Noreturn void exit_absent(void)
{
	const char *path = text_starts_with(place, "unix:") ? text_after(place, "unix:") : *place == '/' ? place : NULL;

	if (path && access(path, W_OK) != 0 && errno == EACCES)
		cli_exit(EXIT_NO_CONNECTION,
		         "you may not use snmpd's socket %s; allow your group with `agentXPerms 0660 0755 root GROUP` "
		         "in "
		         "snmpd.conf",
		         path);
	cli_exit(EXIT_NO_CONNECTION,
	         "no snmpd answers at %s; start one with `master agentx` in its snmpd.conf, or give its agentXSocket "
	         "with --agentx",
	         place);
}

static void exit_if_refused(void)
{
	if (is_refused)
		cli_exit(EXIT_NO_CONNECTION,
		         "snmpd at %s has given OMIS-MIB to another subagent; end the other omis snmp", place);
}

const char *master_open(const char *address)
{
	static const oid root[] = {MIB_ROOT};

	place = address ? address : NETSNMP_AGENTX_SOCKET;
	configure();
	init_agent(NAME);
	netsnmp_ds_set_int(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_AGENTX_PING_INTERVAL, BOUND_PING_SECONDS);
	if (netsnmp_register_handler(
		    netsnmp_create_handler_registration(NAME, on_request, root, COUNT_OF(root), HANDLER_CAN_RWRITE)))
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	init_snmp(NAME);
	if (!is_up)
		exit_absent();
	exit_if_refused();
	is_serving = true;
	return place;
}

void master_close(void)
{
	is_serving = false;
	snmp_shutdown(NAME);
	shutdown_agent();
}

bool master_is_up(void)
{
	return is_up;
}

void master_serve(struct pollfd *others, size_t count, int timeout_ms)
{
	struct pollfd waits[FD_SETSIZE];
	struct timeval due = {0};
	int end = 0;
	int has_no_timer = 1;
	size_t total = count;
	fd_set readable;

	FD_ZERO(&readable);
	snmp_select_info(&end, &readable, &due, &has_no_timer);
	memcpy(waits, others, count * sizeof(*others));
	for (int fd = 0; fd < end && total < COUNT_OF(waits); fd++)
		if (FD_ISSET(fd, &readable))
			waits[total++] = (struct pollfd){fd, POLLIN};
	int due_ms = (int)((due.tv_sec * SECOND + due.tv_usec * MICROSECOND + MILLISECOND - 1) / MILLISECOND);

	poll(waits, total, has_no_timer || (timeout_ms >= 0 && timeout_ms < due_ms) ? timeout_ms : due_ms);
	memcpy(others, waits, count * sizeof(*others));
	for (size_t i = count; i < total; i++)
		if (!waits[i].revents)
			FD_CLR(waits[i].fd, &readable);
	snmp_read(&readable);
	snmp_timeout();
	run_alarms();
	netsnmp_check_outstanding_agent_requests();
	exit_if_refused();
}
