/* What stands out in a study, in plain words. */
#ifndef TOOLS_JFR_FINDINGS_H
#define TOOLS_JFR_FINDINGS_H

#include "tools/jfr/figures.h"

struct finding {
	const char *kind;
	const char *path; /* the file where it is worst, or NULL if it is about all together */
	size_t file_count;
	const char *text; /* not yet safe for a terminal */
};

/* The gravest kinds first, in the command line's arena. */
struct finding *findings_make(const struct study *study, size_t *count);

#endif
