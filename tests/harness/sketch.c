#include "tests/harness/sketch.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
	DEPTH_MOST = 64,
};

static struct {
	struct cli cli;
	struct stacks *stacks;
	int jvms;
} sketch;

int sketch_set_up(void **state __attribute__((unused)))
{
	processes_open();
	return 0;
}

int sketch_tear_down(void **state __attribute__((unused)))
{
	processes_close();
	return 0;
}

struct stacks *sketch_open(const char *const *flags)
{
	const char *const *words = join_words(WORDS("sketch"), flags);
	int count = 0;

	while (words[count])
		count++;
	optind = 0;
	cli_open(&sketch.cli, count, (char **)words);
	sketch.stacks = stacks_open(&sketch.cli, STACKS_CPU, "JVM");
	sketch.jvms = 0;
	return sketch.stacks;
}

struct stacks_source *sketch_jvm(const char *name, bool is_baseline)
{
	const char *token = format("j_%d", ++sketch.jvms);

	return stacks_add_source(sketch.stacks, token, format("%s (%s)", token, name), is_baseline);
}

static struct stacks_frame read_frame(char *text)
{
	char *colon = *text == '[' ? NULL : strrchr(text, ':');
	char *dot = *text == '[' ? NULL : strrchr(text, '.');

	if (!dot)
		return (struct stacks_frame){.method = text};
	*dot = '\0';
	if (colon)
		*colon = '\0';
	return (struct stacks_frame){text, dot + 1, "App.java", colon ? strtol(colon + 1, NULL, 10) : 0};
}

void sketch_add(struct stacks_source *jvm, const char *frames, int64_t samples)
{
	struct stacks_frame stack[DEPTH_MOST];
	char *rest = (char *)format("%s", frames);
	size_t first = DEPTH_MOST;

	while (rest) {
		REQUIRE(first);
		stack[--first] = read_frame(strsep(&rest, ";"));
	}
	stacks_add(sketch.stacks,
	           stacks_intern(sketch.stacks, stack + first, DEPTH_MOST - first, strstr(frames, "[failed") != NULL),
	           jvm, samples, samples * 10 * MILLISECOND);
}

/* Gives a copy of what the descriptor was. */
static int redirect(int fd, const char *name)
{
	int before = dup(fd);
	int file = open(scratch(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	REQUIRE(before >= 0 && file >= 0 && dup2(file, fd) == fd);
	close(file);
	return before;
}

struct outcome sketch_show(void)
{
	fflush(stdout);
	int out = redirect(STDOUT_FILENO, "shown.out");
	int err = redirect(STDERR_FILENO, "shown.err");

	stacks_show(sketch.stacks);
	stacks_close(sketch.stacks);
	int status = cli_close(&sketch.cli);

	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	close(out);
	close(err);
	return (struct outcome){status, read_file(scratch("shown.out")), read_file(scratch("shown.err"))};
}
