/* The test as a tool, on libomis. Connections and replies last until the end of the test. */
#ifndef TESTS_HARNESS_TOOL_H
#define TESTS_HARNESS_TOOL_H

#include <omis.h>

#include "protocol/base/buffer.h"
#include "tests/harness/world.h"

/* The replies to a script that was sent with omis_send, as text. */
struct watch {
	struct watch *next;
	struct omis *tool;
	uint64_t id;
	struct buffer answers, events; /* a line for each row */
	size_t event_count;
	int64_t dropped;
	bool answered, ended;
	enum omis_code code;
};

struct omis *tool_new(void);
/* NULL is this world's NDU. */
struct omis *tool_connect(const char *address, const char *credentials);
/* Disconnects it now. */
void tool_close(struct omis *tool);
void tools_close(void);

/* Fails the test if the request is rejected. */
const struct omis_reply *ask(struct omis *tool, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
/* The same, and unless there are rows and all are ok. */
const struct omis_reply *ask_ok(struct omis *tool, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
/* A line for each row: "SERVICE OBJECT STATUS {column=value, ...} ERROR". */
const char *rows_text(const struct omis_reply *reply);

const struct omis_row *row_at(const struct omis_reply *reply, size_t index);
/* For people, as omis_value_format gives it. */
const char *cell(const struct omis_reply *reply, size_t index, const char *column);
int64_t cell_number(const struct omis_reply *reply, size_t index, const char *column);

#define assert_row(reply, index, status, part) check_row(reply, index, OMIS_STATUS_##status, part, __FILE__, __LINE__)
/* `part` must be in the row's line. */
void check_row(const struct omis_reply *reply, size_t index, enum omis_status status, const char *part,
               const char *file, int line);

/* The index of the first row whose line has this part. */
size_t row_with(const struct omis_reply *reply, const char *part);

/* Starts an NDU, the node "a" and one attached JVM, which is j_1. */
struct puppet *start_attached(struct omis **tool, const char *const *options);
const char *token_of(struct omis *tool, const struct puppet *puppet);
/* Attaches it, and gives its token. */
const char *attach(struct omis *tool, const struct puppet *puppet);

struct watch *watch_send(struct omis *tool, const char *script);
/* Returns once every request of the script is answered. */
struct watch *watch_start(struct omis *tool, const char *script);
/* Waits until the events' text has this part, and gives all of it. */
const char *watch_await(struct watch *watch, const char *part);
/* All the replies in a trace file. */
struct watch *watch_replay(const char *path);

#endif
