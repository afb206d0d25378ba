/* What Tab offers: services, selectors, $fields, and the tokens that are alive. */
#ifndef TOOLS_SHELL_COMPLETE_H
#define TOOLS_SHELL_COMPLETE_H

#include "tools/cli/cli.h"

struct completions {
	struct arena arena; /* the caller frees it */
	const char *word;   /* what has been typed of it */
	const char **items;
	const char **notes; /* what each stands for, or "" */
	size_t count;
};

/* `line` is the input up to the cursor. */
void complete(struct omis *omis, const char *line, struct completions *found);

#endif
