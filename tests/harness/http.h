/* Both ends of HTTP on loopback, on plain sockets, so that a test decides every byte and its time. */
#ifndef TESTS_HARNESS_HTTP_H
#define TESTS_HARNESS_HTTP_H

#include "tests/harness/process.h"

/* The caller closes these. */
int http_dial(int port);
/* At a free port. */
int http_listen(int *port);
int http_accept(int listener);

void http_write(int fd, const char *text);
/* One message, by its Content-Length; or what has come when the peer closes. */
const char *http_read(int fd);
const char *http_body(const char *message);
/* The whole answer. `headers` is "", or lines that end in \r\n. */
const char *http_get(int port, const char *path, const char *headers);

/* Waits for the text in a process's output or errors, and gives the number that follows it. */
int http_await_port(struct process *process, const char *before);

#endif
