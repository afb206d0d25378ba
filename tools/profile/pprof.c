/* A gzipped pprof file. A comparison has the form that `pprof -diff_base -normalize` saves. */
#define ZLIB_CONST
#include <ctype.h>
#include <limits.h>
#include <zlib.h>

#include "tools/profile/model.h"
#include "tools/profile/pprof.pb-c.h"

enum {
	MAPPING_ID = 1,
	GZIP_WINDOW = 15 + 16,
	GZIP_MEMORY_LEVEL = 8,
	GZIP_STEP = 65536,
};

struct writer {
	struct stacks *stacks;
	Pprof__Profile profile;
};

static void *new_message(struct writer *writer, const ProtobufCMessageDescriptor *descriptor)
{
	void *message = stacks_allocate(writer->stacks, 1, descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

static int64_t add_string(struct writer *writer, const char *text)
{
	Pprof__Profile *profile = &writer->profile;

	if (profile->n_strings && !*text)
		return 0;
	profile->strings = cli_grow(&writer->stacks->arena, profile->strings, profile->n_strings, sizeof(char *));
	profile->strings[profile->n_strings] = (char *)text;
	return (int64_t)profile->n_strings++;
}

static Pprof__Measure *new_measure(struct writer *writer, const char *name, const char *unit)
{
	Pprof__Measure *measure = new_message(writer, &pprof__measure__descriptor);

	measure->name = add_string(writer, name);
	measure->unit = add_string(writer, unit);
	return measure;
}

static Pprof__Label *new_label(struct writer *writer, const char *key, const char *text)
{
	Pprof__Label *label = new_message(writer, &pprof__label__descriptor);

	label->key = add_string(writer, key);
	label->text = add_string(writer, text);
	return label;
}

static void add_code(struct writer *writer)
{
	struct stacks *stacks = writer->stacks;
	Pprof__Profile *profile = &writer->profile;
	Pprof__Mapping *mapping = new_message(writer, &pprof__mapping__descriptor);

	mapping->id = MAPPING_ID;
	mapping->file = add_string(writer, "java");
	mapping->has_functions = mapping->has_files = mapping->has_lines = true;
	profile->mappings = stacks_allocate(stacks, 1, sizeof(void *));
	profile->mappings[profile->n_mappings++] = mapping;
	profile->functions = stacks_allocate(stacks, HASH_COUNT(stacks->methods), sizeof(void *));
	for (const struct method *method = stacks->methods; method; method = method->hh.next) {
		Pprof__Function *function = new_message(writer, &pprof__function__descriptor);

		function->id = method->index + 1;
		function->name = add_string(writer, method->name);
		function->file = add_string(writer, method->file);
		profile->functions[profile->n_functions++] = function;
	}
	profile->locations = stacks_allocate(stacks, HASH_COUNT(stacks->locations), sizeof(void *));
	for (const struct location *own = stacks->locations; own; own = own->hh.next) {
		Pprof__Location *location = new_message(writer, &pprof__location__descriptor);

		location->id = own->index + 1;
		location->mapping = MAPPING_ID;
		location->line = new_message(writer, &pprof__line__descriptor);
		location->line->function = own->method->index + 1;
		location->line->number = own->line;
		profile->locations[profile->n_locations++] = location;
	}
}

/* Two for each source, of which the second is only a baseline's. */
static Pprof__Label **new_labels(struct writer *writer)
{
	struct stacks *stacks = writer->stacks;
	Pprof__Label **labels = stacks_allocate(stacks, 2 * stacks->source_count, sizeof(void *));
	Pprof__Label *base = stacks->baseline_count ? new_label(writer, "pprof::base", "true") : NULL;
	char *key = stacks_allocate(stacks, strlen(stacks->noun) + 1, 1);

	for (size_t i = 0; stacks->noun[i]; i++)
		key[i] = (char)tolower((unsigned char)stacks->noun[i]);
	for (size_t i = 0; i < stacks->source_count; i++) {
		labels[2 * i] = new_label(writer, key, stacks->sources[i]->label);
		labels[2 * i + 1] = base;
	}
	return labels;
}

static Pprof__Sample *new_sample(struct writer *writer, const struct count *count, Pprof__Label **labels)
{
	struct stacks *stacks = writer->stacks;
	Pprof__Sample *sample = new_message(writer, &pprof__sample__descriptor);
	bool is_base = count->of.source->group == GROUP_BASELINE;

	sample->n_values = 2;
	sample->values = stacks_allocate(stacks, sample->n_values, sizeof(int64_t));
	/* Samples are too few to be scaled without rounding most of them away. */
	sample->values[0] = is_base ? -count->amount.samples : count->amount.samples;
	sample->values[1] = is_base ? -stacks_scale_baseline(stacks, count->amount.weight) : count->amount.weight;
	sample->n_labels = is_base ? 2 : 1;
	sample->labels = &labels[2 * count->of.source->index];
	return sample;
}

static void add_samples(struct writer *writer)
{
	struct stacks *stacks = writer->stacks;
	Pprof__Profile *profile = &writer->profile;
	Pprof__Label **labels = new_labels(writer);

	profile->samples = stacks_allocate(stacks, HASH_COUNT(stacks->counts), sizeof(void *));
	for (const struct stacks_stack *stack = stacks->table; stack; stack = stack->hh.next) {
		uint64_t *locations = stacks_allocate(stacks, stack->depth, sizeof(*locations));

		for (size_t i = 0; i < stack->depth; i++)
			locations[i] = stack->frames[stack->depth - 1 - i]->index + 1;
		for (const struct count *count = stack->counts; count; count = count->next_of_stack) {
			Pprof__Sample *sample = new_sample(writer, count, labels);

			sample->n_locations = stack->depth;
			sample->locations = locations;
			profile->samples[profile->n_samples++] = sample;
		}
	}
}

static void add_comments(struct writer *writer)
{
	struct stacks *stacks = writer->stacks;
	Pprof__Profile *profile = &writer->profile;

	profile->comments = stacks_allocate(stacks, 1 + stacks->gap_count + stacks->note_count, sizeof(int64_t));
	profile->comments[profile->n_comments++] = add_string(
		writer, arena_printf(&stacks->arena, "%s: %s", stacks_title(stacks), stacks_summary(stacks)));
	for (size_t i = 0; i < stacks->gap_count; i++)
		profile->comments[profile->n_comments++] =
			add_string(writer, arena_printf(&stacks->arena, "Missing: %s", stacks->gaps[i]));
	for (size_t i = 0; i < stacks->note_count; i++)
		profile->comments[profile->n_comments++] =
			add_string(writer, stacks_note_text(stacks, &stacks->notes[i]));
}

static void add_gzipped(struct buffer *out, const uint8_t *bytes, size_t length)
{
	z_stream stream = {.next_in = bytes, .avail_in = (uInt)length};

	stacks_must(length <= UINT_MAX && deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
	                                               GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
	do {
		stream.next_out = (Bytef *)buffer_reserve(out, GZIP_STEP);
		stream.avail_out = GZIP_STEP;
		stacks_must(stream.next_out);
		deflate(&stream, Z_FINISH);
		out->length += GZIP_STEP - stream.avail_out;
	} while (!stream.avail_out);
	deflateEnd(&stream);
}

void stacks_write_pprof(struct stacks *stacks, struct buffer *out)
{
	struct writer writer = {stacks, PPROF__PROFILE__INIT};
	Pprof__Profile *profile = &writer.profile;

	add_string(&writer, "");
	Pprof__Measure *measures[2] = {new_measure(&writer, "samples", "count")};

	measures[1] = new_measure(&writer, stacks_kind_name(stacks->kind),
	                          stacks_weight_type(stacks) == VALUE_SIZE ? "bytes" : "nanoseconds");
	profile->n_measures = COUNT_OF(measures);
	profile->measures = measures;
	profile->began = stacks->began;
	profile->duration = stacks->duration;
	profile->interval_measure = measures[1];
	profile->interval = stacks->interval;
	add_code(&writer);
	add_samples(&writer);
	add_comments(&writer);
	uint8_t *packed = stacks_allocate(stacks, 1, pprof__profile__get_packed_size(profile));

	add_gzipped(out, packed, pprof__profile__pack(profile, packed));
}
