#include "nlm/roster.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lang/router/trap.h"
#include "nlm/agent.h"
#include "nlm/attach/doors.h"
#include "nlm/discovery/crash.h"
#include "nlm/discovery/ending.h"
#include "nlm/discovery/root.h"
#include "nlm/services/create.h"
#include "nlm/store.h"
#include "nlm/uplink.h"
#include "protocol/base/clock.h"
#include "protocol/daemon/log.h"
#include "protocol/daemon/timer.h"

#define SCAN_INTERVAL (250 * MILLISECOND)
#define GRANT_PATIENCE (1 * SECOND)
#define MAP_SETTLES (5 * SECOND)
#define JVM_ENDED "the JVM has ended; `omis ps` lists those that run"

static void add_ending(struct jvm *jvm, struct arena *arena, struct value *fields)
{
	const char *crash_file = crash_collect(jvm, arena);
	int code = ending_exit_code(jvm);

	value_add_field(arena, fields, "lifetime", value_number(VALUE_DURATION, process_age(&jvm->process)));
	value_add_field(arena, fields, "exit_code", code < 0 ? VALUE_OF_NULL : value_int(code));
	value_add_field(arena, fields, "crash_file",
	                crash_file ? value_string_repaired(arena, crash_file, strlen(crash_file)) : VALUE_OF_NULL);
}

static void fire(struct jvm *jvm, bool has_ended)
{
	struct arena arena = ARENA(KIB * 64);
	struct value fields = value_record(NULL, 0);

	value_add_field(&arena, &fields, "jvm", value_token(token_format(&arena, &jvm->child.token)));
	value_add_field(&arena, &fields, "name", value_string(jvm->identity.name));
	value_add_field(&arena, &fields, "pid", value_int(jvm->process.pid));
	if (has_ended)
		add_ending(jvm, &arena, &fields);
	traps_fire(&jvm->nlm->router, has_ended ? "jvm_has_terminated" : "jvm_has_started", &jvm->child, fields);
	arena_free(&arena);
}

bool roster_matches(const struct jvm *jvm, const struct value *selectors)
{
	for (size_t i = 0; i < selectors->length; i++)
		if (identity_matches(&jvm->identity, selectors->items[i].text))
			return true;
	return false;
}

static void attach_by_policy(struct jvm *jvm)
{
	const struct value *settings = jvm->nlm->daemon.live.values;

	if (jvm->agent == AGENT_ABSENT && !jvm->is_child && roster_matches(jvm, &settings[SETTING_ATTACH]) &&
	    !roster_matches(jvm, &settings[SETTING_NEVER_ATTACH]))
		agent_load_unasked(jvm);
}

void roster_apply_policy(struct nlm *nlm)
{
	for (struct child *child = nlm->router.children; child; child = child->next)
		attach_by_policy((struct jvm *)child);
}

static void list(struct jvm *jvm, uint64_t number)
{
	struct nlm *nlm = jvm->nlm;

	jvm->child.token = token_of_jvm(number);
	nlm->unnumbered--;
	router_add_child(&nlm->router, &jvm->child);
	uplink_report(nlm, number, true);
	agent_welcome(jvm);
	attach_by_policy(jvm);
	if (jvm->is_new)
		fire(jvm, false);
	jvm->is_new = false;
}

static void unlist(struct jvm *jvm, const char *reason)
{
	agent_disconnect(jvm, STATUS_UNKNOWN_OBJECT, reason);
	if (!jvm->child.token.jvm)
		return;
	uplink_report(jvm->nlm, jvm->child.token.jvm, false);
	router_remove_child(&jvm->nlm->router, &jvm->child, STATUS_UNKNOWN_OBJECT, reason);
	jvm->child.token = (struct token){0};
	jvm->nlm->unnumbered++;
}

static void destroy(struct jvm *jvm)
{
	if (jvm->exit)
		event_free(jvm->exit);
	if (jvm->pidfd >= 0)
		close(jvm->pidfd);
	doors_withdraw(jvm);
	crash_release(jvm);
	timer_free(jvm->patience);
	arena_free(&jvm->arena);
	free(jvm);
}

static void drop(struct nlm *nlm, struct jvm *jvm, const char *reason)
{
	unlist(jvm, reason);
	nlm->unnumbered--;
	scan_forget(&nlm->scan, jvm->process.pid);
	HASH_DEL(nlm->jvms, jvm); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
	destroy(jvm);
}

