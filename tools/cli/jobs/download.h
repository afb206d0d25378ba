/* Fetching a file that a service has written, under a name that says where it is from. */
#ifndef TOOLS_CLI_JOBS_DOWNLOAD_H
#define TOOLS_CLI_JOBS_DOWNLOAD_H

#include "tools/cli/jobs/job.h"

/* Before the files are written. Makes --output if it is missing, and exits unless it can take them. */
void download_prepare(struct cli *cli);
/*
 * The row has `file`, `node` and `size`. The file is removed from its node, unless --keep. Ctrl-C halts the turns, and
 * from then on this only says where each file stays.
 */
void download_take(struct turns *turns, const struct omis_row *row, const char *extension);
/* For --explain. */
void download_explain(const struct cli *cli);

#endif
