#include "tools/cli/commands.h"

#include <string.h>

#include "tools/cli/jobs/job.h"
#include "tools/cli/private.h"

#define FLAGS_JOB (FLAGS_CONNECTION | FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_EXPLAIN) | FLAG_BIT(FLAG_YES))

const struct command commands[] = {
	{"ps", "[JVM]...", "list JVMs, attached or not, without touching them", "", FLAGS_JOB, job_ps},
	{"attach", "JVM... | --all", "load the agent", "  --all            every JVM that the cluster sees\n",
         FLAGS_JOB | FLAG_BIT(FLAG_ALL), job_attach},
	{"detach", "[JVM]...", "undo what tools hold, and end the agent's threads", "", FLAGS_JOB | FLAG_BIT(FLAG_ALL),
         job_detach},
	{"gc", "[--run] [JVM]...", "show collector figures, or force collections",
         "The figures need no agent, so with no JVM named they cover all.\n\n"
         "  --run            force a full collection, one JVM after another\n"
         "  --parallel       with --run: all at once\n",
         FLAGS_JOB | FLAG_BIT(FLAG_RUN) | FLAG_BIT(FLAG_PARALLEL), job_gc},
	{"threads", "[JVM]...", "show stacks, with identical ones folded across JVMs",
         "  --name GLOB      only threads of that name\n"
         "  --depth N        only the innermost N frames\n"
         "  --format jstack  every thread with its locks, for thread-dump analysers\n",
         FLAGS_JOB | FLAG_BIT(FLAG_NAME) | FLAG_BIT(FLAG_DEPTH) | FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_PARALLEL),
         job_threads},
	{"deadlocks", "[JVM]...", "find deadlocks within each JVM; exits 4 if there is one", "", FLAGS_JOB,
         job_deadlocks},
	{"cert", "ca|ndu|node|tool ...", "make the certificates that TCP needs"},
	{"down", "", "stop the private daemons", "Agents stay attached, and join the next daemons.\n", 0, private_down},
	{"help", "[TOPIC]", "a command, a service, `services` or `language`", "", FLAGS_CONNECTION, help_run},
	{0},
};

const struct command *commands_find(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (strcmp(command->name, name) == 0)
			return command;
	return NULL;
}