static void on_exit_seen(evutil_socket_t fd, short what, void *data)
{
	struct jvm *jvm = data;
	struct nlm *nlm = jvm->nlm;

	(void)fd;
	(void)what;
	/* Its last events come before the news of its end. */
	if (jvm->link)
		link_drain(jvm->link);
	if (jvm->child.token.jvm)
		fire(jvm, true);
	if (jvm->is_child)
		waitpid(jvm->process.pid, NULL, WNOHANG);
	drop(nlm, jvm, JVM_ENDED);
	roster_grant(nlm, 0, 0);
}

static struct jvm *find_pid(const struct nlm *nlm, pid_t pid)
{
	struct jvm *jvm;

	HASH_FIND(hh, nlm->jvms, &pid, sizeof(pid), jvm);
	return jvm;
}

static bool enrol(struct nlm *nlm, struct jvm *jvm)
{
	jvm->pidfd = (int)syscall(SYS_pidfd_open, jvm->process.pid, 0);
	jvm->exit = event_new(nlm->daemon.loop, jvm->pidfd, jvm->pidfd < 0 ? 0 : EV_READ, on_exit_seen, jvm);
	/* Read again, so that the pidfd and all that was read are known to be of one process. */
	if (!jvm->exit || !agent_prepare(jvm) || !process_refresh(&jvm->process) ||
	    (jvm->pidfd >= 0 && event_add(jvm->exit, NULL) != 0))
		return false;
	HASH_ADD(hh, nlm->jvms, process.pid, sizeof(pid_t), jvm);
	if (!HASH_ADDED(jvm))
		return false;
	const State__Jvm *known = store_recall(nlm, &jvm->process);

	nlm->unnumbered++;
	crash_prepare(jvm);
	if (jvm->map.agent_library)
		doors_await(jvm);
	if (known && known->attached)
		agent_expect(jvm);
	if (known)
		list(jvm, known->number);
	return true;
}

/* One whose map is closed to the NLM is listed too, so that whoever names it is told why it cannot be attached. */
static bool is_jvm(struct jvm *jvm)
{
	process_read_map(jvm->process.pid, &jvm->arena, &jvm->map);
	return jvm->map.is_closed ? process_has_thread(jvm->process.pid, "VM Thread") : jvm->map.jvm_library != NULL;
}

static enum scan_verdict examine(void *data, pid_t pid)
{
	struct nlm *nlm = data;
	const struct value *only = &nlm->daemon.first.values[SETTING_ONLY];

	if (find_pid(nlm, pid))
		return SCAN_JVM;
	struct jvm *jvm = malloc(sizeof(*jvm));
	enum scan_verdict verdict = SCAN_NO_JVM;

	if (!jvm)
		return verdict;
	*jvm = (struct jvm){.nlm = nlm,
	                    .arena = ARENA(4 * LIMIT_PROC_FILE_BYTES),
	                    .found_at = clock_steady(),
	                    .is_new = !nlm->remembered,
	                    .pidfd = -1,
	                    .is_child = creations_include(nlm, pid),
	                    .exit_code = -1};
	/* It may have given up root, and become a JVM, between the first two. */
	if (process_read(pid, &jvm->process) && is_jvm(jvm) && process_refresh(&jvm->process)) {
		verdict = SCAN_JVM;
		jvm->directory = process_directory(pid, &jvm->arena);
		identity_read(&jvm->process, &nlm->daemon.live.labels, &jvm->arena, &jvm->identity);
		if (jvm->arena.failed || HASH_COUNT(nlm->jvms) == LIMIT_NODE_JVMS)
			log_line("process %d is not listed: its options are too long, or the node has too many JVMs",
			         pid);
		else if ((!only->length || jvm->is_child || roster_matches(jvm, only)) && enrol(nlm, jvm))
			return verdict;
	}
	destroy(jvm);
	return verdict;
}

/* The NDU numbers JVMs one by one, which keeps tokens short. Only if it is silent does the node use its own range. */
static void ask_for_numbers(struct nlm *nlm)
{
	if (nlm->ndu_address) {
		uplink_claim(nlm);
		timer_start(nlm->number_timer, GRANT_PATIENCE);
	} else {
		timer_soon(nlm->number_timer);
	}
}

