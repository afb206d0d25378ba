#include "lang/extension/declaration.h"

#include <stdlib.h>
#include <string.h>

#include "lang/catalogue/catalogue.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

struct declaration {
	struct service service;
	struct declaration *next;
	struct arena arena;
	ProtobufCBinaryData packed;
};

static struct declaration *kept;

static const enum value_type types[] = {
	[OMIS_EXT_BOOL] = VALUE_BOOL,   [OMIS_EXT_INT] = VALUE_INT,       [OMIS_EXT_DURATION] = VALUE_DURATION,
	[OMIS_EXT_SIZE] = VALUE_SIZE,   [OMIS_EXT_TIME] = VALUE_TIME,     [OMIS_EXT_REAL] = VALUE_REAL,
	[OMIS_EXT_SHARE] = VALUE_SHARE, [OMIS_EXT_STRING] = VALUE_STRING,
};

static char *text_or_empty(const char *text)
{
	return (char *)(text ? text : "");
}

/* One more than the limit, so that the check refuses it, and a list with no end is not followed far. */
static Wire__Field **pack_fields(const struct omis_ext_field *fields, struct arena *arena, size_t *count)
{
	Wire__Field **packed = arena_array(arena, LIMIT_EXTENSION_FIELDS + 1, sizeof(Wire__Field *));

	for (; packed && fields && fields->name && *count <= LIMIT_EXTENSION_FIELDS; fields++) {
		Wire__Field *field = arena_take(arena, sizeof(*field));

		if (!field)
			break;
		wire__field__init(field);
		field->name = (char *)fields->name;
		field->type = fields->type;
		field->summary = text_or_empty(fields->summary);
		field->is_optional = fields->is_optional;
		packed[(*count)++] = field;
	}
	return packed;
}

bool declaration_pack(const char *extension, const struct omis_ext_service *service, struct arena *arena,
                      ProtobufCBinaryData *packed)
{
	Wire__Declaration message = WIRE__DECLARATION__INIT;

	message.name = (char *)service->name;
	message.extension = text_or_empty(extension);
	message.place = service->place;
	message.role = service->role;
	message.is_event = service->is_event;
	message.arguments = pack_fields(service->arguments, arena, &message.n_arguments);
	message.columns = pack_fields(service->columns, arena, &message.n_columns);
	message.summary = text_or_empty(service->summary);
	message.example = text_or_empty(service->example);
	return !arena->failed && codec_pack_message(arena, &message.base, packed);
}

static bool check_name(const char *name, struct problem *problem)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");

	return (*name >= 'a' && *name <= 'z' && !name[length] && length <= LIMIT_EXTENSION_NAME) ||
	       problem_set(problem, "\"%.80s\" is no name; write up to %d of a-z, 0-9 and _, with a letter first", name,
	                   LIMIT_EXTENSION_NAME);
}

static bool check_text(const char *text, const char *what, const char *name, struct problem *problem)
{
	return (*text && text_is_valid(text, strlen(text))) ||
	       problem_set(problem, "%s has no %s, or one that is not UTF-8; give it one", name, what);
}

static bool is_taken(const char *name, bool is_event)
{
	static const char *const of_rows[] = {"service", "object", "status", "error", "request", "event", "time"};

	for (size_t i = 0; i < COUNT_OF(of_rows); i++)
		if (strcmp(name, of_rows[i]) == 0)
			return true;
	return is_event && (strcmp(name, "node") == 0 || strcmp(name, "jvm") == 0);
}

static bool check_fields(const char *service, Wire__Field *const *fields, size_t count, struct problem *problem)
{
	if (count > LIMIT_EXTENSION_FIELDS)
		return problem_set(problem, "%s may have %d arguments, and as many columns; end each list with {0}",
		                   service, LIMIT_EXTENSION_FIELDS);
	for (size_t i = 0; i < count; i++) {
		if (!check_name(fields[i]->name, problem) ||
		    !check_text(fields[i]->summary, "summary", fields[i]->name, problem))
			return false;
		if (!fields[i]->type || fields[i]->type >= COUNT_OF(types))
			return problem_set(problem, "%s of %s has no type; give it one", fields[i]->name, service);
		for (size_t k = 0; k < i; k++)
			if (strcmp(fields[k]->name, fields[i]->name) == 0)
				return problem_set(problem, "%s has %s twice; rename one", service, fields[i]->name);
	}
	return true;
}

