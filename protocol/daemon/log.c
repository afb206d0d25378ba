#include "protocol/daemon/log.h"

#include <errno.h>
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

void log_line(const char *format, ...)
{
	struct buffer message = {0};
	struct buffer line = {0};
	unsigned skipped = 0;
	va_list args;

	if (clock_steady() - window_start > WINDOW) {
		skipped = window_lines > LINES_EACH_WINDOW ? window_lines - LINES_EACH_WINDOW : 0;
		window_start = clock_steady();
		window_lines = 0;
	}
	if (++window_lines > LINES_EACH_WINDOW)
		return;
	va_start(args, format);
	buffer_vprintf(&message, format, args);
	va_end(args);
	format_time(&line, clock_wall(), 3);
	buffer_printf(&line, " %s: ", program_invocation_short_name);
	text_add_safe(&line, message.data, message.length);
	if (skipped)
		buffer_printf(&line, " (%u earlier lines were skipped)", skipped);
	buffer_add_char(&line, '\n');
	file_write_fd(STDERR_FILENO, line.data, line.length);
	buffer_free(&message);
	buffer_free(&line);
}
