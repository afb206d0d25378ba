#include "tests/soak/subject.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "protocol/net/address.h"

enum {
	QUARTERS = 4
};

/* What each may gain. A JVM's figures include HotSpot's own tables, which settle slowly. */
static const struct {
	const char *name;
	int64_t daemon_gain, jvm_gain;
} levels[LEVELS] = {
	[LEVEL_ALLOCATED] = {"bytes from malloc", 4 * KIB, 32 * KIB},
	[LEVEL_RESIDENT] = {"resident bytes", 256 * KIB, 1 * MIB},
	[LEVEL_JAVA_HEAP] = {"bytes of Java heap", 0, 4 * KIB},
	[LEVEL_DESCRIPTORS] = {"descriptors"},
	[LEVEL_THREADS] = {"threads", 0, LIMIT_ERRANDS},
};

static const char *gauge_of(const struct subject *subject)
{
	return scratch(format("%s.gauge", subject->name));
}

const char *const *subject_environment(const struct subject *subject)
{
	/* What a thread's cache holds would count as given out, and each further arena as resident. */
	return join_words(WORDS(format("LD_PRELOAD=%s", built("tests/soak/libgauge.so")),
	                        format("OMIS_GAUGE=%s", gauge_of(subject)),
	                        "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"),
	                  NULL);
}

static int64_t allocated_bytes(const struct subject *subject)
{
	struct pollfd gauge = {address_connect_unix(gauge_of(subject)), POLLIN};
	size_t used;

	if (gauge.fd < 0 || poll(&gauge, 1, PATIENCE / MILLISECOND) != 1)
		FAIL("the gauge of %s does not answer: %s", subject->name, strerror(gauge.fd < 0 ? errno : ETIMEDOUT));
	REQUIRE(read(gauge.fd, &used, sizeof(used)) == sizeof(used));
	close(gauge.fd);
	return (int64_t)used;
}

static int64_t count_descriptors(pid_t pid)
{
	DIR *directory = opendir(format("/proc/%d/fd", pid));
	int64_t count = 0;

	REQUIRE(directory);
	for (const struct dirent *entry; (entry = readdir(directory));)
		count += *entry->d_name != '.';
	closedir(directory);
	return count;
}

void subject_read(struct subject *subject, struct omis *tool)
{
	int64_t reading[LEVELS] = {0};

	if (subject->jvm)
		reading[LEVEL_JAVA_HEAP] = cell_number(
			ask_ok(tool, ":jvm_run_gc([%s]); jvm_get_memory([%s], 1)", subject->jvm, subject->jvm), 1,
			"heap_used");
	reading[LEVEL_DESCRIPTORS] = count_descriptors(subject->pid);
	reading[LEVEL_THREADS] = process_figure(subject->pid, "status", "Threads");
	reading[LEVEL_RESIDENT] = process_figure(subject->pid, "smaps_rollup", "Anonymous") * (int64_t)KIB;
	reading[LEVEL_ALLOCATED] = allocated_bytes(subject);
	buffer_add(&subject->readings, reading, sizeof(reading));
}

/* Work in progress only ever adds, so the least reading is what is kept for good. */
static int64_t floor_of(const struct subject *subject, enum level level, size_t quarter)
{
	const int64_t(*readings)[LEVELS] = (const void *)subject->readings.data;
	size_t count = subject->readings.length / sizeof(*readings);
	int64_t least = INT64_MAX;

	REQUIRE(count >= QUARTERS && !subject->readings.failed);
	for (size_t i = quarter * count / QUARTERS; i < (quarter + 1) * count / QUARTERS; i++)
		if (readings[i][level] < least)
			least = readings[i][level];
	return least;
}

/* The first quarter is for warming up. */
bool subject_judge(struct subject *subject)
{
	bool is_flat = true;

	for (enum level level = 0; level < LEVELS; level++) {
		int64_t gain = floor_of(subject, level, QUARTERS - 1) - floor_of(subject, level, 1);
		int64_t most = subject->jvm ? levels[level].jvm_gain : levels[level].daemon_gain;

		most += level == LEVEL_ALLOCATED ? subject->due_gain : 0;
		if (level == LEVEL_JAVA_HEAP && !subject->jvm)
			continue;
		printf("%-10s %-19s", subject->name, levels[level].name);
		for (size_t quarter = 0; quarter < QUARTERS; quarter++)
			printf(" %9" PRId64, floor_of(subject, level, quarter));
		printf("  %+" PRId64 ", at most %" PRId64 ": %s\n", gain, most, gain <= most ? "flat" : "GROWS");
		is_flat &= gain <= most;
	}
	buffer_free(&subject->readings);
	return is_flat;
}
