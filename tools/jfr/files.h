/* The walk over the files that the command line names. */
#ifndef TOOLS_JFR_FILES_H
#define TOOLS_JFR_FILES_H

#include "protocol/jfr/jfr.h"
#include "tools/cli/cli.h"

/* Of its whole chunks. */
struct file {
	const char *path;
	uint64_t chunks;
	int64_t start, duration, size;
	unsigned major, minor;
	const char *failure; /* or NULL */
};

struct files {
	struct cli *cli;
	struct jfr_options options; /* its `data` is also read_chunk's */
	/* Gives JFR_END to go on, a failure to go to the next file, or JFR_OK to stop. */
	enum jfr_status (*read_chunk)(struct jfr_reader *reader, size_t file, void *data);
	struct file *list; /* one for each word */
	size_t count;
	size_t read_count; /* of those with a whole chunk */
};

/* Exits if there are none. */
void files_read(struct files *files);
/* Comes after the results. It says what was wrong with each file, and raises the exit status. */
void files_complain(const struct files *files);

/* A file may hold any number, so sums stop at the ends of the range. */
int64_t capped_sum(int64_t a, int64_t b);

#endif
