/* A rule's trace files: numbered from 1, and bounded in size by removing the oldest. */
#ifndef NDU_RULES_JOURNAL_H
#define NDU_RULES_JOURNAL_H

#include "lang/call/answer.h"
#include "protocol/base/file.h"
#include "protocol/trace/trace.h"

struct journal {
	const char *directory; /* borrowed */
	uint64_t most;
	uint32_t first, last; /* the writer has the last */
	uint64_t older_bytes;
	struct trace_writer writer;
	uint64_t waiting; /* events in the writer's buffer */
	uint64_t lost;    /* that could not be written, and that no record tells of yet */
	bool has_gap;
	uint64_t gaps;           /* notices that something was not watched */
	uint64_t written_gaps;   /* those of them that are in a file */
	struct open_event *open; /* whose further messages have yet to come */
	size_t open_bytes;
	struct problem problem; /* of the last write, or empty */
};

/* Gives the highest serial of an event in the file that it goes on with. */
uint64_t journal_open(struct journal *journal, const char *directory, uint64_t most);
/* Both give how many events they have lost. */
uint64_t journal_add(struct journal *journal, const Wire__Event *event);
/* An event is written once it is whole, so that it is in one file. With `is_between_events`, none is waited for. */
uint64_t journal_flush(struct journal *journal, bool is_between_events);
/* A `dropped` row about the rule as a whole. A negative count is unknown. */
void journal_add_gap(struct journal *journal, int64_t count, const char *error);
/* Rows about the rule as a whole. */
answer_sink journal_add_notice;
void journal_path(const struct journal *journal, uint32_t part, char path[PATH_MAX]);
void journal_close(struct journal *journal);

#endif
