#include "tools/cli/editor.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/net/home.h"
#include "tools/cli/wait.h"

enum {
	HISTORY_ENTRIES = 1000,
	COMPLETIONS_SHOWN = 20,
	COMPLETIONS_COMPARED = 200, /* with a new one; a list of threads may be far longer */
};

static struct editor *editor_of(EditLine *line)
{
	void *editor = NULL;

	el_get(line, EL_CLIENTDATA, &editor);
	return editor;
}

static const char *give_prompt(EditLine *line)
{
	return editor_of(line)->prompt;
}

/* How many rows of a wrapped line are above the cursor. */
static size_t rows_above(const struct editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);
	size_t width = strlen(editor->prompt);
	struct winsize window;
	size_t rows = 0;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || !window.ws_col)
		return 0;
	for (const wchar_t *at = info->buffer; at < info->cursor; at++) {
		width += wcwidth(*at) > 0 ? (size_t)wcwidth(*at) : 0;
		if (*at == L'\n' || width >= window.ws_col) {
			rows++;
			width = 0;
		}
	}
	return rows;
}

void editor_make_room(struct editor *editor)
{
	if (editor->reading && !editor->covered) {
		for (size_t rows = rows_above(editor); rows; rows--)
			fputs("\033[A", stdout);
		fputs("\r\033[J", stdout);
	}
	editor->covered = editor->reading;
	fflush(stdout);
}

static int read_character(EditLine *line, wchar_t *character)
{
	struct editor *editor = editor_of(line);
	mbstate_t state = {0};
	char byte = 0;

	for (;;) {
		if (editor->covered)
			el_set(line, EL_REFRESH);
		editor->covered = false;
		bool readable = wait_once(editor->cli, STDIN_FILENO, 0);

		if (editor->use.after_wait)
			editor->use.after_wait(editor->cli);
		editor->was_empty = el_wline(line)->lastchar == el_wline(line)->buffer;
		if ((editor->signal = wait_take_signal()) || (readable && read(STDIN_FILENO, &byte, 1) != 1))
			return 0;
		editor->pasting = readable && poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
		if (editor->pasting && byte == '\t')
			byte = ' ';
		size_t result = readable ? mbrtowc(character, &byte, 1, &state) : (size_t)-2;

		if (result <= 1)
			return 1;
		if (result == (size_t)-1)
			state = (mbstate_t){0};
	}
}

void completions_offer(struct completions *found, const char *item, const char *note)
{
	if (!text_starts_with(item, found->word))
		return;
	struct buffer safe = {0};

	text_add_safe(&safe, item, strlen(item));
	bool is_wanted = safe.length == strlen(item);

	buffer_free(&safe);
	for (size_t i = 0; is_wanted && i < found->count && i < COMPLETIONS_COMPARED; i++)
		is_wanted = strcmp(found->items[i], item) != 0;
	if (!is_wanted)
		return;
	found->items = cli_grow(&found->arena, found->items, found->count, sizeof(char *));
	found->notes = cli_grow(&found->arena, found->notes, found->count, sizeof(char *));
	found->items[found->count] = arena_string(&found->arena, item);
	found->notes[found->count++] = note;
}

static size_t common_length(const struct completions *found)
{
	size_t length = strlen(found->items[0]);

	for (size_t i = 1; i < found->count; i++)
		while (strncmp(found->items[0], found->items[i], length) != 0)
			length--;
	return length;
}

static unsigned char on_tab(EditLine *line, int key)
{
	struct editor *editor = editor_of(line);
	const LineInfo *info = el_line(line);
	struct completions found;
	struct buffer typed = {0};
	unsigned char result = CC_REFRESH;

	(void)key;
	buffer_add_string(&typed, editor->earlier);
	buffer_add(&typed, info->buffer, (size_t)(info->cursor - info->buffer));
	editor->use.complete(editor->cli, buffer_string(&typed), &found);
	size_t have = strlen(found.word);
	size_t common = found.count ? common_length(&found) : 0;

	if (common > have) {
		el_insertstr(line, arena_printf(&found.arena, "%.*s", (int)(common - have), found.items[0] + have));
	} else if (found.count > 1) {
		putchar('\n');
		for (size_t i = 0; i < found.count && i < COMPLETIONS_SHOWN; i++)
			printf("  %s  %s\n", found.items[i], found.notes[i]);
		if (found.count > COMPLETIONS_SHOWN)
			printf("  and %zu more\n", found.count - COMPLETIONS_SHOWN);
		editor->covered = true;
		result = CC_NORM;
	} else {
		result = CC_REFRESH_BEEP;
	}
	arena_free(&found.arena);
	buffer_free(&typed);
	return result;
}

void editor_open(struct editor *editor, struct cli *cli, struct editor_use use)
{
	char sockets[PATH_MAX];
	char state[PATH_MAX];
	HistEvent event;

	cli_use_utf8();
	*editor = (struct editor){
		.cli = cli, .use = use, .line = el_init("omis", stdin, stdout, stderr), .history = history_init()};
	if (!editor->line || !editor->history)
		cli_exit(EXIT_SOME_FAILED, "cannot set up the line editor; pass requests as arguments, or with -f");
	history(editor->history, &event, H_SETSIZE, HISTORY_ENTRIES);
	history(editor->history, &event, H_SETUNIQUE, 1);
	if (home_of_user(sockets, state) && file_make_directory(state)) {
		editor->history_file = arena_printf(&cli->arena, "%s/%s", state, use.history_name);
		history(editor->history, &event, H_LOAD, editor->history_file);
	}
	el_set(editor->line, EL_CLIENTDATA, editor);
	el_set(editor->line, EL_EDITOR, "emacs");
	el_set(editor->line, EL_PROMPT, give_prompt);
	el_set(editor->line, EL_HIST, history, editor->history);
	el_set(editor->line, EL_GETCFN, read_character);
	/* The narrow form leaks its copies of these strings. */
	el_wset(editor->line, EL_ADDFN, L"omis-complete", L"Complete a word", on_tab);
	el_set(editor->line, EL_BIND, "^I", "omis-complete", NULL);
	el_set(editor->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
	el_set(editor->line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
	el_set(editor->line, EL_BIND, "\\e[1;5D", "ed-prev-word", NULL);
	el_set(editor->line, EL_BIND, "\\e[1;5C", "em-next-word", NULL);
	el_source(editor->line, NULL);
}

void editor_close(struct editor *editor)
{
	el_end(editor->line);
	history_end(editor->history);
}

const char *editor_read(struct editor *editor, const char *prompt, const char *earlier)
{
	int count;

	editor->prompt = prompt;
	editor->earlier = earlier;
	editor->reading = true;
	editor->signal = 0;
	el_resize(editor->line);
	const char *line = el_gets(editor->line, &count);

	editor->reading = false;
	editor->covered = false;
	return editor->signal ? NULL : line;
}

void editor_remember(struct editor *editor, const char *entry)
{
	HistEvent event;

	history(editor->history, &event, H_ENTER, entry);
	if (editor->history_file)
		history(editor->history, &event, H_SAVE, editor->history_file);
}
