/* A daemon's settings, declared once. Its flags, its config file and --help all come from that table. */
#ifndef PROTOCOL_DAEMON_SETTINGS_H
#define PROTOCOL_DAEMON_SETTINGS_H

#include <stdint.h>
#include <sys/types.h>

#include "protocol/base/problem.h"
#include "protocol/data/status.h"
#include "protocol/data/value.h"

/* Each is a list of strings, with one at most unless it may repeat. */
enum setting {
	SETTING_NDU,
	SETTING_NAME,
	SETTING_ONLY,
	SETTING_ATTACH,
	SETTING_NEVER_ATTACH,
	SETTING_LABEL,
	SETTING_CEILING,
	SETTING_AGENT,
	SETTING_EXTENSION,
	SETTING_RUN_AS,
	SETTING_HOME,
	SETTING_STATE,
	SETTING_LISTEN,
	SETTING_TLS,
	SETTING_GRANT,
	SETTING_REVOKE,
	SETTING_AUDIT,
	SETTING_IDLE_EXIT,
	SETTING_CONFIG,
	SETTING_END,
};

struct setting_spec {
	const char *name, *argument, *help;
	bool is_nlms, repeats;
	bool reloads; /* otherwise a change takes a restart */
	/* Optional: checks a value, and may keep what it means. */
	bool (*take)(void *settings, const char *text, struct problem *problem);
};

extern const struct setting_spec setting_specs[SETTING_END];

#define SERIAL_PREFIX "serial="

struct grant {
	gid_t group;
	enum role role;
};

/* Starts zeroed but for its arena, which has all that it points to. */
struct settings {
	struct arena arena;
	struct value values[SETTING_END];
	/* What they mean: */
	int64_t idle_exit;
	enum role ceiling;   /* ROLE_NONE if there is none */
	struct value labels; /* a record */
	struct grant *grants;
	size_t grant_count;
};

/* Checks and copies the text. */
bool settings_add(struct settings *settings, enum setting setting, const char *text, struct problem *problem);
/* NULL if it is not set. */
const char *settings_text(const struct settings *settings, enum setting setting);

#endif
