/* Making keys and certificates. */
#ifndef TOOLS_CERT_ISSUE_H
#define TOOLS_CERT_ISSUE_H

#include "protocol/base/problem.h"

struct order {
	const char *file;    /* must not exist */
	const char *ca_file; /* NULL makes a CA */
	const char *name;
	const char *unit; /* what the holder is, or its role */
	bool dials;
	char **hosts; /* where it listens */
	int host_count;
	int days;
};

/* Writes the certificate, its key and the CA's certificate, for the owner alone. */
bool issue(const struct order *order, struct problem *problem);

#endif
