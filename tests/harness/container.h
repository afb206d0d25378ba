/* Containers and other users for the JVMs under test, made of namespaces alone. They need root. */
#ifndef TESTS_HARNESS_CONTAINER_H
#define TESTS_HARNESS_CONTAINER_H

#include "tests/harness/world.h"

/*
 * Once, around all tests. Moves the program into a mount namespace of its own, where every user can read the JDK
 * and the build, and makes jdk_tool use that JDK.
 */
void stage_open(void);
void stage_close(void);
/* Skips the test if there is no stage. Opens the test's directory to other users. */
void stage_need(void);
/* "jdk", "classes" or "build", and a path in it. */
const char *staged(const char *name);

/*
 * The words that run a program as process 1 of new PID, mount and network namespaces. Its root has the system's
 * programs, the staged JDK and classes, and an empty /tmp, /var/tmp and /dev/shm, but no part of omis. `setup` is a
 * shell command that runs just before the root changes, in that directory.
 */
const char *const *container(const char *setup);
const char *const *as_user(uid_t uid, gid_t gid);

/* Starts a Puppet on the node "a" from the staged classes, and waits for it. Its pid is the JVM's, on the host. */
struct puppet *guest_start(const char *const *prefix, const char *name, const char *const *options);
/* Where the host finds a path of the guest's. */
const char *guest_path(const struct puppet *guest, const char *path);

#endif
