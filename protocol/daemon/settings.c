#include "protocol/daemon/settings.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/data/unit.h"
#include "protocol/hotspot/load.h"
#include "protocol/limits.h"
#include "protocol/net/address.h"
#include "protocol/net/home.h"

static bool take_address(void *settings, const char *text, struct problem *problem)
{
	(void)settings;
	return address_parse(text, &(struct address){0}, problem);
}

static bool take_selector(void *settings, const char *text, struct problem *problem)
{
	(void)settings;
	if (strncmp(text, "jvms(", strlen("jvms(")) == 0)
		return problem_set(problem, "write only what jvms() takes, such as cart* or zone=eu");
	return strlen(text) <= LIMIT_GLOB_BYTES ||
	       problem_set(problem, "a selector may have %d bytes at most", LIMIT_GLOB_BYTES);
}

/* What could match no certificate would leave it valid, with no word. */
static bool take_revoked(void *settings, const char *text, struct problem *problem)
{
	const char *at = text + (strncasecmp(text, SERIAL_PREFIX, strlen(SERIAL_PREFIX)) ? 0 : strlen(SERIAL_PREFIX));

	(void)settings;
	while (isalnum((unsigned char)*at) || (*at && strchr("._-@:", *at)))
		at++;
	return !*at || strcasecmp(text, "omis NDU") == 0 ||
	       problem_set(problem, "write one name or one serial number, with no wildcard; repeat the key for more");
}

static bool take_user(void *settings, const char *text, struct problem *problem)
{
	(void)settings;
	return getpwnam(text) || problem_set(problem, "this host has no user %.80s", text);
}

static bool take_idle_exit(void *settings, const char *text, struct problem *problem)
{
	return unit_parse_duration(text, &((struct settings *)settings)->idle_exit, problem);
}

static bool read_role(const char *text, enum role *role, struct problem *problem)
{
	for (*role = ROLE_OBSERVE; *role <= ROLE_MODIFY; ++*role)
		if (strcasecmp(text, role_name(*role)) == 0)
			return true;
	return problem_set(problem, "\"%.80s\" is no role; write observe, control or modify", text);
}

static bool take_ceiling(void *settings, const char *text, struct problem *problem)
{
	return read_role(text, &((struct settings *)settings)->ceiling, problem);
}

/* Gives the left side of LEFT=RIGHT, or NULL. Spaces around the sign are passed over. */
static const char *split(struct arena *arena, const char *text, const char **right)
{
	const char *sign = strchr(text, '=');
	size_t length = sign ? (size_t)(sign - text) : 0;

	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	*right = sign ? sign + 1 + strspn(sign + 1, " \t") : "";
	return length ? arena_copy(arena, text, length) : NULL;
}

static bool take_label(void *data, const char *text, struct problem *problem)
{
	struct settings *settings = data;
	const char *value;
	const char *key = split(&settings->arena, text, &value);

	if (!key || strcmp(key, "pid") == 0 || value_field(&settings->labels, key))
		return problem_set(problem,
		                   "write KEY=VALUE, such as zone=eu, with each key once and none that is pid");
	if (settings->labels.type == VALUE_NULL)
		settings->labels = value_record(NULL, 0);
	value_add_field(&settings->arena, &settings->labels, key, value_string(value));
	return true;
}

static bool take_grant(void *data, const char *text, struct problem *problem)
{
	struct settings *settings = data;
	const char *role;
	const char *name = split(&settings->arena, text, &role);
	struct grant grant;

	if (!name)
		return problem_set(problem, "write GROUP=ROLE, such as oncall=control");
	bool is_number = !name[strspn(name, "0123456789")] && strtoull(name, NULL, 10) < (gid_t)-1;
	const struct group *group = is_number ? NULL : getgrnam(name);

	if (!is_number && !group)
		return problem_set(problem, "this host has no group %.80s; give a group's name or number", name);
	grant.group = group ? group->gr_gid : (gid_t)strtoull(name, NULL, 10);
	if (!read_role(role, &grant.role, problem))
		return false;
	settings->grants = arena_grow(&settings->arena, settings->grants, settings->grant_count, sizeof(grant));
	if (settings->grants)
		settings->grants[settings->grant_count++] = grant;
	return true;
}

