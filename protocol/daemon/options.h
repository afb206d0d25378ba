/* A daemon's flags, declared once: parsing and --help both come from the table. */
#ifndef PROTOCOL_DAEMON_OPTIONS_H
#define PROTOCOL_DAEMON_OPTIONS_H

#include <stddef.h>

enum {
	OPTION_REPEATS = 64
};

enum option_type {
	OPTION_TEXT,     /* const char * */
	OPTION_LIST,     /* struct option_list; the flag may repeat */
	OPTION_DURATION, /* int64_t */
};

struct option_list {
	const char *items[OPTION_REPEATS];
	size_t count;
};

struct option_spec {
	const char *name; /* NULL ends a table */
	const char *argument;
	enum option_type type;
	void *value;
	const char *help;
};

/* Reads the daemon's own table and the common one. Exits for --help, --version and bad usage. */
void options_parse(int argc, char **argv, const char *summary, const struct option_spec *own,
                   const struct option_spec *common);

#endif
