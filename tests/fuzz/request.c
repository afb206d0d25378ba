/* A script through the parser, the checker and the evaluator. What follows its last NUL is bound to $1. */
#include "lang/catalogue/catalogue.h"
#include "protocol/base/text.h"
#include "tests/fuzz/calls.h"
#include "tests/fuzz/fuzz.h"

/* What the root has let through, no tier below it may refuse. */
static void send_down(Wire__Call *call, void *data)
{
	(void)data;
	PROMISE(calls_take(call));
}

static void explain(const struct script *script, const struct diagnostic *diagnostic)
{
	struct buffer shown = {0};
	uint32_t line;
	uint32_t column;

	PROMISE(diagnostic->reported && *diagnostic->message.text && diagnostic->span.start <= script->length);
	diagnostic_position(script->text, diagnostic->span.start, &line, &column);
	diagnostic_render(diagnostic, script->text, script->length, &shown);
	PROMISE(text_is_valid(shown.data, shown.length) && !memchr(shown.data, '\033', shown.length));
	buffer_free(&shown);
}

static bool run(const uint8_t *bytes, size_t length)
{
	uint8_t *cut = length ? memrchr(bytes, '\0', length) : NULL;
	ProtobufCBinaryData text = {cut ? (size_t)(cut - bytes) : length, (uint8_t *)bytes};
	ProtobufCBinaryData first = {cut ? length - text.len - 1 : 0, cut ? cut + 1 : NULL};
	struct diagnostic diagnostic = {0};
	struct script script = {0};
	bool is_sound = calls_understand(text, first, &script, &diagnostic);

	if (is_sound)
		calls_each(&script, send_down, NULL);
	else
		explain(&script, &diagnostic);
	arena_free(&script.arena);
	return is_sound;
}

static void sow(fuzz_sink *sink)
{
	static const char bound[] = ":print([$1, -$1 == null or not true])\0-1.5e3";
	static const char laid_out[] = "\xEF\xBB\xBF# why\r\ngc_has_ended([]) where $pause * 2 >= 1.5ms % 1us and\n"
				       "  \"a\\u00e9\\n\" ~ \"a*\":\n\t{ @h[$jvm] = hist($pause / 3)\n"
				       "printf(\"%5d %-8s %.2f\", [0x1F, 2KiB - 1B, 50% + 1%]) }\n";
	const struct service *service;

	for (size_t i = 0; (service = catalogue_at(i)); i++)
		sink(service->example, strlen(service->example));
	sink(bound, sizeof(bound) - 1);
	sink(laid_out, sizeof(laid_out) - 1);
}

const struct fuzz_target fuzz_request = {"request", run, sow};
