/* The everyday jobs, and what they share: naming JVMs, --explain, --json and reporting failures. */
#ifndef TOOLS_CLI_JOBS_JOB_H
#define TOOLS_CLI_JOBS_JOB_H

#include "tools/cli/cli.h"

/* The JVMs of the command line, as a list in the request language. */
const char *job_targets(struct cli *cli);
/* The same, once the user has agreed to a glob that would attach several. */
const char *job_targets_to_attach(struct cli *cli);
/* Only those that attach what they name, or NULL if there are none. */
const char *job_attaching_targets(struct cli *cli);
const char *job_quote(struct cli *cli, const char *text);

/* Sends a request and waits. With --explain it prints it, and gives NULL. Exits on failure. */
struct omis_reply *job_send(struct cli *cli, const char *request);

/*
 * Reports the service's failures, and with --json prints all its rows. False if that is all there is to
 * show. Other actions of the request only give names.
 */
bool job_report(struct cli *cli, const struct omis_reply *reply, const char *service);
void job_report_row(struct cli *cli, const struct omis_row *row);

/* The next ok row of a service. *index starts at 0. */
const struct omis_row *job_next(const struct omis_reply *reply, const char *service, size_t *index);
/* The first ok row of a service for this token, or NULL. */
const struct omis_row *job_find(const struct omis_reply *reply, const char *service, const char *token);
/* "j_2" of "t_7_j_2". */
const char *job_jvm_of(const char *token);

void job_ps(struct cli *cli);
void job_attach(struct cli *cli);
void job_detach(struct cli *cli);
void job_gc(struct cli *cli);
void job_threads(struct cli *cli);
void job_deadlocks(struct cli *cli);

/* jstack.c: prints a reply of thread_get_backtrace, thread_get_info, jvm_find_deadlocks and jvm_get_info. */
void jstack_print(struct cli *cli, const struct omis_reply *reply);

#endif
