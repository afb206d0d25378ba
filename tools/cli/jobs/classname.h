/* A class as a user names it: Order, HashMap.Node, byte[], com.shop.Order or a glob. */
#ifndef TOOLS_CLI_JOBS_CLASSNAME_H
#define TOOLS_CLI_JOBS_CLASSNAME_H

#include "tools/cli/jobs/job.h"

/*
 * Gives a glob for classes(). A name that is not whole stands for the one loaded class that ends so, and if the JVMs
 * have several, it lists them and exits. It pauses no JVM.
 */
const char *classname_resolve(const struct turns *turns, const char *name);

#endif
