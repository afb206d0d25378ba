/* The line editor. While it waits for a key, the connection is served, and events print above the line. */
#ifndef TOOLS_CLI_EDITOR_H
#define TOOLS_CLI_EDITOR_H

#include <histedit.h>

#include "tools/cli/cli.h"

struct completions {
	struct arena arena; /* the caller frees it */
	const char *word;   /* what has been typed of it */
	const char **items;
	const char **notes; /* what each stands for, or "" */
	size_t count;
};

/* Adds a copy of the item if it begins with the word, is new, and is safe for the terminal. The note is not copied. */
void completions_offer(struct completions *found, const char *item, const char *note);

/* What a program makes of the editor. */
struct editor_use {
	const char *history_name;
	/* `line` is the input up to the cursor. */
	void (*complete)(struct cli *cli, const char *line, struct completions *found);
	/* Optional: after the connection's callbacks have run. Unlike those, it may wait for answers. */
	void (*after_wait)(struct cli *cli);
};

struct editor {
	struct cli *cli;
	struct editor_use use;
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

void editor_open(struct editor *editor, struct cli *cli, struct editor_use use);
void editor_close(struct editor *editor);

/* NULL at the end of the input, or at a signal. */
const char *editor_read(struct editor *editor, const char *prompt, const char *earlier);
void editor_remember(struct editor *editor, const char *entry);
/* Call before printing. */
void editor_make_room(struct editor *editor);

#endif
