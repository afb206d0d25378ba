#include <curses.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/limits.h"
#include "tools/cli/wait.h"
#include "tools/top/top.h"

enum {
	FRAME_LINES = 3, /* a title, headings or a status, and the keys */
	TROUBLE_LINES_MOST = 3,
	ESCAPE = 27,
	ESCAPE_MILLISECONDS = 50,
};

static void put_line(int line, attr_t look, const char *text)
{
	attrset(look);
	mvhline(line, 0, ' ' | look, COLS);
	mvaddnstr(line, 0, text, (int)text_fit(text, (size_t)COLS));
}

/* Its remedy comes last, so it is wrapped. Gives how many lines it takes, and draws them if `first` is one. */
static int put_trouble(const struct top *top, int first)
{
	char line[sizeof(top->trouble.text) + sizeof("! ")];
	int count = 0;

	for (const char *text = top->trouble.text; *text && count < TROUBLE_LINES_MOST; count++) {
		size_t length = text_fit(text, COLS > 2 ? (size_t)COLS - 2 : 0);
		const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

		length = space ? (size_t)(space - text) : length;
		snprintf(line, sizeof(line), "%c %.*s", count ? ' ' : '!', (int)length, text);
		if (first >= 0)
			put_line(first + count, A_BOLD, line);
		text += length + (space != NULL);
	}
	return count;
}

static size_t page_size(const struct top *top)
{
	int lines = LINES - FRAME_LINES - put_trouble(top, -1);

	return lines > 1 ? (size_t)lines : 1;
}

static size_t find_chosen(const struct top *top, const struct vital **sorted)
{
	for (size_t i = 0; i < top->vitals.count; i++)
		if (strcmp(sorted[i]->jvm, top->chosen) == 0)
			return i;
	return 0;
}

static void draw_list(struct top *top, struct arena *arena)
{
	static const char *const orders[] = {"CPU", "how full the heap is", "time in GC pauses", "name"};
	const struct vital **sorted = top_sort(top, arena);
	size_t count = top->vitals.count;
	size_t chosen = find_chosen(top, sorted);
	size_t page = page_size(top) < count ? page_size(top) : count;
	size_t first = top->first_shown < count - page ? top->first_shown : count - page;
	struct table table = {arena};
	struct buffer line = {0};

	top->first_shown = first = chosen < first                    ? chosen
	                           : count && chosen >= first + page ? chosen + 1 - page
	                                                             : first;
	top_tabulate(top, sorted, &table, (size_t)COLS);
	put_line(0, A_BOLD,
	         !top->vitals.time ? "omis top: asking"
	         : !count
	                 ? top->cli->word_count ? "omis top: no such JVM is running"
	                                        : "omis top: no JVM is running where omis can see it"
	                 : arena_printf(arena, "omis top: %s%zu JVM%s, by %s",
	                                page < count ? arena_printf(arena, "%zu-%zu of ", first + 1, first + page) : "",
	                                count, plural(count), orders[top->order]));
	for (size_t i = 0; count && i <= page; i++) {
		buffer_clear(&line);
		table_add_line(&table, i ? first + i : 0, &line);
		put_line(1 + (int)i,
		         !i                        ? A_BOLD
		         : first + i - 1 == chosen ? A_REVERSE
		                                   : A_NORMAL,
		         buffer_string(&line));
	}
	put_line(LINES - 1, A_REVERSE, "q quit   Enter attach and show threads   sort: c CPU  h heap  g GC  n name");
	buffer_free(&line);
}

