/* The line editor. While it waits for a key, the connection is served, and events print above the line. */
#ifndef TOOLS_SHELL_EDITOR_H
#define TOOLS_SHELL_EDITOR_H

#include <histedit.h>

#include "tools/cli/cli.h"

struct editor {
	struct cli *cli;
	EditLine *line;
	History *history;
	const char *history_file;
	const char *prompt;
	const char *earlier; /* the lines before this one, of a request that is not finished */
	bool reading;
	bool pasting;   /* more input was waiting behind the last key */
	bool was_empty; /* the line, when a signal came */
	bool covered;   /* something was printed over the line */
	int signal;     /* what ended the last read */
};

void editor_open(struct editor *editor, struct cli *cli);
void editor_close(struct editor *editor);

/* NULL at the end of the input, or at a signal. */
const char *editor_read(struct editor *editor, const char *prompt, const char *earlier);
void editor_remember(struct editor *editor, const char *entry);
/* Call before printing. */
void editor_make_room(struct editor *editor);

#endif
