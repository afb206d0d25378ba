/* Hosts, and the certificates that TCP needs. */
#ifndef TESTS_HARNESS_NETWORK_H
#define TESTS_HARNESS_NETWORK_H

#include "tests/harness/tool.h"

#define LOOPBACK_NDU "127.0.0.1:7100"

/* First thing in main: moves the program into a network namespace of its own, so that nothing leaves it. */
void network_isolate(void);
/* Skips the test if that was not possible. */
void need_network(void);
/* A host of its own at 192.0.2.(4n+2), joined to this one by the link to-host<n>. Gives the words that run a program
 * there. */
const char *const *add_host(int number);

/* Runs `omis cert` in a scratch directory, and gives the new file. */
const char *certify(const char *directory, const char *const *words);
/* The tool is named as its role. */
const char *tool_credentials(const char *directory, const char *role);
void check_refused(const char *address, const char *credentials, const char *reason);

#endif
