/* The layout of jstack. A lock's identity hash stands where jstack has its address. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/stack.h"
#include "tools/cli/output/table.h"

/* A thread's state, and the start of its innermost method's name, tell how it waits. */
static const struct manner {
	const char *state;
	const char *method;
	const char *activity;
	const char *detail;
	const char *lock_verb;
} manners[] = {
	{"BLOCKED", "wait", "in Object.wait()", " (on object monitor)", "waiting to re-lock in wait()"},
	{"BLOCKED", "", "waiting for monitor entry", " (on object monitor)", "waiting to lock"},
	{"RUNNABLE", "", "runnable", "", NULL},
	{"", "wait", "in Object.wait()", " (on object monitor)", "waiting on"},
	{"", "park", "waiting on condition", " (parking)", "parking to wait for "},
	{"", "sleep", "waiting on condition", " (sleeping)", NULL},
	{"", "", "waiting on condition", "", NULL},
};

static const struct manner *manner_of(const char *state, const struct omis_value *frames)
{
	const char *method = omis_value_text(omis_value_get(omis_value_item(frames, 0), "method"));
	const struct manner *manner = manners;

	while (!text_starts_with(state, manner->state) || !text_starts_with(method ? method : "", manner->method))
		manner++;
	return manner;
}

/* "<0x...> (a CLASS)" of "CLASS@HASH", whose "@" is given. */
static void add_identity(struct buffer *out, const char *name, const char *sign)
{
	buffer_printf(out, "<0x%016lx> (a ", strtoul(sign + 1, NULL, 16));
	text_add_safe(out, name, (size_t)(sign - name));
	buffer_add_string(out, ")\n");
}

static void add_lock(struct buffer *out, const char *verb, const struct omis_value *lock)
{
	const char *name = omis_value_text(lock);
	const char *sign = name ? strrchr(name, '@') : NULL;

	if (!verb || !sign)
		return;
	buffer_printf(out, "\t- %s ", verb);
	add_identity(out, name, sign);
}

/* Those of one frame, or with `frame` -1 all that are at none of the `count` shown. */
static void add_held(struct buffer *out, const struct omis_value *locks, int64_t frame, size_t count)
{
	for (size_t i = 0; i < omis_value_length(locks); i++) {
		const struct omis_value *own = omis_value_get(omis_value_item(locks, i), "frame");
		bool shown = omis_value_type(own) == OMIS_INT && (size_t)omis_value_int(own) < count;

		if ((shown ? omis_value_int(own) : -1) == frame)
			add_lock(out, "locked", omis_value_get(omis_value_item(locks, i), "lock"));
	}
}

struct owned {
	const char *owner;
	const struct omis_value *lock;
};

/* A java.util.concurrent lock is known only through a thread that waits for it. */
static void add_synchronizers(struct buffer *out, const struct owned *owned, size_t count, const char *thread)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (strcmp(owned[i].owner, thread) != 0)
			continue;
		const char *name = omis_value_text(owned[i].lock);

		buffer_printf(out, "%s\t- ", any ? "" : "\n   Locked ownable synchronizers:\n");
		add_identity(out, name, strrchr(name, '@'));
		any = true;
	}
}

static size_t find_synchronizers(struct arena *arena, const struct omis_reply *reply, struct owned **owned)
{
	const struct omis_row *row;
	size_t count = 0;

	for (size_t at = 0; (row = job_next(reply, "thread_get_backtrace", &at));) {
		struct owned found = {omis_value_text(omis_row_get(row, "lock_owner")), omis_row_get(row, "lock")};
		const char *name = omis_value_text(found.lock);
		size_t i = 0;

		if (!found.owner || !name || !strchr(name, '@') ||
		    strcmp(manner_of(column_text(arena, row, "state"), omis_row_get(row, "frames"))->method, "park") !=
		            0)
			continue;
		while (i < count && (strcmp((*owned)[i].owner, found.owner) != 0 ||
		                     strcmp(omis_value_text((*owned)[i].lock), name) != 0))
			i++;
		if (i < count)
			continue;
		if (!(*owned = arena_grow(arena, *owned, count, sizeof(found))))
			return 0;
		(*owned)[count++] = found;
	}
	return count;
}

