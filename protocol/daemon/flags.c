#include "protocol/daemon/flags.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/version.h"

enum {
	CODE_HELP = 1000,
	CODE_VERSION,
	CODE_CHECK,
	CODE_FIRST_SETTING,
	EXIT_USAGE = 2,
	HELP_COLUMN = 28,
};

static _Noreturn void refuse(void)
{
	fprintf(stderr, "Try `%s --help`.\n", program_invocation_short_name);
	exit(EXIT_USAGE);
}

static _Noreturn void show_help(const char *summary, const struct option *flags)
{
	printf("usage: %s [FLAG]...\n\n%s\n\n", program_invocation_short_name, summary);
	for (; flags->val >= CODE_FIRST_SETTING; flags++) {
		const struct setting_spec *spec = &setting_specs[flags->val - CODE_FIRST_SETTING];
		int width = printf("  --%s %s", spec->name, spec->argument);

		printf("%*s%s%s\n", HELP_COLUMN - width, "", spec->help, spec->repeats ? "; may repeat" : "");
	}
	printf("%-*s%s\n\nAn ADDRESS is unix:PATH or HOST:PORT.\n", HELP_COLUMN, "  --check",
	       "check the settings, and exit");
	exit(EXIT_SUCCESS);
}

bool flags_parse(int argc, char **argv, const char *kind, const char *summary, struct settings *settings)
{
	struct option flags[SETTING_END + 4] = {0};
	struct option *next = flags;
	struct problem problem;
	bool checks = false;

	for (int i = 0; i < SETTING_END; i++)
		if (!setting_specs[i].is_nlms || strcmp(kind, "nlm") == 0)
			*next++ =
				(struct option){setting_specs[i].name, required_argument, NULL, CODE_FIRST_SETTING + i};
	*next++ = (struct option){"help", no_argument, NULL, CODE_HELP};
	*next++ = (struct option){"version", no_argument, NULL, CODE_VERSION};
	*next = (struct option){"check", no_argument, NULL, CODE_CHECK};
	for (int code; (code = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
		if (code == CODE_HELP)
			show_help(summary, flags);
		if (code == CODE_VERSION) {
			printf("%s %s\n", program_invocation_short_name, OMIS_RELEASE);
			exit(EXIT_SUCCESS);
		}
		if (code < CODE_HELP)
			refuse();
		checks |= code == CODE_CHECK;
		/* As is usual for flags, the last one wins. */
		if (code >= CODE_FIRST_SETTING && !setting_specs[code - CODE_FIRST_SETTING].repeats)
			settings->values[code - CODE_FIRST_SETTING] = VALUE_OF_NULL;
		if (code >= CODE_FIRST_SETTING &&
		    !settings_add(settings, code - CODE_FIRST_SETTING, optarg, &problem)) {
			fprintf(stderr, "%s: --%s: %s\n", program_invocation_short_name,
			        setting_specs[code - CODE_FIRST_SETTING].name, problem.text);
			refuse();
		}
	}
	if (optind < argc) {
		fprintf(stderr, "%s: only flags are taken\n", program_invocation_short_name);
		refuse();
	}
	return checks;
}
