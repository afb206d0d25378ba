#include "tests/harness/process.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/base/arena.h"
#include "protocol/base/file.h"

static struct arena arena = {.limit = 4096 * MIB};
static struct process *processes;
static const char *const *leftovers;
static char directory[32];
static unsigned serial;

const char *format(const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	const char *text = arena_vprintf(&arena, pattern, args);

	va_end(args);
	return text;
}

void *keep(size_t size)
{
	void *memory = arena_alloc(&arena, size);

	REQUIRE(memory);
	return memory;
}

static size_t count_words(const char *const *words)
{
	size_t count = 0;

	while (words && words[count])
		count++;
	return count;
}

const char *const *join_words(const char *const *first, const char *const *second)
{
	const char **all = keep((count_words(first) + count_words(second) + 1) * sizeof(char *));
	size_t count = 0;

	for (; first && *first; first++)
		all[count++] = *first;
	for (; second && *second; second++)
		all[count++] = *second;
	return all;
}

const char *scratch(const char *name)
{
	return format("%s/%s", directory, name);
}

const char *built(const char *name)
{
	char self[PATH_MAX];

	REQUIRE(realpath("/proc/self/exe", self));
	char *tests = NULL;

	for (char *at = self; (at = strstr(at, "/tests/")); at++)
		tests = at;
	REQUIRE(tests);
	return format("%.*s/%s", (int)(tests - self), self, name);
}

const char *checkout(const char *name)
{
	char here[PATH_MAX];

	REQUIRE(getcwd(here, sizeof(here)));
	return format("%s/%s", here, name);
}

const char *read_file(const char *path)
{
	struct buffer file = {0};

	file_read(path, &file, 1024 * MIB);
	const char *text = arena_copy(&arena, file.data, file.length);

	buffer_free(&file);
	REQUIRE(text);
	return text;
}

const char *write_file(const char *name, const char *contents, size_t length)
{
	const char *path = name[0] == '/' ? name : scratch(name);

	REQUIRE(file_replace(path, contents, length, false));
	return path;
}

static _Noreturn void become(const char *const *words, const struct process *process, int input)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	dup2(input, STDIN_FILENO);
	dup2(open(process->out_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDOUT_FILENO);
	dup2(open(process->err_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
	for (; *words && strchr(*words, '=') && **words != '/'; words++)
		putenv((char *)*words);
	if (*words && chdir(directory) == 0)
		execvp(words[0], (char *const *)words);
	perror(words[0]);
	_exit(127);
}

struct process *process_start(const char *const *words)
{
	struct process *process = keep(sizeof(*process));
	int ends[2];

	REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
	serial++;
	*process = (struct process){.input = ends[1],
	                            .out_file = scratch(format("%u.out", serial)),
	                            .err_file = scratch(format("%u.err", serial))};
	process->pid = fork();
	if (process->pid == 0)
		become(words, process, ends[0]);
	close(ends[0]);
	REQUIRE(process->pid > 0);
	LL_PREPEND(processes, process);
	return process;
}

const char *process_output(const struct process *process)
{
	return read_file(process->out_file);
}

const char *process_errors(const struct process *process)
{
	return read_file(process->err_file);
}

int64_t process_figure(pid_t pid, const char *file, const char *key)
{
	const char *line = strstr(read_file(format("/proc/%d/%s", pid, file)), format("\n%s:", key));

	REQUIRE(line);
	return strtoll(strchr(line, ':') + 1, NULL, 10);
}

static void reap(struct process *process, int flags)
{
	int status;

	if (process->ended || waitpid(process->pid, &status, flags) != process->pid)
		return;
	process->ended = true;
	process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	process_close_input(process);
}

bool process_is_running(struct process *process)
{
	reap(process, WNOHANG);
	return !process->ended;
}

void process_signal(struct process *process, int signal)
{
	if (process_is_running(process))
		kill(process->pid, signal);
}

void process_freeze(struct process *process)
{
	int status;

	process_signal(process, SIGSTOP);
	REQUIRE(waitpid(process->pid, &status, WUNTRACED) == process->pid && WIFSTOPPED(status));
}

void process_close_input(struct process *process)
{
	if (process->input >= 0)
		close(process->input);
	process->input = -1;
}

bool process_ends(struct process *process)
{
	for (int64_t give_up = clock_steady() + PATIENCE; process_is_running(process) && clock_steady() < give_up;)
		poll(NULL, 0, 2);
	return process->ended;
}

int process_wait(struct process *process)
{
	if (!process_ends(process))
		FAIL("a process never ended:\n%.3000s%.3000s", process_output(process), process_errors(process));
	return process->status;
}

struct outcome process_finish(struct process *process)
{
	int status = process_wait(process);

	return (struct outcome){status, process_output(process), process_errors(process)};
}

struct outcome process_run(const char *const *words)
{
	struct process *process = process_start(words);

	process_close_input(process);
	return process_finish(process);
}

const char *process_must(const char *const *words)
{
	struct outcome outcome = process_run(words);

	if (outcome.status)
		FAIL("%s %s ended with %d:\n%s%s", words[0], words[1] ? words[1] : "", outcome.status, outcome.out,
		     outcome.err);
	return outcome.out;
}

const char *check_outcome(struct outcome outcome, int status, const char *out, const char *err)
{
	if (outcome.status != status || !strstr(outcome.out, out) || !strstr(outcome.err, err) ||
	    (!*out && *outcome.out))
		FAIL("expected %d, \"%s\" and \"%s\", but got %d:\n%s\n%s", status, out, err, outcome.status,
		     outcome.out, outcome.err);
	return outcome.out;
}

void processes_open(void)
{
	snprintf(directory, sizeof(directory), "/tmp/omis-test-XXXXXX");
	REQUIRE(mkdtemp(directory));
	signal(SIGPIPE, SIG_IGN);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info;
	(void)type;
	(void)walk;
	remove(path);
	return 0;
}

void remove_at_end(const char *path)
{
	leftovers = join_words(leftovers, WORDS(path));
}

/*
 * The children of each one that dies come to this process, even from sessions of their own. No sooner than this, since
 * an orphan that has ended would stay as a zombie, where tests wait for it to be gone.
 */
static void end_descendants(void)
{
	const char *children = format("/proc/self/task/%d/children", getpid());

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (struct process *process = processes; process; process = process->next) {
		process_signal(process, SIGKILL);
		reap(process, 0);
	}
	for (pid_t orphan; (orphan = (pid_t)strtol(read_file(children), NULL, 10)) > 0 && kill(orphan, SIGKILL) == 0;)
		waitpid(orphan, NULL, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void processes_close(void)
{
	end_descendants();
	remove_at_end(directory);
	for (const char *const *path = leftovers; *path; path++)
		nftw(*path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	processes = NULL;
	leftovers = NULL;
	arena_free(&arena);
}
