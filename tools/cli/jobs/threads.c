/* omis threads: threads in the same state with the same stack are shown once, whichever JVM they are in. */
#include <inttypes.h>
#include <stdio.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/output/stack.h"
#include "tools/cli/output/table.h"

enum {
	LISTED_MOST = 8 /* names or JVMs in a heading */
};

/* Threads whose names differ only in their numbers. */
struct family {
	const char *pattern;
	const char *name; /* NULL once two differ */
	size_t count;
};

struct fold {
	UT_hash_handle hh;
	const char *state;
	const char *stack;
	const char *first_thread;
	size_t count;
	struct family families[LISTED_MOST];
	size_t family_count, unlisted;
	const char *jvms[LISTED_MOST];
	const char *last_jvm;
	size_t jvm_count;
};

static const char *name_pattern(struct arena *arena, const char *name)
{
	char *pattern = arena_alloc(arena, strlen(name) + 1);

	for (char *at = pattern; at && *name;) {
		size_t digits = strspn(name, "0123456789");

		*at++ = (char)(digits ? '*' : *name);
		name += digits ? digits : 1;
	}
	return pattern ? pattern : "";
}

static void add_member(struct arena *arena, struct fold *fold, const struct omis_row *row)
{
	const char *name = column_text(arena, row, "name");
	const char *pattern = name_pattern(arena, name);
	const char *jvm = job_jvm_of(omis_row_object(row));
	struct family *family = fold->families;

	if (!fold->count++ || strcmp(jvm, fold->last_jvm) != 0) {
		if (fold->jvm_count < LISTED_MOST)
			fold->jvms[fold->jvm_count] = jvm;
		fold->jvm_count++;
		fold->last_jvm = jvm;
	}
	while (family < fold->families + fold->family_count && strcmp(family->pattern, pattern) != 0)
		family++;
	if (family == fold->families + LISTED_MOST) {
		fold->unlisted++;
	} else if (!family->count++) {
		*family = (struct family){pattern, name, 1};
		fold->family_count++;
	} else if (family->name && strcmp(family->name, name) != 0) {
		family->name = NULL;
	}
}

static void add_thread(struct arena *arena, struct fold **folds, const struct omis_row *row, struct buffer *key)
{
	const char *state = column_text(arena, row, "state");
	struct fold *fold;

	if (omis_value_bool(omis_row_get(row, "suspended")))
		state = arena_printf(arena, "%s but SUSPENDED", state);
	buffer_clear(key);
	buffer_add(key, state, strlen(state) + 1);
	stack_add(key, row, true);
	HASH_FIND(hh, *folds, buffer_string(key), key->length, fold);
	if (!fold) {
		const char *kept = key->failed ? NULL : arena_copy(arena, key->data, key->length);

		fold = arena_alloc(arena, sizeof(*fold));
		if (fold && kept) {
			*fold = (struct fold){
				.state = kept, .stack = kept + strlen(kept) + 1, .first_thread = omis_row_object(row)};
			HASH_ADD_KEYPTR(hh, *folds, kept, key->length, fold);
		}
		if (!fold || !HASH_ADDED(fold))
			cli_exit(EXIT_SOME_FAILED, "out of memory; name fewer JVMs, or use --depth");
	}
	add_member(arena, fold, row);
}

static void print_fold(const struct fold *fold)
{
	printf("\n%s%zu thread%s %s%s", style(STYLE_BOLD), fold->count, plural(fold->count), fold->state,
	       style(STYLE_PLAIN));
	for (size_t i = 0; i < fold->jvm_count && i < LISTED_MOST; i++)
		printf("%s%s", i ? ", " : " in ", fold->jvms[i]);
	if (fold->jvm_count > LISTED_MOST)
		printf(" and %zu more JVMs", fold->jvm_count - LISTED_MOST);
	for (const struct family *family = fold->families; family < fold->families + fold->family_count; family++) {
		printf("%s\"%s\"", family == fold->families ? ": " : ", ",
		       family->name ? family->name : family->pattern);
		if (family->count > 1 && fold->family_count > 1)
			printf(" x%zu", family->count);
	}
	if (fold->unlisted)
		printf(" and %zu more", fold->unlisted);
	printf(" (%s%s)\n%s", fold->count > 1 ? "such as " : "", fold->first_thread, fold->stack);
}

static int by_count(const struct fold *a, const struct fold *b)
{
	return (a->count < b->count) - (a->count > b->count);
}