static void on_number_timer(void *data)
{
	struct nlm *nlm = data;
	size_t count = nlm->unnumbered;
	uint64_t first = count && nlm->router.node ? store_take(nlm, count) : 0;

	if (first)
		roster_grant(nlm, first, count);
	else if (count)
		timer_start(nlm->number_timer, GRANT_PATIENCE);
}

void roster_grant(struct nlm *nlm, uint64_t first, size_t count)
{
	for (struct jvm *jvm = nlm->jvms; jvm && count; jvm = jvm->hh.next) {
		if (!jvm->child.token.jvm) {
			list(jvm, first++);
			count--;
		}
	}
	store_save(nlm);
	if (nlm->unnumbered) {
		ask_for_numbers(nlm);
		return;
	}
	timer_stop(nlm->number_timer);
	uplink_join(nlm);
	router_resume(&nlm->router);
}

bool roster_refresh(struct nlm *nlm)
{
	size_t waiting = nlm->unnumbered;

	scan_run(&nlm->scan, examine, nlm);
	if (nlm->unnumbered && !waiting)
		ask_for_numbers(nlm);
	return !nlm->unnumbered;
}

struct jvm *roster_find_pid(struct nlm *nlm, pid_t pid)
{
	size_t waiting = nlm->unnumbered;

	examine(nlm, pid);
	if (nlm->unnumbered && !waiting)
		ask_for_numbers(nlm);
	return find_pid(nlm, pid);
}

struct jvm *roster_find_number(const struct nlm *nlm, uint64_t number)
{
	struct child *child;

	DL_SEARCH_SCALAR(nlm->router.children, child, token.jvm, number);
	return (struct jvm *)child;
}

void roster_forget_numbers(struct nlm *nlm)
{
	for (struct jvm *jvm = nlm->jvms; jvm; jvm = jvm->hh.next) {
		bool attached = jvm->agent != AGENT_ABSENT;

		unlist(jvm, "the node has joined another cluster; `omis ps` gives the new tokens");
		if (attached)
			agent_expect(jvm);
	}
}

static void on_scan_timer(void *data)
{
	struct nlm *nlm = data;

	for (struct jvm *jvm = nlm->jvms; jvm; jvm = jvm->hh.next)
		if (jvm->pidfd < 0 && !process_refresh(&jvm->process))
			event_active(jvm->exit, EV_READ, 0);
	roster_refresh(nlm);
	for (struct jvm *jvm = nlm->jvms; jvm; jvm = jvm->hh.next)
		doors_review(jvm);
	timer_start(nlm->scan_timer, SCAN_INTERVAL);
}

bool roster_open(struct nlm *nlm)
{
	nlm->scan_timer = timer_new(nlm->daemon.loop, on_scan_timer, nlm);
	nlm->number_timer = timer_new(nlm->daemon.loop, on_number_timer, nlm);
	if (!nlm->scan_timer || !nlm->number_timer || !doors_open(nlm))
		return false;
	on_scan_timer(nlm);
	nlm->remembered = NULL;
	arena_free(&nlm->memory);
	return true;
}

void roster_close(struct nlm *nlm)
{
	while (nlm->jvms)
		drop(nlm, nlm->jvms, "the NLM is stopping");
	doors_close(nlm);
	scan_free(&nlm->scan);
	timer_free(nlm->scan_timer);
	timer_free(nlm->number_timer);
	arena_free(&nlm->memory);
}

bool roster_signal(struct jvm *jvm, int number)
{
	if (!process_refresh(&jvm->process)) {
		errno = ESRCH;
		return false;
	}
	return (jvm->pidfd >= 0 ? syscall(SYS_pidfd_send_signal, jvm->pidfd, number, NULL, 0)
	                        : kill(jvm->process.pid, number)) == 0;
}

bool roster_read_perfdata(struct jvm *jvm, struct buffer *out)
{
	struct arena arena = ARENA(LIMIT_PROC_FILE_BYTES);
	struct process_map map;

	/* A program that embeds a JVM can be found before the JVM has made its file. */
	if (!jvm->map.perf_file && jvm->found_at && process_read_map(jvm->process.pid, &arena, &map) && map.perf_file) {
		jvm->map.perf_file = arena_string(&jvm->arena, map.perf_file);
		jvm->map.perf_inode = map.perf_inode;
	}
	if (clock_steady() - jvm->found_at > MAP_SETTLES)
		jvm->found_at = 0;
	arena_free(&arena);
	return jvm->map.perf_file && root_read_file(&jvm->process, jvm->map.perf_file, jvm->map.perf_inode, out);
}
