#include "lang/catalogue/catalogue.h"

#define KINDS "cpu, wall, alloc, lock"

const struct service catalogue_profiles[] = {
	{
		.name = "profile_start",
		.role = ROLE_CONTROL,
		.place = PLACE_AGENT,
		.object = KIND_JVM,
		.flags = SERVICE_HOLDS,
		.parameters = PARAMETERS(
			TARGETS("jvms"),
			{"kind", USE_VALUE, VALUE_STRING, .optional = true, .choices = KINDS,
                         .summary = "cpu (the default), wall, alloc or lock"},
			{"interval", USE_PACE, VALUE_ANY, .optional = true,
                         .summary = "between one thread's samples: 10ms for cpu, 50ms for wall, 20ms for lock, 512KiB "
                                    "for alloc; at least 1ms or 1KiB"},
			{"recompile", USE_VALUE, VALUE_BOOL, .optional = true,
                         .summary = "for cpu: whether hot code is compiled anew first, so that inlined methods are "
                                    "blamed rightly. If left out, only where no running loop is slowed"}),
		.columns = COLUMNS({"kind", VALUE_STRING, "of the profile"},
                                   {"interval", VALUE_ANY, "a duration, or for alloc a size"},
                                   {"recompiled", VALUE_STRING, "which code is compiled anew: none, hot or all"},
                                   {"note", VALUE_STRING, "what it cannot do, if anything"}),
		.summary = "Begins to sample stacks, and to sum them in the agent.",
		.notes = "A tool may have one profile of each kind in a JVM. It ends with the tool.",
		.example = ":profile_start([j_1], \"wall\", 10ms)",
	},
	{
		.name = "profile_stop",
		.role = ROLE_CONTROL,
		.place = PLACE_AGENT,
		.object = KIND_JVM,
		.flags = SERVICE_STACKS | SERVICE_NEVER_ATTACHES,
		.parameters =
			PARAMETERS(TARGETS("jvms"), {"kind", USE_VALUE, VALUE_STRING, .optional = true,
                                                     .choices = KINDS, .summary = "all of this tool's if left out"}),
		.columns = COLUMNS(
			{"kind", VALUE_STRING, "of the profile"},
			{"frames", VALUE_LIST,
                         "innermost first, as in thread_get_backtrace. One with no class, such as [GC Thread], is no "
                         "Java method"},
			{"samples", VALUE_INT, "in all JVMs"},
			{"value", VALUE_ANY, "the time that they stand for, or for alloc the size"},
			{"failed", VALUE_BOOL, "the stack could not be read, and its one frame says why"},
			{"jvms", VALUE_LIST, "for each JVM that has the stack: jvm, samples and value"},
			{"note", VALUE_STRING, "in a JVM's own row: why its profile may mislead"}),
		.summary = "Ends profiles, and gives a row for each stack, merged across JVMs.",
		.notes = "A row's object is the first of its JVMs. In a very large profile a stack can have several "
			 "rows. "
			 "Each JVM also has one row of its own, with no frames.",
		.example = ":profile_stop([j_1])",
	},
	{0},
};
