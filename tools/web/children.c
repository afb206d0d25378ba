#include "tools/web/children.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/base/containers.h"
#include "protocol/base/file.h"

enum {
	SIGNAL_STATUS = 128
};

struct child {
	struct child *prev, *next;
	pid_t pid;
	int files[2]; /* its output and its errors, in memory */
	children_callback *callback;
	void *data;
};

static void destroy(struct child *child)
{
	for (size_t i = 0; i < COUNT_OF(child->files); i++)
		if (child->files[i] >= 0)
			close(child->files[i]);
	free(child);
}

static void finish(struct web *web, struct child *child, int status)
{
	struct buffer texts[COUNT_OF(child->files)] = {0};

	DL_DELETE(web->children, child);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (lseek(child->files[i], 0, SEEK_SET) != 0 ||
		    !file_read_fd(child->files[i], &texts[i], LIMIT_WEB_MESSAGE))
			buffer_add_string(&texts[i], "\n(the rest is too much to show; use the command line)\n");
	child->callback(&(struct ending){WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS + WTERMSIG(status),
	                                 buffer_string(&texts[0]), buffer_string(&texts[1])},
	                child->data);
	buffer_free(&texts[0]);
	buffer_free(&texts[1]);
	destroy(child);
}

static void on_signal(evutil_socket_t number, short what, void *data)
{
	struct web *web = data;
	int status;

	(void)number, (void)what;
	for (struct child *child = web->children, *next; child; child = next) {
		next = child->next;
		if (waitpid(child->pid, &status, WNOHANG) == child->pid)
			finish(web, child, status);
	}
}

void children_open(struct web *web)
{
	web->reaper = loop_must(evsignal_new(web->loop, SIGCHLD, on_signal, web));
	event_add(web->reaper, NULL);
}

void children_close(struct web *web)
{
	while (web->children) {
		int status = 0;

		kill(web->children->pid, SIGKILL);
		waitpid(web->children->pid, &status, 0);
		finish(web, web->children, status);
	}
	event_free(web->reaper);
}

static void add_word(struct buffer *list, const char *word)
{
	buffer_add(list, &word, sizeof(word));
}

static void add_flag(struct buffer *list, const char *flag, const char *value)
{
	if (!value)
		return;
	add_word(list, flag);
	add_word(list, value);
}

/* 0, or an errno. */
static int spawn(struct child *child, char *const *words)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t all;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, child->files[0], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, child->files[1], STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	int error = posix_spawn(&child->pid, *words, &files, &attributes, words, environ);

	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return error;
}

struct child *children_start(struct web *web, enum role role, const char *const *words, children_callback *callback,
                             void *data, struct problem *problem)
{
	char program[PATH_MAX] = "";
	struct buffer list = {0};
	struct child *child;
	size_t count;

	DL_COUNT(web->children, child, count);
	if (count >= LIMIT_WEB_CHILDREN) {
		problem_write(problem, "omis web runs %d commands already; try again when one has ended",
		              LIMIT_WEB_CHILDREN);
		return NULL;
	}
	child = loop_must(malloc(sizeof(*child)));
	*child = (struct child){
		.files = {memfd_create("output", MFD_CLOEXEC), memfd_create("errors", MFD_CLOEXEC)}, callback, data};
	file_beside_program(program, "omis");
	add_word(&list, program);
	add_flag(&list, "--connect", web->address);
	add_flag(&list, "--tls", web->cli->flags[FLAG_TLS]);
	add_flag(&list, "--timeout", web->cli->flags[FLAG_TIMEOUT]);
	add_flag(&list, "--role", role_name(role));
	do
		add_word(&list, *words);
	while (*words++);
	int error =
		child->files[0] < 0 || child->files[1] < 0 || list.failed ? EMFILE : spawn(child, (void *)list.data);

	buffer_free(&list);
	if (!error) {
		DL_APPEND(web->children, child);
		return child;
	}
	problem_write(problem, "cannot run %.400s: %s", program, strerror(error));
	destroy(child);
	return NULL;
}

void children_interrupt(const struct child *child)
{
	kill(child->pid, SIGINT);
}
