/* omis jfr flame */
#include <sys/param.h>

#include "protocol/data/unit.h"
#include "protocol/limits.h"
#include "tools/jfr/files.h"
#include "tools/jfr/samples.h"
#include "tools/jfr/subcommands.h"
#include "tools/profile/stacks.h"

#define PERIOD_DEFAULT (20 * MILLISECOND) /* that of the JDK's default settings */

static const struct {
	enum stacks_kind kind;
	const char *events;
} kinds[SAMPLE_KINDS] = {
	[SAMPLE_CPU] = {STACKS_CPU, "jdk.ExecutionSample"},
	[SAMPLE_ALLOC] = {STACKS_ALLOC, "jdk.ObjectAllocationSample or jdk.ObjectAllocationInNewTLAB"},
	[SAMPLE_LOCK] = {STACKS_LOCK, "jdk.JavaMonitorEnter or jdk.ThreadPark"},
};

/* Of one file. */
struct origin {
	struct stacks_source *source;
	int64_t period; /* between samples of the CPU, or 0 until the file has said */
	bool has_samples, lacks_period, has_cut_stacks;
};

struct painter {
	struct cli *cli;
	struct stacks *stacks;
	enum sample_kind kind;
	struct origin *origins;
	struct sampler sampler;
	uint64_t sample_id; /* of jdk.ExecutionSample, by which jdk.ActiveSetting names it */
	struct arena arena;
};

static bool is_setting(const struct jfr_type *type)
{
	return strcmp(type->name, "jdk.ActiveSetting") == 0;
}

static void *select_type(const struct jfr_type *type, void *data)
{
	struct painter *painter = data;

	if (strcmp(type->name, kinds[SAMPLE_CPU].events) == 0)
		painter->sample_id = type->id;
	if (is_setting(type))
		return painter->kind == SAMPLE_CPU ? &painter->sample_id : NULL;
	return samples_kind(type->name) == painter->kind ? painter : NULL;
}

/* The JVM writes it as "20 ms". */
static int64_t parse_period(struct arena *arena, const char *text)
{
	const char *space = text ? strchr(text, ' ') : NULL;
	struct problem ignored;
	int64_t period = 0;

	text = space ? arena_printf(arena, "%.*s%s", (int)(space - text), text, space + 1) : text;
	return text && unit_parse_duration(text, &period, &ignored) ? period : 0;
}

static enum jfr_status find_period(struct painter *painter, struct jfr_reader *reader, struct origin *origin)
{
	static const char *const fields[] = {"id", "name", "value", NULL};
	struct jfr_event event;
	struct value setting;

	while (jfr_next_event(reader, &event) == JFR_OK) {
		if (event.type->choice == painter)
			continue;
		arena_reset(&painter->arena);
		enum jfr_status status =
			jfr_decode(reader, &event, &(struct jfr_shape){fields}, &painter->arena, &setting);
		const char *name = field_text(&setting, "name");

		if (status)
			return status;
		if ((uint64_t)field_number(&setting, "id") != painter->sample_id || !name ||
		    strcmp(name, "period") != 0)
			continue;
		int64_t period = parse_period(&painter->arena, field_text(&setting, "value"));

		origin->period = period > 0 ? period : origin->period;
	}
	jfr_rewind(reader);
	return JFR_OK;
}

static void add_sample(struct painter *painter, struct origin *origin, const struct sample *sample)
{
	struct stacks_frame *frames = arena_array(&painter->arena, sample->frames.length + 2, sizeof(*frames));
	int64_t weight = sample->weight;
	size_t depth = 0;

	if (!frames)
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	if (sample->class)
		frames[depth++].method = arena_printf(&painter->arena, "[%s]", sample->class);
	for (size_t i = 0; i < sample->frames.length; i++) {
		const struct value *frame = &sample->frames.items[i];
		const char *class = field_text(frame, "class");

		frames[depth++] = (struct stacks_frame){class ? class : "<unloaded>", field_text(frame, "method"), NULL,
		                                        field_number(frame, "line")};
	}
	if (sample->is_truncated)
		frames[depth++].method = "[truncated]";
	if (sample->kind == SAMPLE_CPU) {
		weight = sample->period ? sample->period : origin->period ? origin->period : PERIOD_DEFAULT;
		origin->lacks_period |= !sample->period && !origin->period;
	}
	origin->has_samples = true;
	origin->has_cut_stacks |= sample->is_truncated;
	stacks_add(painter->stacks,
	           stacks_intern(painter->stacks, frames, depth, sample->kind == SAMPLE_CPU && !sample->frames.length),
	           origin->source, 1, weight);
}

