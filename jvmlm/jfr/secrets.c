#include "jvmlm/jfr/secrets.h"

#include <string.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "protocol/data/secret.h"
#include "protocol/limits.h"

bool secrets_are_in(const struct jfr_type *type)
{
	static const char *const globs[] = {"jdk.*Property*",    "jdk.*EnvironmentVariable", "jdk.JVMInformation",
	                                    "jdk.SystemProcess", "jdk.ProcessStart",         "jdk.StringFlag*",
	                                    "jdk.*Agent"};

	for (size_t i = 0; i < sizeof(globs) / sizeof(*globs); i++)
		if (text_matches(globs[i], type->name))
			return true;
	return false;
}

/* A value goes by the name beside it. */
static struct value mask_field(const struct value *fields, size_t index, struct arena *arena)
{
	const struct value *key = value_field(fields, "key") ? value_field(fields, "key") : value_field(fields, "name");
	bool is_named = key && key->type == VALUE_STRING && text_matches("*[vV]alue", fields->items[2 * index].text);
	struct value value = fields->items[2 * index + 1];

	return value.type == VALUE_STRING ? secret_mask_named(is_named ? key->text : NULL, value, arena) : value;
}

struct value secrets_mask_fields(struct value fields, struct arena *arena)
{
	struct value masked = value_record(NULL, 0);

	for (size_t i = 0; i < fields.length; i++)
		value_add_field(arena, &masked, fields.items[2 * i].text, mask_field(&fields, i, arena));
	return masked;
}

/* Only the start that is plain ASCII, and the same in the masked text, stays. */
static bool overwrite(int fd, const struct jfr_span *span, const char *masked, struct arena *arena)
{
	uint8_t *bytes = arena_take(arena, span->length + 1);
	size_t at = 0;

	if (!bytes || pread(fd, bytes, span->length, (off_t)span->offset) != (ssize_t)span->length)
		return false;
	while (at < span->length && masked[at] && bytes[at] < 0x80 && bytes[at] == (uint8_t)masked[at])
		at++;
	for (; at < span->length; at++)
		bytes[at] = '*' | (span->encoding == JFR_TEXT_CHARS ? bytes[at] & 0x80 : 0);
	return pwrite(fd, bytes, span->length, (off_t)span->offset) == (ssize_t)span->length;
}

static enum jfr_status mask_event(int fd, struct jfr_reader *reader, const struct jfr_event *event)
{
	struct arena arena = ARENA(LIMIT_AGENT_CALL_MEMORY);
	struct value fields;
	enum jfr_status status =
		jfr_decode(reader, event, &(struct jfr_shape){.depth = 1, .names = true}, &arena, &fields);

	for (size_t i = 0; status == JFR_OK && i < fields.length; i++) {
		struct value masked = mask_field(&fields, i, &arena);
		struct jfr_span span;

		if (masked.type != VALUE_STRING || value_equal(&masked, &fields.items[2 * i + 1]))
			continue;
		status = jfr_locate(reader, event, fields.items[2 * i].text, &span);
		if (status == JFR_END || (status == JFR_OK && !overwrite(fd, &span, masked.text, &arena)))
			status = JFR_UNREADABLE;
	}
	status = arena.failed ? JFR_TOO_LARGE : status;
	arena_free(&arena);
	return status;
}

static void *choose(const struct jfr_type *type, void *data)
{
	return secrets_are_in(type) ? data : NULL;
}

bool secrets_mask_file(int fd, struct problem *problem)
{
	struct jfr_reader *reader =
		jfr_open(&(struct jfr_options){fd, .filter = choose, problem, LIMIT_AGENT_JFR_MEMORY});
	enum jfr_status status = JFR_END;
	struct jfr_event event;

	if (!reader)
		return problem_set(problem, "the agent is out of memory");
	while (status == JFR_END && (status = jfr_next_chunk(reader)) == JFR_OK) {
		while ((status = jfr_next_event(reader, &event)) == JFR_OK &&
		       (status = mask_event(fd, reader, &event)) == JFR_OK)
			continue;
		if (status != JFR_END)
			break;
	}
	problem_write(problem, "its secrets could not be masked (%.300s), which the modify role does not need",
	              *jfr_error(reader) ? jfr_error(reader) : "the file cannot be written");
	jfr_close(reader);
	return status == JFR_END;
}
