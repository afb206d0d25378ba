#include "nlm/attach/loader.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "nlm/attach/doors.h"
#include "nlm/attach/hotspot.h"
#include "nlm/attach/parcel.h"
#include "nlm/child.h"
#include "protocol/base/file.h"

enum {
	TIDY_MILLISECONDS = 100 /* for a child that is told to stop; it takes far less unless it is stuck */
};

/* Smaller than PIPE_BUF, so it arrives whole. */
struct verdict {
	enum status status;
	struct problem problem;
};

struct loader {
	struct jvm *jvm;
	loader_done *done;
	pid_t pid;
	int pipe;
	struct event *readable;
};

/* An attach that stops halfway would leave its copy behind. */
static void on_terminate(int number)
{
	(void)number;
	parcel_remove(); // NOLINT(bugprone-signal-handler,cert-sig30-c): it calls only unlinkat
	_exit(EXIT_FAILURE);
}

static pid_t start_child(struct jvm *jvm, int pipe)
{
	struct verdict verdict = {0};
	pid_t pid = child_fork(on_terminate, pipe, jvm->pidfd);

	if (pid)
		return pid;
	verdict.status = hotspot_attach(jvm, &verdict.problem);
	parcel_remove();
	file_write_fd(pipe, &verdict, sizeof(verdict));
	_exit(EXIT_SUCCESS);
}

void loader_stop(struct loader **place)
{
	struct loader *loader = *place;

	if (!loader)
		return;
	*place = NULL;
	if (loader->pid > 0) {
		kill(loader->pid, SIGTERM);
		poll(&(struct pollfd){loader->pipe, POLLIN}, 1, TIDY_MILLISECONDS);
		kill(loader->pid, SIGKILL);
		waitpid(loader->pid, NULL, 0);
	}
	if (loader->readable)
		event_free(loader->readable);
	close(loader->pipe);
	free(loader);
}

static void on_verdict(evutil_socket_t fd, short what, void *data)
{
	struct loader loader = *(struct loader *)data;
	struct verdict verdict;

	(void)what;
	if (read(fd, &verdict, sizeof(verdict)) != sizeof(verdict))
		verdict = (struct verdict){STATUS_FAILED, {"the process that attaches was killed; try again"}};
	verdict.problem.text[sizeof(verdict.problem.text) - 1] = '\0';
	loader_stop(&loader.jvm->loader);
	loader.done(loader.jvm, status_from_wire(verdict.status), verdict.problem.text);
}

enum status loader_start(struct jvm *jvm, loader_done *done, struct problem *problem)
{
	enum status status = hotspot_check(jvm, problem);
	int ends[2];

	if (status != STATUS_OK)
		return status;
	loader_stop(&jvm->loader);
	if (jvm->map.agent_library)
		doors_await(jvm);
	if (!doors_offer(jvm, problem))
		return STATUS_FAILED;
	struct loader *loader = malloc(sizeof(*loader));

	if (!loader || pipe2(ends, O_CLOEXEC) != 0) {
		problem_write(problem, "the NLM cannot begin an attach: %s; check its limits", strerror(errno));
		free(loader);
		return STATUS_FAILED;
	}
	*loader = (struct loader){jvm, done, -1, ends[0],
	                          event_new(jvm->nlm->daemon.loop, ends[0], EV_READ, on_verdict, loader)};
	jvm->loader = loader;
	if (loader->readable && event_add(loader->readable, NULL) == 0)
		loader->pid = start_child(jvm, ends[1]);
	problem_write(problem, "the NLM cannot begin an attach: %s; check its limits", strerror(errno));
	close(ends[1]);
	if (loader->pid > 0)
		return STATUS_OK;
	loader_stop(&jvm->loader);
	return STATUS_FAILED;
}
