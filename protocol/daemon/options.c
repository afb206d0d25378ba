#include "protocol/daemon/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "protocol/data/unit.h"
#include "protocol/version.h"

enum {
	OPTIONS_MOST = 32,
	CODE_HELP = 1000,
	CODE_VERSION,
	CODE_FIRST_SPEC,
	EXIT_USAGE = 2,
};

static _Noreturn void refuse(const char *reason)
{
	if (reason)
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, reason);
	fprintf(stderr, "Try `%s --help`.\n", program_invocation_short_name);
	exit(EXIT_USAGE);
}

static _Noreturn void show_help(const char *summary, const struct option_spec *const *specs, size_t count)
{
	printf("usage: %s [FLAG]...\n\n%s\n\n", program_invocation_short_name, summary);
	for (size_t i = 0; i < count; i++) {
		int width = printf("  --%s %s", specs[i]->name, specs[i]->argument);

		printf("%*s%s\n", 24 - width, "", specs[i]->help);
	}
	puts("\nAn ADDRESS is unix:PATH or HOST:PORT.");
	exit(EXIT_SUCCESS);
}

static bool store(const struct option_spec *spec, const char *text, struct problem *problem)
{
	struct option_list *list = spec->value;

	if (!*text)
		return problem_set(problem, "--%s needs a %s", spec->name, spec->argument);
	if (spec->type == OPTION_DURATION)
		return unit_parse_duration(text, spec->value, problem);
	if (spec->type == OPTION_TEXT)
		*(const char **)spec->value = text;
	else if (list->count < OPTION_REPEATS)
		list->items[list->count++] = text;
	else
		return problem_set(problem, "--%s may be given %d times at most", spec->name, OPTION_REPEATS);
	return true;
}

void options_parse(int argc, char **argv, const char *summary, const struct option_spec *own,
                   const struct option_spec *common)
{
	struct option flags[OPTIONS_MOST + 3] = {{"help", no_argument, NULL, CODE_HELP},
	                                         {"version", no_argument, NULL, CODE_VERSION}};
	const struct option_spec *specs[OPTIONS_MOST];
	struct problem problem;
	size_t count = 0;

	for (; own->name && count < OPTIONS_MOST; own++)
		specs[count++] = own;
	for (; common->name && count < OPTIONS_MOST; common++)
		specs[count++] = common;
	for (size_t i = 0; i < count; i++)
		flags[i + 2] = (struct option){specs[i]->name, required_argument, NULL, CODE_FIRST_SPEC + (int)i};

	for (int code; (code = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
		if (code == CODE_HELP)
			show_help(summary, specs, count);
		if (code == CODE_VERSION) {
			printf("%s %s\n", program_invocation_short_name, OMIS_RELEASE);
			exit(EXIT_SUCCESS);
		}
		if (code < CODE_FIRST_SPEC || code >= CODE_FIRST_SPEC + (int)count)
			refuse(NULL);
		if (!store(specs[code - CODE_FIRST_SPEC], optarg, &problem))
			refuse(problem.text);
	}
	if (optind < argc)
		refuse("only flags are taken");
}
