/* omis cert */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/file.h"
#include "protocol/data/status.h"
#include "protocol/net/tls.h"
#include "protocol/version.h"
#include "tools/cert/issue.h"
#include "tools/cli/cli.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum {
	NAME_LONGEST = 64, /* X.509's limit for a common name */
	HOST_LONGEST = 253,
	DAYS_OF_CA = 3650,
	DAYS_OF_OTHERS = 825,
	DAYS_MOST = 36500,
};

static const char usage[] =
	"omis cert ca                      make the CA, ca.pem; keep it, and give it to nobody\n"
	"omis cert ndu HOST...             ndu.pem, for the names and addresses that the NDU is dialled by\n"
	"omis cert node NAME [HOST]...     node-NAME.pem; hosts are needed only if tools dial the NLM\n"
	"omis cert tool NAME --role ROLE   tool-NAME.pem, with the role observe, control or modify\n\n"
	"  --dir DIR    where the CA is, and the files go (default: here)\n"
	"  --days N     how long it is valid (default: 3650 for the CA, 825 for the rest)\n\n"
	"Each file is all that its holder needs: pass it with --tls FILE.\n";

struct settings {
	const char *directory;
	const char *role;
	int days;
};

static void read_flags(int argc, char **argv, struct settings *settings)
{
	static const struct option flags[] = {
		{"dir", required_argument, NULL, 'd'},  {"role", required_argument, NULL, 'r'},
		{"days", required_argument, NULL, 'n'}, {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},    {0}};
	char *end;

	for (int code; (code = getopt_long(argc, argv, ":h", flags, NULL)) != -1;) {
		long days = code == 'n' ? strtol(optarg, &end, 10) : 0;

		if (code == 'h' || code == 'v') {
			fputs(code == 'h' ? usage : "omis " OMIS_RELEASE "\n", stdout);
			exit(EXIT_ALL_OK);
		}
		if (code == 'd')
			settings->directory = optarg;
		else if (code == 'r')
			settings->role = optarg;
		else if (code == 'n' && !*end && days > 0 && days <= DAYS_MOST)
			settings->days = (int)days;
		else
			cli_exit(EXIT_USAGE, "cannot make sense of %s; see `omis cert --help`", argv[optind - 1]);
	}
}

/* A name goes into a file's name, and a host into a list with its own punctuation. */
static void check_word(const char *word, const char *allowed, size_t longest, const char *what)
{
	if (!*word || word[strspn(word, allowed)] || strlen(word) > longest)
		cli_exit(EXIT_USAGE, "\"%s\" cannot be %s; use up to %zu letters, digits, dots, dashes and underscores",
		         word, what, longest);
}

static struct order read_order(char **words, int count, const char *role)
{
	const char *kind = count ? words[0] : "";
	bool is_tool = strcmp(kind, "tool") == 0;

	if (is_tool ? !role || role_from_name(role) == ROLE_NONE : role != NULL)
		cli_exit(EXIT_USAGE, "a tool, and only a tool, needs --role observe, control or modify");
	if (strcmp(kind, "ca") == 0 && count == 1)
		return (struct order){.name = "omis CA", .unit = "ca"};
	if (strcmp(kind, "ndu") == 0 && count > 1)
		return (struct order){
			.name = "omis NDU", .unit = TLS_UNIT_NDU, .hosts = words + 1, .host_count = count - 1};
	if (is_tool ? count != 2 : strcmp(kind, "node") != 0 || count < 2)
		cli_exit(EXIT_USAGE, "say what to make:\n\n%s", usage);
	check_word(words[1], NAME_CHARACTERS "@", NAME_LONGEST, "a name");
	return (struct order){.name = words[1],
	                      .unit = is_tool ? role : TLS_UNIT_NODE,
	                      .dials = true,
	                      .hosts = words + 2,
	                      .host_count = count - 2};
}

int main(int argc, char **argv)
{
	struct settings settings = {.directory = "."};
	char name[NAME_LONGEST + 16];
	char ca_file[PATH_MAX];
	char file[PATH_MAX];
	struct problem problem;

	read_flags(argc, argv, &settings);
	struct order order = read_order(argv + optind, argc - optind, settings.role);
	bool is_ca = strcmp(argv[optind], "ca") == 0;

	for (int i = 0; i < order.host_count; i++)
		check_word(order.hosts[i], NAME_CHARACTERS ":*", HOST_LONGEST, "a host");
	snprintf(name, sizeof(name), "%s%s%s.pem", argv[optind], order.dials ? "-" : "", order.dials ? order.name : "");
	if ((is_ca && !file_make_directory(settings.directory)) || !file_join(file, settings.directory, name) ||
	    !file_join(ca_file, settings.directory, "ca.pem"))
		cli_exit(EXIT_SOME_FAILED, "cannot use the directory %s: %s", settings.directory, strerror(errno));
	order.file = file;
	order.ca_file = is_ca ? NULL : ca_file;
	order.days = settings.days ? settings.days : is_ca ? DAYS_OF_CA : DAYS_OF_OTHERS;
	if (!issue(&order, &problem))
		cli_exit(EXIT_SOME_FAILED, "%s", problem.text);
	puts(file);
	return EXIT_ALL_OK;
}
