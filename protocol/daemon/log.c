#include "protocol/daemon/log.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/data/format.h"
#include "protocol/limits.h"

enum {
	LINES_EACH_WINDOW = 200
};
#define WINDOW (10 * SECOND)

static int64_t window_start;
static unsigned window_lines;

/* systemd names the stream, since a child may have the variable and another standard error. */
static bool is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat info;
	char own[48];

	if (!stream || fstat(STDERR_FILENO, &info) != 0)
		return false;
	snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
	return strcmp(own, stream) == 0;
}

static void write_text(int priority, const struct buffer *message, unsigned skipped)
{
	struct buffer line = {0};

	if (is_journal()) {
		buffer_printf(&line, "<%d>", priority);
	} else {
		format_time(&line, clock_wall(), 3);
		buffer_printf(&line, " %s: ", program_invocation_short_name);
	}
	text_add_safe(&line, message->data, message->length);
	if (skipped)
		buffer_printf(&line, " (%u earlier lines were skipped)", skipped);
	buffer_add_char(&line, '\n');
	file_write_fd(STDERR_FILENO, line.data, line.length);
	buffer_free(&line);
}

void log_always(const struct buffer *message)
{
	write_text(LOG_NOTICE, message, 0);
}

static void write_line(int priority, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

static void write_line(int priority, const char *format, va_list args)
{
	struct buffer message = {0};
	unsigned skipped = 0;

	if (clock_steady() - window_start > WINDOW) {
		skipped = window_lines > LINES_EACH_WINDOW ? window_lines - LINES_EACH_WINDOW : 0;
		window_start = clock_steady();
		window_lines = 0;
	}
	if (++window_lines > LINES_EACH_WINDOW)
		return;
	buffer_vprintf(&message, format, args);
	write_text(priority, &message, skipped);
	buffer_free(&message);
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(LOG_INFO, format, args);
	va_end(args);
}

void log_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(LOG_WARNING, format, args);
	va_end(args);
}
