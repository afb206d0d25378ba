/* A progress bar on standard error, where that is a terminal. */
#ifndef TOOLS_CLI_OUTPUT_PROGRESS_H
#define TOOLS_CLI_OUTPUT_PROGRESS_H

#include <stdint.h>

/* The texts must be safe. With a negative share it shows only that work goes on. */
void progress_draw(const char *label, double share, const char *caption);
/* The same for bytes. A total of 0 is unknown. */
void progress_show(const char *label, uint64_t done, uint64_t total);
void progress_clear(void);

#endif
