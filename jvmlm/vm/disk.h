/* Where the JVM may write large files. */
#ifndef JVMLM_VM_DISK_H
#define JVMLM_VM_DISK_H

#include <limits.h>
#include <stdint.h>

#include "protocol/base/problem.h"

/* /tmp or /var/tmp. NULL if both are in memory, where a file counts against the JVM's limit. */
const char *disk_directory(void);
/* Gives the directory's full path, if it has room for so many bytes. */
bool disk_check(const char *directory, int64_t needed, char resolved[PATH_MAX], struct problem *problem);

#endif
