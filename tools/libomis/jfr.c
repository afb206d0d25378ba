/* omis_jfr.h */
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/libomis/omis_jfr.h"
#include "tools/libomis/recording.h"

struct omis_jfr {
	struct recording recording;
	char *path, *globs;
	bool has_begun;
	enum omis_jfr_code ending;
	struct jfr_event event;
	struct arena arena;
	struct buffer error;
};

static void *select_type(const struct jfr_type *type, void *data)
{
	struct omis_jfr *jfr = data;

	return !jfr->globs || recording_type_matches(jfr->globs, type->name) ? jfr : NULL;
}

struct omis_jfr *omis_jfr_open(const char *path)
{
	struct omis_jfr *jfr = calloc(1, sizeof(*jfr));

	if (!jfr || !(jfr->path = strdup(path ? path : ""))) {
		free(jfr);
		return NULL;
	}
	jfr->arena = ARENA(LIMIT_JFR_EVENT_MEMORY);
	recording_open(&jfr->recording, jfr->path, (struct jfr_options){.filter = select_type, .data = jfr});
	return jfr;
}

void omis_jfr_close(struct omis_jfr *jfr)
{
	if (!jfr)
		return;
	recording_close(&jfr->recording);
	arena_free(&jfr->arena);
	buffer_free(&jfr->error);
	free(jfr->path);
	free(jfr->globs);
	free(jfr);
}

const char *omis_jfr_error(const struct omis_jfr *jfr)
{
	if (!jfr || jfr->error.failed)
		return "out of memory";
	return jfr->error.length ? jfr->error.data : "";
}

static enum omis_jfr_code fail(struct omis_jfr *jfr, enum omis_jfr_code code, const char *subject, const char *rest)
{
	buffer_clear(&jfr->error);
	text_add_safe(&jfr->error, subject, strlen(subject));
	buffer_printf(&jfr->error, " %s", rest);
	return code;
}

static enum omis_jfr_code code_of(struct omis_jfr *jfr, enum jfr_status status)
{
	static const enum omis_jfr_code codes[] = {
		[JFR_FOREIGN] = OMIS_JFR_ERROR_FOREIGN,  [JFR_VERSION] = OMIS_JFR_ERROR_VERSION,
		[JFR_CUT] = OMIS_JFR_ERROR_CUT,          [JFR_DAMAGED] = OMIS_JFR_ERROR_DAMAGED,
		[JFR_TOO_LARGE] = OMIS_JFR_ERROR_MEMORY, [JFR_UNREADABLE] = OMIS_JFR_ERROR_FILE,
	};

	if (status == JFR_OK || status == JFR_END)
		return status == JFR_OK ? OMIS_JFR_OK : OMIS_JFR_END;
	return fail(jfr, codes[status], jfr->path, recording_error(&jfr->recording));
}

enum omis_jfr_code omis_jfr_select(struct omis_jfr *jfr, const char *globs)
{
	if (!jfr)
		return OMIS_JFR_ERROR_MEMORY;
	if (jfr->has_begun || !globs)
		return fail(jfr, OMIS_JFR_ERROR_USAGE, __func__, "takes globs, and comes before omis_jfr_next");
	char *copy = strdup(globs);

	if (!copy)
		return fail(jfr, OMIS_JFR_ERROR_MEMORY, __func__, "is out of memory");
	free(jfr->globs);
	jfr->globs = copy;
	return OMIS_JFR_OK;
}

enum omis_jfr_code omis_jfr_next(struct omis_jfr *jfr)
{
	if (!jfr || jfr->ending)
		return jfr ? jfr->ending : OMIS_JFR_ERROR_MEMORY;
	enum jfr_status status = jfr->has_begun ? jfr_next_event(jfr->recording.reader, &jfr->event) : JFR_END;

	jfr->has_begun = true;
	arena_reset(&jfr->arena);
	while (status == JFR_END && (status = recording_next_chunk(&jfr->recording)) == JFR_OK)
		status = jfr_next_event(jfr->recording.reader, &jfr->event);
	return jfr->ending = code_of(jfr, status);
}

const char *omis_jfr_type(const struct omis_jfr *jfr)
{
	return jfr && jfr->has_begun && !jfr->ending ? jfr->event.type->name : NULL;
}

enum omis_jfr_code omis_jfr_fields(struct omis_jfr *jfr, enum omis_jfr_form form, const struct omis_value **fields)
{
	struct jfr_shape shape = {.frames = form == OMIS_JFR_BRIEF, .names = form == OMIS_JFR_BRIEF};

	*fields = NULL;
	if (!jfr)
		return OMIS_JFR_ERROR_MEMORY;
	if (!omis_jfr_type(jfr))
		return fail(jfr, OMIS_JFR_ERROR_USAGE, __func__, "comes after an omis_jfr_next that gave an event");
	struct value *record = arena_take(&jfr->arena, sizeof(*record));

	if (!record)
		return fail(jfr, OMIS_JFR_ERROR_MEMORY, __func__, "is out of memory");
	enum jfr_status status = jfr_decode(jfr->recording.reader, &jfr->event, &shape, &jfr->arena, record);

	if (!status)
		*fields = (const struct omis_value *)record;
	return code_of(jfr, status);
}