static void draw_threads(struct top *top, struct arena *arena)
{
	const struct vital *vital = vitals_find(&top->vitals, top->opened);
	char *text = arena_copy(arena, top->threads.data, top->threads.length);
	size_t page = page_size(top);
	size_t count = 0;

	for (size_t i = 0; i < top->threads.length; i++)
		count += top->threads.data[i] == '\n';
	top->first_line = top->first_line + page <= count ? top->first_line : count > page ? count - page : 0;
	put_line(0, A_BOLD,
	         vital ? arena_printf(arena, "omis top: %s, pid %" PRId64 " on %s: %s", vital->jvm, vital->pid,
	                              vital->node, vital->name)
	               : top->opened);
	put_line(1, A_NORMAL,
	         !count ? *top->trouble.text ? "" : "Measuring"
	                : arena_printf(arena, "The hottest of %zu threads, lines %zu-%zu of %zu", top->heat.count,
	                               top->first_line + 1, count < page ? count : top->first_line + page, count));
	for (size_t i = 0; text && i < count && i < top->first_line + page; i++) {
		const char *line = strsep(&text, "\n");
		size_t over = text_width(line) > (size_t)COLS ? text_width(line) - (size_t)COLS : 0;
		const size_t indent = strlen("    at ");

		/* A frame's file and line matter more than its package. */
		if (over && *line == ' ' && strlen(line) > indent)
			line = arena_printf(arena, "    at ..%s", line + indent + text_fit(line + indent, over + 2));
		if (i >= top->first_line)
			put_line(2 + (int)(i - top->first_line), *line == ' ' ? A_NORMAL : A_BOLD, line);
	}
	put_line(LINES - 1, A_REVERSE, "q quit   Esc back   Up, Down scroll");
}

static void draw(struct top *top)
{
	struct arena arena = ARENA(LIMIT_REPLY_MEMORY);

	attrset(A_NORMAL);
	erase();
	(*top->opened ? draw_threads : draw_list)(top, &arena);
	put_trouble(top, LINES - 1 - put_trouble(top, -1));
	refresh();
	arena_free(&arena);
}

/* Where a key moves from `at`. It may be past the end. */
static size_t move_by_key(int key, size_t at, size_t page)
{
	size_t step = key == KEY_PPAGE || key == KEY_NPAGE || key == ' ' ? page
	              : key == KEY_HOME || key == KEY_END                ? INT32_MAX
	                                                                 : 1;

	if (key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME)
		return at > step ? at - step : 0;
	return key == KEY_DOWN || key == 'j' || key == KEY_NPAGE || key == ' ' || key == KEY_END ? at + step : at;
}

static void press_in_list(struct top *top, int key)
{
	static const char order_keys[] = "chgn";
	const char *order = key > 0 && key < KEY_MIN ? strchr(order_keys, key) : NULL;
	struct arena arena = ARENA(LIMIT_REPLY_MEMORY);
	const struct vital **sorted = top_sort(top, &arena);
	size_t from = find_chosen(top, sorted);
	size_t to = move_by_key(key, from, page_size(top));
	bool opens = key == '\n' || key == KEY_ENTER || key == KEY_RIGHT;

	if (order)
		top->order = (enum order)(order - order_keys);
	if (order || key == KEY_HOME)
		*top->chosen = '\0';
	else if (sorted && (to != from || opens))
		snprintf(top->chosen, sizeof(top->chosen), "%s",
		         sorted[to < top->vitals.count ? to : top->vitals.count - 1]->jvm);
	if (sorted && opens)
		top_open(top, top->chosen);
	arena_free(&arena);
}

/* False to quit. Input that is readable and gives no key is a terminal that has gone. */
static bool take_keys(struct top *top, bool is_readable)
{
	for (int key; (key = getch()) != ERR; is_readable = false) {
		if (key == 'q')
			return false;
		if (!*top->opened)
			press_in_list(top, key);
		else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE)
			top_open(top, "");
		else
			top->first_line = move_by_key(key, top->first_line, page_size(top));
	}
	return !is_readable;
}

void top_run_screen(struct top *top)
{
	struct cli *cli = top->cli;

	cli_connect(cli);
	cli_use_utf8();
	wait_catch_signals();
	SCREEN *screen = newterm(NULL, stdout, stdin);

	if (!screen)
		cli_exit(EXIT_USAGE, "this terminal is unknown; set TERM, or pipe the output for one listing");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_MILLISECONDS);
	do {
		top_look(top);
		draw(top);
	} while (!cli->status && take_keys(top, wait_once(cli, STDIN_FILENO, top->due)) && !wait_take_signal());
	endwin();
	delscreen(screen);
	if (cli->status)
		cli_note("%s", top->trouble.text);
}
