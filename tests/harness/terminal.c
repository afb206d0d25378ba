#include "tests/harness/terminal.h"

#include <string.h>

const char *terminal_await(const char *expected)
{
	const char *screen;

	for (int64_t deadline = clock_steady() + PATIENCE; !strstr(screen = TMUX("capture-pane", "-p", "-J"), expected);
	     poll(NULL, 0, 10))
		if (clock_steady() > deadline)
			FAIL("the screen never showed \"%s\":\n%s", expected, screen);
	return screen;
}

const char *terminal_type(const char *keys, const char *last, const char *expected)
{
	TMUX("send-keys", "-l", keys);
	TMUX("send-keys", last);
	return terminal_await(expected);
}

void terminal_open(const char *command, int columns, int lines)
{
	process_start(WORDS("tmux", "-u", "-S", scratch("tmux"), "-f", "/dev/null", "-D"));
	/* The socket may be an earlier server's, and new-session would then start one that outlives the test. */
	EVENTUALLY(process_run(WORDS("tmux", "-S", scratch("tmux"), "list-sessions")).status == 0);
	TMUX("new-session", "-d", "-x", format("%d", columns), "-y", format("%d", lines),
	     format("trap : INT; %s; echo ended with $?; exec cat", command));
}
