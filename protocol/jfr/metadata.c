/* A chunk's metadata: a table of strings, and a tree of elements that declares the types. */
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/jfr/reader.h"
#include "protocol/limits.h"

enum attribute {
	NAME,
	ID,
	CLASS,
	SUPER_TYPE,
	SIMPLE_TYPE,
	DIMENSION,
	CONSTANT_POOL,
	VALUE,
	ATTRIBUTES,
};

struct element {
	const char *tag;
	const char *attributes[ATTRIBUTES];
	size_t child_count;
};

/* A field's type or annotation, which may be declared after it. */
struct reference {
	struct reference *next;
	struct jfr_field *field;
	uint64_t id;
	bool is_annotation;
	const char *value;
};

struct parser {
	struct cursor cursor;
	struct metadata *metadata;
	struct arena scratch;
	const char **strings;
	size_t string_count;
	struct reference *references;
};

static const char *const primitives[] = {
	[JFR_BOOLEAN] = "boolean", [JFR_BYTE] = "byte",     [JFR_SHORT] = "short",
	[JFR_INT] = "int",         [JFR_LONG] = "long",     [JFR_CHAR] = "char",
	[JFR_FLOAT] = "float",     [JFR_DOUBLE] = "double", [JFR_STRING] = "java.lang.String",
};

static const struct {
	const char *name;
	enum type_role role;
	const char *parts[ROLE_PARTS];
} roles[] = {
	{"java.lang.Thread", ROLE_NAMED, {"javaName", "osName"}},
	{"jdk.types.ClassLoader", ROLE_NAMED, {"name", "type"}},
	{"jdk.types.Module", ROLE_NAMED, {"name"}},
	{"jdk.types.Package", ROLE_DOTTED, {"name"}},
	{"java.lang.Class", ROLE_CLASS, {"name"}},
	{"jdk.types.Method", ROLE_METHOD, {"type", "name"}},
	{"jdk.types.StackFrame", ROLE_FRAME, {"method", "lineNumber", "type"}},
	{"jdk.types.StackTrace", ROLE_STACK, {"frames", "truncated"}},
};

/* An annotation with no value means the first of its rows. */
static const struct {
	const char *annotation, *value;
	enum value_type unit;
	int64_t scale;
} units[] = {
	{"jdk.jfr.Timestamp", "MILLISECONDS_SINCE_EPOCH", VALUE_TIME, MILLISECOND},
	{"jdk.jfr.Timestamp", "NANOSECONDS_SINCE_EPOCH", VALUE_TIME, 1},
	{"jdk.jfr.Timestamp", "TICKS", VALUE_TIME, 0},
	{"jdk.jfr.Timespan", "NANOSECONDS", VALUE_DURATION, 1},
	{"jdk.jfr.Timespan", "MICROSECONDS", VALUE_DURATION, MICROSECOND},
	{"jdk.jfr.Timespan", "MILLISECONDS", VALUE_DURATION, MILLISECOND},
	{"jdk.jfr.Timespan", "SECONDS", VALUE_DURATION, SECOND},
	{"jdk.jfr.Timespan", "TICKS", VALUE_DURATION, 0},
	{"jdk.jfr.DataAmount", "BYTES", VALUE_SIZE},
	{"jdk.jfr.Percentage", "", VALUE_SHARE},
};

static bool is(const char *text, const char *wanted)
{
	return text && *text == *wanted && strcmp(text, wanted) == 0;
}

static bool has_failed(const struct parser *parser)
{
	return parser->cursor.failed || parser->scratch.failed || parser->metadata->arena.failed;
}

static void read_strings(struct parser *parser)
{
	size_t count = cursor_count(&parser->cursor);

	parser->strings = arena_array(&parser->scratch, count, sizeof(*parser->strings));
	while (parser->strings && parser->string_count < count && !has_failed(parser)) {
		struct cursor_text text = cursor_text(&parser->cursor);
		struct value value = cursor_text_value(&text, &parser->metadata->arena);

		parser->strings[parser->string_count++] = value.text ? value.text : "";
	}
}

static const char *read_string(struct parser *parser)
{
	uint64_t index = cursor_number(&parser->cursor);

	if (index < parser->string_count)
		return parser->strings[index];
	cursor_fail(&parser->cursor);
	return "";
}

static void read_element(struct parser *parser, struct element *element)
{
	static const char *const keys[ATTRIBUTES] = {"name",       "id",        "class",        "superType",
	                                             "simpleType", "dimension", "constantPool", "value"};

	*element = (struct element){read_string(parser)};
	for (size_t left = cursor_count(&parser->cursor); left && !has_failed(parser); left--) {
		const char *key = read_string(parser);
		const char *value = read_string(parser);

		for (size_t i = 0; i < ATTRIBUTES; i++)
			if (is(key, keys[i]))
				element->attributes[i] = value;
	}
	element->child_count = cursor_count(&parser->cursor);
}