static void add_thread(struct buffer *out, struct arena *arena, const struct omis_row *row, const struct omis_row *info)
{
	const struct omis_value *frames = omis_row_get(row, "frames");
	const struct omis_value *locks = omis_row_get(row, "locks");
	const char *state = column_text(arena, row, "state");
	const struct manner *manner = manner_of(state, frames);
	uint64_t id = strtoull(omis_row_object(row) + strlen("t_"), NULL, 10);
	size_t count = omis_value_length(frames);

	buffer_printf(out, "\n\"%s\" #%" PRIu64 "%s", column_text(arena, row, "name"), id,
	              omis_value_bool(omis_row_get(info, "daemon")) ? " daemon" : "");
	if (info)
		buffer_printf(out, " prio=%s cpu=%.2fms", column_text(arena, info, "priority"),
		              omis_value_real(omis_row_get(info, "cpu_time")) / (double)MILLISECOND);
	buffer_printf(out, " tid=0x%016" PRIx64 " nid=0x%" PRIx64 " %s\n   java.lang.Thread.State: %s%s\n", id,
	              (uint64_t)omis_value_int(omis_row_get(info, "native_id")),
	              omis_value_bool(omis_row_get(row, "suspended")) ? "suspended" : manner->activity, state,
	              manner->detail);
	for (size_t i = 0; i < count; i++) {
		buffer_add_string(out, "\tat ");
		stack_add_frame(out, omis_value_item(frames, i), false);
		buffer_add_char(out, '\n');
		if (i == 0)
			add_lock(out, manner->lock_verb, omis_row_get(row, "lock"));
		add_held(out, locks, (int64_t)i, count);
	}
	if (omis_value_bool(omis_row_get(row, "truncated")))
		buffer_add_string(out, "\t...\n");
	add_held(out, locks, -1, count);
}

static void print_heading(struct arena *arena, const struct omis_row *jvm, const struct omis_row *first_thread,
                          bool first)
{
	time_t now = time(NULL);
	char date[32] = "";
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%F %T", &local);
	printf("%s%s:\n%s\nFull thread dump %s (%s):\n", first ? "" : "\n", column_text(arena, jvm, "pid"), date,
	       omis_value_text(omis_row_get(jvm, "vm_name")) ? column_text(arena, jvm, "vm_name") : "Java HotSpot VM",
	       column_text(arena, jvm, "vm_version"));
	if (omis_value_text(omis_row_get(first_thread, "note")))
		cli_note("%s is shown without locks: %s", job_jvm_of(omis_row_object(first_thread)),
		         column_text(arena, first_thread, "note"));
}

static void print_deadlocks(struct arena *arena, const struct omis_reply *reply, const char *jvm)
{
	const struct omis_row *first;
	size_t count = 0;

	for (size_t at = 0; (first = job_next(reply, "jvm_find_deadlocks", &at));) {
		if (strcmp(column_text(arena, first, "cycle"), omis_row_object(first)) != 0 ||
		    strcmp(job_jvm_of(omis_row_object(first)), jvm) != 0)
			continue;
		fputs("\nFound one Java-level deadlock:\n=============================\n", stdout);
		const struct omis_row *row = first;

		for (size_t left = omis_reply_count(reply); row && left; left--) {
			const struct omis_row *next =
				job_find(reply, "jvm_find_deadlocks", omis_value_text(omis_row_get(row, "waits_for")));

			const char *via = column_text(arena, row, "via");

			printf("\"%s\":\n  waiting %s %s,\n  which is held by \"%s\"\n",
			       column_text(arena, row, "name"),
			       strcmp(via, "monitor") == 0 ? "to lock monitor"
			       : strcmp(via, "call") == 0  ? "for an answer on the connection"
			                                   : "for ownable synchronizer",
			       column_text(arena, row, "lock"), column_text(arena, next, "name"));
			row = next == first ? NULL : next;
		}
		count++;
	}
	if (count)
		printf("\nFound %zu deadlock%s.\n", count, plural(count));
}

void jstack_print(struct cli *cli, const struct omis_reply *reply)
{
	struct owned *owned = NULL;
	size_t owned_count = find_synchronizers(&cli->arena, reply, &owned);
	const struct omis_row *row;
	struct buffer text = {0};
	const char *jvm = "";

	for (size_t at = 0; (row = job_next(reply, "thread_get_backtrace", &at));) {
		const char *thread = omis_row_object(row);

		if (strcmp(jvm, job_jvm_of(thread)) != 0) {
			print_deadlocks(&cli->arena, reply, jvm);
			print_heading(&cli->arena, job_find(reply, "jvm_get_info", job_jvm_of(thread)), row, !*jvm);
		}
		jvm = job_jvm_of(thread);
		buffer_clear(&text);
		add_thread(&text, &cli->arena, row, job_find(reply, "thread_get_info", thread));
		add_synchronizers(&text, owned, owned_count, thread);
		fputs(buffer_string(&text), stdout);
	}
	print_deadlocks(&cli->arena, reply, jvm);
	buffer_free(&text);
}
