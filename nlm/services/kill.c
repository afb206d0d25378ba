#include <errno.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

#include "nlm/roster.h"
#include "nlm/services/services.h"

/* 0 if it is none. */
static int read_signal(struct value given)
{
	static const struct {
		const char *name;
		int number;
	} signals[] = {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ABRT", SIGABRT},
	               {"KILL", SIGKILL}, {"USR1", SIGUSR1}, {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},
	               {"TERM", SIGTERM}, {"CONT", SIGCONT}, {"STOP", SIGSTOP}};

	if (given.type == VALUE_INT)
		return given.number > 0 && given.number < NSIG ? (int)given.number : 0;
	for (size_t i = 0; given.type == VALUE_STRING && i < COUNT_OF(signals); i++)
		if (strcasecmp(given.text + (strncasecmp(given.text, "SIG", 3) == 0 ? 3 : 0), signals[i].name) == 0)
			return signals[i].number;
	return given.type == VALUE_NULL ? SIGTERM : 0;
}

void jvm_kill(const struct node_call *node)
{
	struct jvm *jvm = node->jvm;
	int number = read_signal(call_argument(node->call, 1));

	if (!number)
		answer_fail(node->answer, jvm->child.token, STATUS_FAILED,
		            "that is no signal; give a number, or TERM, KILL, INT, HUP, QUIT, ABRT, SEGV, USR1, USR2, "
		            "STOP or CONT");
	else if (roster_signal(jvm, number))
		answer_row(node->answer, jvm->child.token);
	else if (errno == ESRCH)
		answer_fail(node->answer, jvm->child.token, STATUS_UNKNOWN_OBJECT, "the JVM has ended already");
	else
		answer_fail(node->answer, jvm->child.token, errno == EPERM ? STATUS_DENIED : STATUS_FAILED,
		            "cannot signal the JVM: %s; the NLM must run as its user or as root", strerror(errno));
}