static void skip_elements(struct parser *parser, uint64_t count)
{
	for (struct element element; count && !has_failed(parser); count += element.child_count - 1)
		read_element(parser, &element);
}

static uint64_t parse_id(struct parser *parser, const char *text)
{
	size_t length = text ? strnlen(text, sizeof("18446744073709551615")) : 0;
	uint64_t id = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] < '0' || text[i] > '9')
			return cursor_fail(&parser->cursor);
		id = 10 * id + (uint64_t)(text[i] - '0');
	}
	return length && !text[length] ? id : cursor_fail(&parser->cursor);
}

static const char *name_of(struct parser *parser, const struct element *element)
{
	const char *name = element->attributes[NAME];

	if (name && strnlen(name, LIMIT_JFR_NAME_BYTES + 1) <= LIMIT_JFR_NAME_BYTES)
		return name;
	cursor_fail(&parser->cursor);
	return "";
}

static void refer(struct parser *parser, struct jfr_field *field, const struct element *element, bool is_annotation)
{
	struct reference *reference = arena_take(&parser->scratch, sizeof(*reference));

	if (!reference)
		return;
	*reference = (struct reference){parser->references, field, parse_id(parser, element->attributes[CLASS]),
	                                is_annotation, element->attributes[VALUE]};
	parser->references = reference;
}

static void read_field(struct parser *parser, const struct element *element, struct jfr_field *field)
{
	const char *dimension = element->attributes[DIMENSION];
	struct element child;

	field->name = name_of(parser, element);
	field->is_array = dimension && !is(dimension, "0");
	field->is_constant = element->attributes[CONSTANT_POOL] && !is(element->attributes[CONSTANT_POOL], "false");
	refer(parser, field, element, false);
	for (size_t i = 0; i < element->child_count && !has_failed(parser); i++) {
		read_element(parser, &child);
		if (is(child.tag, "annotation"))
			refer(parser, field, &child, true);
		skip_elements(parser, child.child_count);
	}
}

static void find_role(struct jfr_type *type, struct jfr_field *fields)
{
	for (size_t row = 0; row < COUNT_OF(roles); row++) {
		if (!is(type->name, roles[row].name))
			continue;
		type->role = (int)roles[row].role;
		for (size_t i = 0; i < type->field_count; i++)
			for (unsigned part = 0; part < ROLE_PARTS; part++)
				if (is(roles[row].parts[part], fields[i].name))
					fields[i].part = part + 1;
	}
}

static void read_type(struct parser *parser, const struct element *element, struct jfr_type *type)
{
	struct jfr_field *fields = arena_array(&parser->metadata->arena, element->child_count, sizeof(*fields));
	struct element child;

	*type = (struct jfr_type){name_of(parser, element), parse_id(parser, element->attributes[ID]), fields,
	                          .is_event = is(element->attributes[SUPER_TYPE], "jdk.jfr.Event")};
	for (size_t i = 0; fields && i < element->child_count && !has_failed(parser); i++) {
		read_element(parser, &child);
		if (is(child.tag, "field"))
			read_field(parser, &child, &fields[type->field_count++]);
		else
			skip_elements(parser, child.child_count);
	}
	type->is_simple = is(element->attributes[SIMPLE_TYPE], "true") && type->field_count == 1;
	for (size_t kind = JFR_BOOLEAN; !type->field_count && kind < COUNT_OF(primitives); kind++)
		if (is(type->name, primitives[kind]))
			type->kind = (enum jfr_kind)kind;
	if (fields)
		find_role(type, fields);
}

static void read_types(struct parser *parser, size_t count)
{
	struct metadata *metadata = parser->metadata;
	struct element child;

	metadata->types = arena_array(&metadata->arena, count, sizeof(*metadata->types));
	for (size_t i = 0; metadata->types && i < count && !has_failed(parser); i++) {
		read_element(parser, &child);
		if (is(child.tag, "class"))
			read_type(parser, &child, &metadata->types[metadata->count++]);
		else
			skip_elements(parser, child.child_count);
	}
}

static void read_tree(struct parser *parser)
{
	struct element root;
	struct element child;

	/* Its size, type, time, duration and serial number. */
	for (int i = 0; i < 5; i++)
		cursor_number(&parser->cursor);
	read_strings(parser);
	read_element(parser, &root);
	for (size_t i = 0; i < root.child_count && !has_failed(parser); i++) {
		read_element(parser, &child);
		if (is(child.tag, "metadata") && !parser->metadata->types)
			read_types(parser, child.child_count);
		else
			skip_elements(parser, child.child_count);
	}
	if (!parser->metadata->count)
		cursor_fail(&parser->cursor);
}