static void print_folded(struct cli *cli, const struct omis_reply *reply)
{
	const struct omis_row *row;
	struct buffer key = {0};
	struct fold *folds = NULL;
	const char *last_jvm = "";
	size_t threads = 0;
	size_t jvms = 0;
	bool has_virtual = false;

	for (size_t at = 0; (row = job_next(reply, "thread_get_backtrace", &at)); threads++) {
		add_thread(&cli->arena, &folds, row, &key);
		has_virtual |= text_starts_with(column_text(&cli->arena, row, "name"), "VirtualThread-un");
		jvms += strcmp(last_jvm, job_jvm_of(omis_row_object(row))) != 0;
		last_jvm = job_jvm_of(omis_row_object(row));
	}
	HASH_SORT(folds, by_count);
	if (threads)
		printf("%zu thread%s in %zu JVM%s, with %u different stack%s\n", threads, plural(threads), jvms,
		       plural(jvms), HASH_COUNT(folds), plural(HASH_COUNT(folds)));
	for (const struct fold *fold = folds; fold; fold = fold->hh.next)
		print_fold(fold);
	if (has_virtual && !cli->flags[FLAG_VIRTUAL])
		cli_note("virtual threads are in use, and --virtual shows them");
	HASH_CLEAR(hh, folds);
	buffer_free(&key);
}

/* With --virtual, it is no failure that only one of the two kinds of thread matched. */
static bool report(struct cli *cli, const struct omis_reply *reply)
{
	const struct omis_row *row;

	if (!cli->flags[FLAG_VIRTUAL] || !job_next(reply, "thread_get_backtrace", &(size_t){0}))
		return job_report(cli, reply, "thread_get_backtrace");
	for (size_t i = 0; (row = omis_reply_row(reply, i)) && omis_row_action(row) == 1; i++)
		if (omis_row_object(row) || !omis_row_error(row) || !strstr(omis_row_error(row), "threads("))
			job_report_row(cli, row);
	rows_note_left_out(cli, omis_reply_left_out(reply));
	return !cli->flags[FLAG_JSON];
}

void job_threads(struct cli *cli)
{
	const char *format = cli->flags[FLAG_FORMAT] ? cli->flags[FLAG_FORMAT] : "folded";
	bool jstack = strcmp(format, "jstack") == 0;
	int64_t depth = cli_number(cli, FLAG_DEPTH, LIMIT_STACK_DEPTH);
	struct arena *arena = &cli->arena;

	if (!jstack && strcmp(format, "folded") != 0)
		cli_exit(EXIT_USAGE, "--format takes folded or jstack, not \"%s\"", format);
	job_require(cli, FLAG_HOT, !cli->flags[FLAG_FORMAT], "--hot does not go with --format");
	job_require(cli, FLAG_COUNT, cli->flags[FLAG_HOT], "--count goes with --hot");
	job_require(cli, FLAG_INTERVAL, cli->flags[FLAG_HOT], "--interval goes with --hot");
	const char *jvms = job_targets_to_attach(cli);
	const char *threads = cli->flags[FLAG_NAME] ? arena_printf(arena, "threads(%s, %s)",
	                                                           job_quote(cli, cli->flags[FLAG_NAME]), jvms)
	                                            : jvms;

	if (cli->flags[FLAG_HOT]) {
		threads_show_hot(cli, threads, depth);
		return;
	}
	if (cli->flags[FLAG_VIRTUAL]) {
		const char *glob = job_quote(cli, cli->flags[FLAG_NAME] ? cli->flags[FLAG_NAME] : "*");

		threads = arena_printf(arena, "[threads(%s, %s), virtual_threads(%s, %s)]", glob, jvms, glob, jvms);
	}
	const char *stacks = arena_printf(arena, "thread_get_backtrace(%s, %" PRId64 "%s)", threads,
	                                  depth ? depth : STACK_DEPTH_DEFAULT, jstack ? ", true" : "");
	const char *details = !jstack ? ""
	                              : arena_printf(arena,
	                                             " thread_get_info(%s, 11) jvm_find_deadlocks(%s) "
	                                             "jvm_get_info(%s, [\"pid\", \"vm_name\", \"vm_version\"])",
	                                             threads, jvms, jvms);
	struct omis_reply *reply = job_send(cli, arena_printf(arena, ":%s%s", stacks, details));

	if (report(cli, reply))
		(jstack ? jstack_print : print_folded)(cli, reply);
	omis_reply_free(reply);
}