static bool check(const Wire__Declaration *message, struct problem *problem)
{
	const char *name = message->name;
	const char *rest = text_after(name, message->extension);
	const struct service *namesake = catalogue_find(name);

	if (!check_name(message->extension, problem) || !check_name(name, problem))
		return false;
	if (namesake && !namesake->extension)
		return problem_set(problem, "omis has a service %s already; rename the extension's", name);
	if (!rest || *rest != '_')
		return problem_set(problem, "the name of %s must begin with %s_; rename it", name, message->extension);
	if (message->place != OMIS_EXT_NODE && message->place != OMIS_EXT_AGENT)
		return problem_set(problem, "%s has no place; give it OMIS_EXT_NODE or OMIS_EXT_AGENT", name);
	if (message->role < OMIS_EXT_OBSERVE || message->role > OMIS_EXT_MODIFY)
		return problem_set(problem, "%s has no role; give it the least that may use it", name);
	if (message->is_event && message->n_arguments)
		return problem_set(problem, "the event %s has arguments; give it $fields, which `where` can test",
		                   name);
	if (!check_text(message->summary, "summary", name, problem) ||
	    !check_text(message->example, "example", name, problem) ||
	    !check_fields(name, message->arguments, message->n_arguments, problem) ||
	    !check_fields(name, message->columns, message->n_columns, problem))
		return false;
	for (size_t i = 1; i < message->n_arguments; i++)
		if (message->arguments[i - 1]->is_optional && !message->arguments[i]->is_optional)
			return problem_set(problem, "%s of %s follows an optional argument; put those last",
			                   message->arguments[i]->name, name);
	for (size_t i = 0; i < message->n_columns; i++)
		if (is_taken(message->columns[i]->name, message->is_event))
			return problem_set(problem, "omis gives %s its own %s; rename that column", name,
			                   message->columns[i]->name);
	return true;
}

static struct parameter parameter_of(const Wire__Field *field)
{
	bool is_size = field->type == OMIS_EXT_SIZE;

	return (struct parameter){field->name,
	                          is_size ? USE_SIZE : USE_VALUE,
	                          is_size ? VALUE_ANY : types[field->type],
	                          field->is_optional,
	                          INT64_MIN,
	                          INT64_MAX,
	                          field->summary};
}

static bool fill(struct service *service, const Wire__Declaration *message, struct arena *arena)
{
	struct parameter *parameters = arena_array(arena, message->n_arguments + 2, sizeof(*parameters));
	struct column *columns = arena_array(arena, message->n_columns + 1, sizeof(*columns));
	bool on_node = message->place == OMIS_EXT_NODE;

	if (!parameters || !columns)
		return false;
	parameters[0] = (struct parameter)TARGETS(on_node ? "nodes" : "jvms");
	for (size_t i = 0; i < message->n_arguments; i++)
		parameters[i + 1] = parameter_of(message->arguments[i]);
	for (size_t i = 0; i < message->n_columns; i++)
		columns[i] = (struct column){message->columns[i]->name, types[message->columns[i]->type],
		                             message->columns[i]->summary};
	*service = (struct service){
		.name = message->name,
		.role = (enum role)(message->role - OMIS_EXT_OBSERVE + ROLE_OBSERVE),
		.place = on_node ? PLACE_NODE : PLACE_AGENT,
		.object = on_node ? KIND_NODE : KIND_JVM,
		.flags = message->is_event ? SERVICE_EVENT : 0,
		.parameters = parameters,
		.columns = columns,
		.summary = message->summary,
		.example = message->example,
		.extension = message->extension,
	};
	return true;
}

const struct service *declaration_take(ProtobufCBinaryData packed, struct problem *problem)
{
	struct declaration *declaration;
	size_t count = 0;

	for (declaration = kept; declaration; declaration = declaration->next, count++)
		if (packed.len == declaration->packed.len &&
		    memcmp(packed.data, declaration->packed.data, packed.len) == 0)
			return &declaration->service;
	problem_write(problem,
	              "a declaration is malformed or too large, or %d have been met already; restart this program",
	              LIMIT_DECLARATIONS_KEPT);
	if (count == LIMIT_DECLARATIONS_KEPT || packed.len > LIMIT_DECLARATION_BYTES ||
	    !(declaration = malloc(sizeof(*declaration))))
		return NULL;
	*declaration = (struct declaration){.arena = ARENA(8 * LIMIT_DECLARATION_BYTES)};
	declaration->packed = codec_copy(&declaration->arena, packed);
	const Wire__Declaration *message =
		codec_unpack_message(&declaration->arena, &wire__declaration__descriptor, packed);

	if (message && declaration->packed.data && check(message, problem) &&
	    fill(&declaration->service, message, &declaration->arena)) {
		LL_PREPEND(kept, declaration);
		return &declaration->service;
	}
	arena_free(&declaration->arena);
	free(declaration);
	return NULL;
}

ProtobufCBinaryData declaration_bytes(const struct service *service)
{
	return ((const struct declaration *)service)->packed;
}
