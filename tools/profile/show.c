/* Which output the flags ask for, and getting it to its place. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "tools/profile/model.h"

static const struct stacks_format formats[] = {
	{"html", {".html", ".htm"}, .write = stacks_write_html},
	{"folded", {".folded", ".txt", ".collapsed"}, .write = stacks_write_folded},
	{"pprof", {".pprof", ".pb.gz"}, .is_binary = true, .keeps_lines = true, .write = stacks_write_pprof},
};

static bool has_suffix_of(const char *path, const struct stacks_format *format)
{
	for (size_t i = 0; i < COUNT_OF(format->suffixes) && format->suffixes[i]; i++) {
		size_t length = strlen(format->suffixes[i]);

		if (strlen(path) >= length && strcasecmp(path + strlen(path) - length, format->suffixes[i]) == 0)
			return true;
	}
	return false;
}

static const struct stacks_format *choose_format(const char *name, const char *path)
{
	if (!name && !path)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (name ? strcmp(name, formats[i].name) == 0 : has_suffix_of(path, &formats[i]))
			return &formats[i];
	if (name)
		cli_exit(EXIT_USAGE, "--format takes html, folded or pprof, not \"%s\"", name);
	cli_exit(EXIT_USAGE, "cannot tell the format of \"%s\"; end it in .html, .folded or .pprof, or add --format",
	         path);
}

/* Changes nothing: an earlier result must outlast a run that fails, and a pipe's reader must not see an end. */
static bool can_write(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0) {
		errno = EISDIR;
		return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
	}
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0) {
		errno = errno == EEXIST ? ENOENT : errno; /* a link to nothing */
		return false;
	}
	close(fd);
	unlink(path);
	return true;
}

struct stacks *stacks_open(struct cli *cli, enum stacks_kind kind, const char *noun)
{
	const char *path = cli->flags[FLAG_OUTPUT];
	const struct stacks_format *format = choose_format(cli->flags[FLAG_FORMAT], path);
	int64_t listed = cli_number(cli, FLAG_COUNT, LIMIT_STACKS_LISTED);
	struct arena arena = ARENA(LIMIT_STACKS_MEMORY);

	if (path && strcmp(path, "-") == 0)
		path = NULL;
	if (format && !path && cli->flags[FLAG_JSON])
		cli_exit(EXIT_USAGE, "--json and --format cannot share the output; add -o FILE");
	if (format && !path && format->is_binary && isatty(STDOUT_FILENO))
		cli_exit(EXIT_USAGE, "%s is not for a terminal; add -o FILE", format->name);
	if (path && !cli->flags[FLAG_EXPLAIN] && !can_write(path))
		cli_exit(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
	struct stacks *stacks = arena_alloc(&arena, sizeof(*stacks));

	stacks_must(stacks);
	*stacks = (struct stacks){cli,
	                          arena,
	                          kind,
	                          noun,
	                          .format = format,
	                          .path = path,
	                          .listed = listed ? (size_t)listed : STACKS_LISTED_DEFAULT,
	                          .by_line = cli->flags[FLAG_LINES]};
	stacks->within = cli->flags[FLAG_WITHIN];
	return stacks;
}

/* Closes the descriptor. Half a profile would pass for a whole one, so a failure leaves none. */
static bool fill(int fd, const char *path, const struct buffer *bytes)
{
	struct stat status;

	if (fd < 0)
		return false;
	bool is_written = file_write_fd(fd, bytes->data, bytes->length);
	int error = errno;

	if (close(fd) != 0 && is_written) {
		is_written = false;
		error = errno;
	}
	if (!is_written && lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		unlink(path);
	errno = error;
	return is_written;
}

/* A profile cannot be taken again, so it goes wherever there is room. */
static const char *rescue(struct stacks *stacks, const struct buffer *bytes)
{
	const char *const directories[] = {getenv("TMPDIR"), "/tmp", "."};
	const char *suffix = stacks->format->suffixes[0];
	char path[PATH_MAX];

	for (size_t i = 0; i < COUNT_OF(directories); i++)
		if (directories[i] && *directories[i] &&
		    snprintf(path, sizeof(path), "%s/omis-profile-XXXXXX%s", directories[i], suffix) < PATH_MAX &&
		    fill(mkostemps(path, (int)strlen(suffix), O_CLOEXEC), path, bytes))
			return arena_string(&stacks->arena, path);
	return NULL;
}

/* Gives where it went, or NULL. */
static const char *save(struct stacks *stacks, const struct buffer *bytes)
{
	if (fill(open(stacks->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), stacks->path, bytes))
		return stacks->path;
	const char *cause = strerror(errno);
	const char *other = rescue(stacks, bytes);

	cli_note("cannot write %s: %s; %s%s", stacks->path, cause,
	         other ? "the result is kept in " : "no other place has room, so folded stacks go to the output",
	         other ? other : "");
	cli_raise_status(stacks->cli, EXIT_SOME_FAILED);
	return other;
}

static const char *write_file(struct stacks *stacks, const struct buffer *bytes)
{
	/* Each would end the program with the result unsaved. */
	sighandler_t on_size = signal(SIGXFSZ, SIG_IGN);
	sighandler_t on_pipe = signal(SIGPIPE, SIG_IGN);
	const char *written = save(stacks, bytes);

	signal(SIGXFSZ, on_size);
	signal(SIGPIPE, on_pipe);
	return written;
}

static void print_bytes(struct stacks *stacks, const struct buffer *bytes)
{
	if (bytes->length)
		fwrite(bytes->data, 1, bytes->length, stdout);
	cli_note("%s: %s", stacks_title(stacks), stacks_summary(stacks));
	for (size_t i = 0; i < stacks->note_count; i++)
		cli_note("%s", stacks_note_text(stacks, &stacks->notes[i]));
}

static void render(struct stacks *stacks, void (*write)(struct stacks *, struct buffer *), struct buffer *bytes)
{
	buffer_clear(bytes);
	write(stacks, bytes);
	stacks_must(!bytes->failed && !stacks->arena.failed);
}

void stacks_show(struct stacks *stacks)
{
	struct buffer bytes = {0};

	if (stacks->format)
		render(stacks, stacks->format->write, &bytes);
	/* The file comes first, since a closed output ends the program. */
	const char *written = stacks->format && stacks->path ? write_file(stacks, &bytes) : NULL;

	if (stacks->path && !written)
		render(stacks, stacks_write_folded, &bytes);
	if (stacks->format && !written)
		print_bytes(stacks, &bytes);
	else if (stacks->cli->flags[FLAG_JSON])
		stacks_print_json(stacks, written);
	else
		stacks_print_tables(stacks);
	if (written && written == stacks->path && !stacks->cli->flags[FLAG_JSON])
		cli_note("wrote %s", written);
	buffer_free(&bytes);
}
