#include "protocol/daemon/config.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/limits.h"

struct reading {
	const char *kind, *path;
	const struct settings *flags;
	struct settings *settings;
	const char *rest; /* of the text */
	int line;
	struct problem *problem;
	bool has_failed;
};

/* inih counts lines too, but tells only at the end. */
static char *next_line(char *out, int size, void *data)
{
	struct reading *reading = data;
	size_t length = strcspn(reading->rest, "\r\n");

	if (!*reading->rest || reading->has_failed)
		return NULL;
	reading->line++;
	if (length >= (size_t)size - 1) {
		problem_write(reading->problem,
		              "%.500s, line %d: a line may have %d bytes at most; repeat the key instead",
		              reading->path, reading->line, size - 2);
		reading->has_failed = true;
		return NULL;
	}
	*(char *)mempcpy(out, reading->rest, length) = '\0';
	reading->rest += length;
	reading->rest += *reading->rest == '\r';
	reading->rest += *reading->rest == '\n';
	return out;
}

static bool is_key(const char *name, const char *key)
{
	while (*name && (*name == '-' ? *key == '-' || *key == '_' : (*key | ' ') == *name)) {
		name++;
		key++;
	}
	return !*name && !*key;
}

static bool take_setting(struct reading *reading, const char *section, const char *key, const char *value,
                         struct problem *problem)
{
	size_t length = strlen(value);
	enum setting setting = 0;

	if (*section && strcasecmp(section, "ndu") != 0 && strcasecmp(section, "nlm") != 0)
		return problem_set(problem, "there is no section [%.40s]; use [ndu], [nlm] or none", section);
	if (length > 1 && (*value == '"' || *value == '\'') && value[length - 1] == *value)
		value = arena_printf(&reading->settings->arena, "%.*s", (int)length - 2, value + 1);
	if (is_key("version", key))
		return strcmp(value, CONFIG_VERSION) == 0 ||
		       problem_set(problem, "this omis reads version " CONFIG_VERSION "; upgrade it");
	while (setting < SETTING_CONFIG && !is_key(setting_specs[setting].name, key))
		setting++;
	if (setting == SETTING_CONFIG)
		return problem_set(problem, "there is no such key; `omis-%s --help` lists them", reading->kind);
	if (setting_specs[setting].is_nlms && strcasecmp(*section ? section : reading->kind, "nlm") != 0)
		return problem_set(problem, "only the NLM has it; put it under [nlm]");
	return (*section && strcasecmp(section, reading->kind) != 0) ||
	       (reading->flags->values[setting].length && !setting_specs[setting].repeats) ||
	       settings_add(reading->settings, setting, value, problem);
}

static int on_setting(void *data, const char *section, const char *key, const char *value)
{
	struct reading *reading = data;
	struct problem problem;

	if (take_setting(reading, section, key, value, &problem))
		return true;
	problem_write(reading->problem, "%.300s, line %d, %.60s: %.500s", reading->path, reading->line, key,
	              problem.text);
	reading->has_failed = true;
	return false;
}

/* Whoever can write it can grant themselves any role. */
static bool read_text(const char *path, struct buffer *text, struct problem *problem)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat info;
	bool ok = (fd >= 0 && fstat(fd, &info) == 0 && file_read_fd(fd, text, LIMIT_CONFIG_BYTES)) ||
	          problem_set(problem, "cannot read the config %.500s: %s", path, strerror(errno));

	if (fd >= 0)
		close(fd);
	if (ok && ((info.st_uid && info.st_uid != geteuid()) || (S_ISREG(info.st_mode) && (info.st_mode & S_IWOTH))))
		return problem_set(problem,
		                   "other users can write %.500s; make it this user's or root's, with mode 644", path);
	return ok && (strlen(buffer_string(text)) == text->length ||
	              problem_set(problem, "%.500s has NUL bytes, as UTF-16 does; save it as UTF-8", path));
}

static bool read_file(struct reading *reading)
{
	static char comment_marks[] = ";#";
	struct buffer text = {0};
	bool ok = read_text(reading->path, &text, reading->problem);

	ini_allow_multiline = false;
	ini_stop_on_first_error = true;
	ini_inline_comment_prefixes = comment_marks;
	ini_max_line = LIMIT_CONFIG_LINE;
	reading->rest = buffer_string(&text);
	if (ok && ini_parse_stream(next_line, reading, on_setting, reading) && !reading->has_failed)
		ok = problem_set(reading->problem,
		                 "%.500s, line %d: write KEY = VALUE, [ndu], [nlm], or # and a comment", reading->path,
		                 reading->line);
	buffer_free(&text);
	return ok && !reading->has_failed;
}

bool config_read(const char *kind, const struct settings *flags, struct settings *settings, struct problem *problem)
{
	struct reading reading = {kind, settings_text(flags, SETTING_CONFIG), flags, settings, .problem = problem};

	for (enum setting setting = 0; setting < SETTING_END; setting++)
		for (size_t i = 0; i < flags->values[setting].length; i++)
			if (!settings_add(settings, setting, flags->values[setting].items[i].text, problem))
				return false;
	return !reading.path || read_file(&reading);
}
