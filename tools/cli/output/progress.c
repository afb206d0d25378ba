#include "tools/cli/output/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "protocol/limits.h"
#include "tools/cli/output/table.h"

enum {
	BAR_WIDTH = 24,
	LABEL_WIDTH = 32,
	LINE_WIDTH = 79,
};

static unsigned shown;

void progress_show(const char *label, uint64_t done, uint64_t total)
{
	struct arena arena = ARENA(KIB * 64);
	char bar[BAR_WIDTH + 1] = "";

	if (!isatty(STDERR_FILENO))
		return;
	for (uint64_t i = 0; i < BAR_WIDTH; i++)
		bar[i] = (total ? i * total < done * BAR_WIDTH : i == shown % BAR_WIDTH) ? '#' : '.';
	fprintf(stderr, "\r%-*s\r", LINE_WIDTH,
	        arena_printf(&arena, "%.*s [%s] %s", (int)text_fit(label, LABEL_WIDTH), label, bar,
	                     total ? amount_text(&arena, VALUE_SIZE, (int64_t)done) : ""));
	shown++;
	arena_free(&arena);
}

void progress_clear(void)
{
	if (shown)
		fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
	shown = 0;
}
