/* A link's bytes through frames and messages, and on into the values, calls, traps and aggregations inside them. */
#include "protocol/wire/frame.h"

#include "lang/call/announce.h"
#include "lang/catalogue/catalogue.h"
#include "lang/tally/table.h"
#include "protocol/base/text.h"
#include "protocol/data/format.h"
#include "tests/fuzz/calls.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/samples.h"

/* What has been read can be shown safely, and passed on unchanged. */
static bool take_values(ProtobufCBinaryData packed)
{
	struct arena arena = ARENA(FUZZ_MEMORY);
	struct arena roomy = ARENA(LIMIT_FRAME_MEMORY);
	struct buffer shown = {0};
	struct value values;
	struct value again;
	bool is_read = codec_unpack(&arena, packed, &values);

	if (is_read) {
		format_value(&shown, &values);
		PROMISE(text_is_valid(shown.data, shown.length) && !memchr(shown.data, '\033', shown.length));
		PROMISE(codec_pack(&roomy, values.items, values.length, &packed));
		PROMISE(codec_unpack(&roomy, packed, &again) && value_equal(&values, &again));
	}
	buffer_free(&shown);
	arena_free(&roomy);
	arena_free(&arena);
	return is_read;
}

static bool take_event(const Wire__Event *event)
{
	bool is_read = !event->has_fields || take_values(event->fields);

	for (size_t i = 0; i < event->n_rows; i++)
		is_read &= take_values(event->rows[i]->cells);
	return is_read;
}

static bool takes_any(void *data, const char *name)
{
	(void)data, (void)name;
	return true;
}

static bool take_tallies(const Wire__Tallies *tallies)
{
	struct tally_table table = TALLY_TABLE(FUZZ_MEMORY);
	struct arena arena = ARENA(FUZZ_MEMORY);

	/* The second time, each meets a cell that has numbers. */
	tally_merge(&table, tallies->cells, takes_any, NULL);
	tally_merge(&table, tallies->cells, takes_any, NULL);
	bool is_read = table.cells != NULL;

	for (const struct tally_cell *cell = table.cells; cell; cell = cell->hh.next) {
		summary_mean(&cell->summary);
		summary_percentile(&cell->summary, 0.99);
		summary_octaves(&cell->summary, &arena);
	}
	tally_clear(&table);
	arena_free(&arena);
	return is_read;
}

static bool take_message(const Wire__Message *message)
{
	struct buffer passed_on = {0};
	struct problem problem;

	PROMISE(frame_add(&passed_on, message));
	buffer_free(&passed_on);
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_HELLO:
		return frame_check_version(message->hello->protocol, message->hello->release, &problem);
	case WIRE__MESSAGE__BODY_CALL:
		return calls_take(message->call);
	case WIRE__MESSAGE__BODY_ROWS:
		return take_values(message->rows->cells);
	case WIRE__MESSAGE__BODY_EVENT:
		return take_event(message->event);
	case WIRE__MESSAGE__BODY_TALLIES:
		return take_tallies(message->tallies);
	default:
		return true;
	}
}

/* It arrives in two reads, so that a frame is cut somewhere. */
static bool run(const uint8_t *bytes, size_t length)
{
	const size_t cuts[] = {0, length / 2, length};
	struct arena arena = ARENA(FUZZ_MEMORY);
	struct buffer in = {0};
	struct problem problem;
	Wire__Message *message;
	bool is_open = true;
	bool is_read = true;

	for (size_t i = 1; is_open && i < COUNT_OF(cuts); i++) {
		buffer_add(&in, bytes + cuts[i - 1], cuts[i] - cuts[i - 1]);
		while ((is_open = frame_take(&in, LIMIT_FRAME_BYTES, &arena, &message, &problem)) && message) {
			is_read &= take_message(message);
			arena_reset(&arena);
		}
	}
	is_read &= is_open && !in.length;
	buffer_free(&in);
	arena_free(&arena);
	return is_read;
}

static void sow_message(fuzz_sink *sink, const Wire__Message *message)
{
	struct buffer out = {0};

	PROMISE(frame_add(&out, message));
	sink(out.data, out.length);
	buffer_free(&out);
}

static void add_call(Wire__Call *call, void *out)
{
	PROMISE(frame_add(out, FRAME(CALL, call, call)));
}

static void sow_calls(fuzz_sink *sink, const char *text)
{
	struct diagnostic diagnostic = {0};
	struct script script = {0};
	struct buffer out = {0};

	PROMISE(calls_understand((ProtobufCBinaryData){strlen(text), (uint8_t *)text}, (ProtobufCBinaryData){0},
	                         &script, &diagnostic));
	calls_each(&script, add_call, &out);
	PROMISE(out.length);
	sink(out.data, out.length);
	buffer_free(&out);
	arena_free(&script.arena);
}

static void sow(fuzz_sink *sink)
{
	struct arena arena = ARENA(FUZZ_MEMORY);
	const struct service *service;
	Wire__Hello hello;

	for (size_t i = 0; (service = catalogue_at(i)); i++)
		sow_calls(sink, service->example);
	PROMISE(announce(&hello, WIRE__HELLO__PEER__AGENT, NULL, &arena));
	sow_message(sink, FRAME(HELLO, hello, &hello));
	sow_message(sink, FRAME(ROWS, rows, samples_rows(&arena)));
	sow_message(sink, FRAME(EVENT, event, samples_event(&arena)));
	sow_message(sink, FRAME(EVENT, event, samples_burst(&arena)));
	sow_message(sink, FRAME(TALLIES, tallies, samples_tallies(&arena)));
	arena_free(&arena);
}

const struct fuzz_target fuzz_frame = {"frame", run, sow, .heading = sizeof(uint32_t)};