const struct setting_spec setting_specs[SETTING_END] = {
	[SETTING_NDU] = {"ndu", "ADDRESS", "the NDU to join; without one, it serves only tools of its own", true,
                         .take = take_address},
	[SETTING_NAME] = {"name", "NAME", "the node's name (default: the certificate's, or the host's)", true},
	[SETTING_ONLY] = {"only", "SELECTOR", "see only the JVMs that jvms(SELECTOR) matches", true, true,
                          .take = take_selector},
	[SETTING_ATTACH] = {"attach", "SELECTOR", "attach matching JVMs unasked", true, true, true, take_selector},
	[SETTING_NEVER_ATTACH] = {"never-attach", "SELECTOR", "attach no matching JVM, whoever asks", true, true, true,
                                  take_selector},
	[SETTING_LABEL] = {"label", "KEY=VALUE", "a label for each JVM here", true, true, true, take_label},
	[SETTING_CEILING] = {"ceiling", "ROLE", "the most that any tool may do here", true, false, true, take_ceiling},
	[SETTING_AGENT] = {"agent", "FILE",
                           "the agent (default: the " LOAD_LIBRARY_NAME " that came with this program)", true},
	[SETTING_EXTENSION] = {"extension", "FILE", "a shared library that adds services", true, true},
	[SETTING_RUN_AS] = {"run-as", "USER", "whose the JVMs of jvm_create are; as root, it refuses without this",
                            true, false, true, take_user},
	[SETTING_HOME] = {"home", "DIR", "its socket and lock (default: OMIS_HOME, or " HOME_SYSTEM ")"},
	[SETTING_STATE] = {"state", "DIR", "what it keeps across restarts (default: the home)"},
	[SETTING_LISTEN] = {"listen", "ADDRESS", "listen here as well as in the home", false, true,
                            .take = take_address},
	[SETTING_TLS] = {"tls", "FILE", "credentials from `omis cert`, which TCP needs"},
	[SETTING_GRANT] = {"grant", "GROUP=ROLE", "what the group's members may do on a Unix socket", false, true, true,
                           take_grant},
	[SETTING_REVOKE] = {"revoke", "NAME|SERIAL", "refuse the certificates with this name or serial number", false,
                            true, true, take_revoked},
	[SETTING_AUDIT] = {"audit", "FILE", "record control and modify requests here (default: in the log)", false,
                           false, true},
	[SETTING_IDLE_EXIT] = {"idle-exit", "DURATION", "end after this long unused", .take = take_idle_exit},
	[SETTING_CONFIG] = {"config", "FILE", "further settings, as lines of KEY = VALUE; SIGHUP reads it again"},
};

bool settings_add(struct settings *settings, enum setting setting, const char *text, struct problem *problem)
{
	const struct setting_spec *spec = &setting_specs[setting];
	struct value *values = &settings->values[setting];

	if (!*text)
		return problem_set(problem, "it needs a value: %s", spec->argument);
	if (values->length && !spec->repeats)
		return problem_set(problem, "it is given twice; keep one");
	if (values->length == LIMIT_SETTING_REPEATS)
		return problem_set(problem, "it may be given %d times at most", LIMIT_SETTING_REPEATS);
	text = arena_string(&settings->arena, text);
	if (spec->take && !spec->take(settings, text, problem))
		return false;
	if (values->type == VALUE_NULL)
		*values = value_list(NULL, 0);
	value_append(&settings->arena, values, value_string(text));
	return !settings->arena.failed || problem_set(problem, "the settings are too large; shorten them");
}

const char *settings_text(const struct settings *settings, enum setting setting)
{
	return settings->values[setting].length ? settings->values[setting].items->text : NULL;
}