static enum jfr_status read_chunk(struct jfr_reader *reader, size_t file, void *data)
{
	struct painter *painter = data;
	struct origin *origin = &painter->origins[file];
	enum jfr_status status = samples_begin_chunk(&painter->sampler, reader, file);
	struct jfr_event event;
	struct sample sample;

	if (!origin->source)
		origin->source = stacks_add_source(painter->stacks, NULL, painter->cli->words[file], false);
	if (!status && painter->kind == SAMPLE_CPU)
		status = find_period(painter, reader, origin);
	while (!status && (status = jfr_next_event(reader, &event)) == JFR_OK) {
		if (event.type->choice != painter)
			continue;
		arena_reset(&painter->arena);
		status = samples_read(&painter->sampler, reader, &event, &painter->arena, &sample);
		if (!status && sample.weight)
			add_sample(painter, origin, &sample);
	}
	return status;
}

static void add_notes(const struct painter *painter, const struct origin *origin)
{
	if (!origin->has_samples)
		stacks_add_note(painter->stacks, origin->source,
		                arena_printf(&painter->cli->arena, "there are no %s events to draw",
		                             kinds[painter->kind].events));
	if (origin->lacks_period)
		stacks_add_note(painter->stacks, origin->source,
		                "the recording does not say how often it sampled, so each sample counts as 20ms");
	if (origin->has_cut_stacks)
		stacks_add_note(painter->stacks, origin->source,
		                "the JVM cut deep stacks short; -XX:FlightRecorderOptions=stackdepth=N keeps more");
}

/* The period is from the earliest start, and as long as the longest file. */
static void show(const struct painter *painter, const struct files *files)
{
	int64_t began = INT64_MAX;
	int64_t duration = 0;
	int64_t period = -1;

	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->list[i];

		if (file->failure)
			stacks_add_gap(painter->stacks,
			               arena_printf(&painter->cli->arena, "%s %s", file->path, file->failure));
		if (!file->chunks)
			continue;
		add_notes(painter, &painter->origins[i]);
		began = MIN(began, file->start);
		duration = MAX(duration, file->duration);
		period = period < 0 || period == painter->origins[i].period ? painter->origins[i].period : 0;
	}
	stacks_set_period(painter->stacks, began, duration, period);
	stacks_show(painter->stacks);
}

void flame_run(struct cli *cli)
{
	enum stacks_kind kind = stacks_kind_chosen(cli);
	struct painter painter = {cli, .arena = ARENA(LIMIT_JFR_EVENT_MEMORY), .sampler.depth = LIMIT_STACK_DEPTH,
	                          .origins = arena_array(&cli->arena, (size_t)cli->word_count, sizeof(struct origin))};
	struct files files = {cli, {.filter = select_type, .data = &painter}, read_chunk};
	bool has_samples = false;

	while (painter.kind < SAMPLE_KINDS && kinds[painter.kind].kind != kind)
		painter.kind++;
	if (painter.kind == SAMPLE_KINDS)
		cli_exit(EXIT_USAGE, "a recording has no samples of the kind %s; take cpu, alloc or lock",
		         stacks_kind_name(kind));
	if (!painter.origins)
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	painter.stacks = stacks_open(cli, kind, "file");
	files_read(&files);
	for (size_t i = 0; i < files.count; i++)
		has_samples |= painter.origins[i].has_samples;
	if (has_samples) {
		show(&painter, &files);
	} else {
		if (files.read_count)
			cli_note("there are no %s events to draw; `omis jfr summary` lists what there is",
			         kinds[painter.kind].events);
		cli_raise_status(cli, EXIT_SOME_FAILED);
		files_complain(&files);
	}
	stacks_close(painter.stacks);
	samples_free(&painter.sampler);
	arena_free(&painter.arena);
}
