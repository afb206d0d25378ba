/* Which replies of a trace the flags of `omis replay` let through. */
#ifndef TOOLS_CLI_FILES_FILTER_H
#define TOOLS_CLI_FILES_FILTER_H

#include "tools/cli/cli.h"

struct filter {
	uint64_t jvm;      /* 0 is any */
	const char *event; /* a glob, or NULL */
	int64_t since, until;
};

/* Exits for bad usage. */
struct filter filter_from_flags(const struct cli *cli);
/* A break, whose length is unknown, that only the times leave out. */
bool filter_hides_gap(const struct filter *filter, const struct omis_reply *reply);
bool filter_takes(const struct filter *filter, const struct omis_reply *reply);

#endif
