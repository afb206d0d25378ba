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

void progress_draw(const char *label, double share, const char *caption)
{
	char line[4 * LINE_WIDTH];
	char bar[BAR_WIDTH + 1] = "";

	if (!isatty(STDERR_FILENO))
		return;
	for (unsigned i = 0; i < BAR_WIDTH; i++)
		bar[i] = (share >= 0 ? i < share * BAR_WIDTH : i == shown % BAR_WIDTH) ? '#' : '.';
	snprintf(line, sizeof(line), "%.*s [%s] %s", (int)text_fit(label, LABEL_WIDTH), label, bar, caption);
	fprintf(stderr, "\r%-*.*s\r", LINE_WIDTH, (int)text_fit(line, LINE_WIDTH), line);
	shown++;
}

void progress_show(const char *label, uint64_t done, uint64_t total)
{
	struct arena arena = ARENA(KIB * 64);

	progress_draw(label, total ? (double)done / (double)total : -1,
	              total ? amount_text(&arena, VALUE_SIZE, (int64_t)done) : "");
	arena_free(&arena);
}

void progress_clear(void)
{
	if (shown)
		fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
	shown = 0;
}