static const struct jfr_type **slot_of(const struct jfr_reader *reader, uint64_t id)
{
	const struct metadata *metadata = &reader->metadata;
	size_t at = reader_hash(reader, id) & metadata->mask;

	while (metadata->slots[at] && metadata->slots[at]->id != id)
		at = (at + 1) & metadata->mask;
	return &metadata->slots[at];
}

const struct jfr_type *metadata_find(const struct jfr_reader *reader, uint64_t id)
{
	return reader->metadata.slots ? *slot_of(reader, id) : NULL;
}

static void index_types(struct jfr_reader *reader)
{
	struct metadata *metadata = &reader->metadata;

	for (metadata->mask = 1; metadata->mask < 2 * metadata->count;)
		metadata->mask = 2 * metadata->mask + 1;
	metadata->slots = arena_array(&metadata->arena, metadata->mask + 1, sizeof(*metadata->slots));
	for (size_t i = 0; metadata->slots && i < metadata->count; i++) {
		*slot_of(reader, metadata->types[i].id) = &metadata->types[i];
		if (metadata->types[i].kind == JFR_STRING)
			metadata->string = &metadata->types[i];
	}
}

static void annotate(struct jfr_field *field, const char *annotation, const char *value)
{
	field->is_unsigned |= is(annotation, "jdk.jfr.Unsigned");
	for (size_t i = 0; !field->unit && i < COUNT_OF(units); i++) {
		if (is(annotation, units[i].annotation) && (!value || is(value, units[i].value))) {
			field->unit = units[i].unit;
			field->scale = units[i].scale;
		}
	}
}

static void resolve(const struct jfr_reader *reader, struct parser *parser)
{
	for (const struct reference *reference = parser->references; reference; reference = reference->next) {
		const struct jfr_type *type = metadata_find(reader, reference->id);

		if (!reference->is_annotation && !(reference->field->type = type))
			cursor_fail(&parser->cursor);
		if (reference->is_annotation && type)
			annotate(reference->field, type->name, reference->value);
	}
}

static void choose(const struct jfr_options *options, struct jfr_type *type)
{
	type->choice = options->filter ? options->filter(type, options->data) : type;
}

static void choose_types(struct jfr_reader *reader)
{
	static const char *const names[RECORD_TYPES] = {"jdk.Metadata", "jdk.Checkpoint", "(undeclared)"};
	struct metadata *metadata = &reader->metadata;

	for (size_t i = 0; i < metadata->count; i++)
		if (metadata->types[i].is_event)
			choose(&reader->options, &metadata->types[i]);
	for (size_t i = 0; i < RECORD_TYPES; i++) {
		metadata->bookkeeping[i] = (struct jfr_type){names[i], i};
		if (reader->options.bookkeeping)
			choose(&reader->options, &metadata->bookkeeping[i]);
	}
}

static enum jfr_status parse(struct jfr_reader *reader, struct parser *parser)
{
	uint64_t offset = reader->chunk.offset + reader->metadata_position;

	read_tree(parser);
	if (!has_failed(parser))
		index_types(reader);
	if (!has_failed(parser))
		resolve(reader, parser);
	if (parser->scratch.failed || reader->metadata.arena.failed)
		return reader_too_large(reader, offset, "metadata");
	return parser->cursor.failed ? reader_damaged(reader, offset, "the metadata cannot be understood") : JFR_OK;
}

enum jfr_status metadata_update(struct jfr_reader *reader)
{
	struct metadata *metadata = &reader->metadata;

	if (metadata->position == reader->metadata_position)
		return JFR_OK;
	metadata_forget(metadata);
	if (!reader->metadata_position)
		return JFR_OK;
	struct parser parser = {.metadata = metadata, .scratch = ARENA(reader->options.memory)};
	enum jfr_status status = reader_copy(reader, RECORD_METADATA, reader->metadata_position, reader->chunk.size,
	                                     &parser.scratch, &parser.cursor);

	if (!status)
		status = parse(reader, &parser);
	arena_free(&parser.scratch);
	if (status) {
		metadata_forget(metadata);
		return status;
	}
	metadata->position = reader->metadata_position;
	choose_types(reader);
	return JFR_OK;
}

void metadata_forget(struct metadata *metadata)
{
	arena_free(&metadata->arena);
	*metadata = (struct metadata){metadata->arena};
}
