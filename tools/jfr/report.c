/* omis jfr report */
#include <stdio.h>

#include "protocol/limits.h"
#include "tools/jfr/findings.h"
#include "tools/jfr/sheet.h"
#include "tools/jfr/subcommands.h"

#define SERVICE "jfr_report"
#define LINES_DEFAULT 10
#define COLUMNS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum layout {
	LAYOUT_TIMES,
	LAYOUT_SIZES,
	LAYOUT_COUNTS,
	LAYOUT_CODE_HEAPS,
};

static const struct section {
	const char *name, *title, *key;
	enum layout layout;
	enum topic topic; /* TOPIC_NONE: it is left out when it is empty */
	const char *events, *none;
} sections[TALLY_END] = {
	[TALLY_PAUSES] = {"gc_pauses", "GC pauses", "collection", LAYOUT_TIMES, TOPIC_GC, "jdk.GarbageCollection",
                          "There was no collection."},
	[TALLY_CLASSES] = {"allocation_by_class", "Allocation by class", "class", LAYOUT_SIZES, TOPIC_ALLOCATION,
                           "jdk.ObjectAllocationSample or jdk.ObjectAllocationInNewTLAB", "No allocation was sampled."},
	[TALLY_THREADS] = {"allocation_by_thread", "Allocation by thread", "thread", LAYOUT_SIZES, TOPIC_NONE},
	[TALLY_SITES] = {"allocation_by_site", "Allocation by site", "site", LAYOUT_SIZES, TOPIC_NONE},
	[TALLY_METHODS] = {"hot_methods", "Hot methods", "method", LAYOUT_COUNTS, TOPIC_CPU, "jdk.ExecutionSample",
                           "No thread was caught running Java code."},
	[TALLY_LOCKS] = {"contended_locks", "Contended locks", "lock", LAYOUT_TIMES, TOPIC_LOCKS,
                         "jdk.JavaMonitorEnter",
                         "No thread waited for a lock for as long as the recording's threshold."},
	[TALLY_COMPILATIONS] = {"compilation", "Compilation", "method", LAYOUT_TIMES, TOPIC_COMPILATION,
                                "jdk.Compilation", "No compilation took as long as the recording's threshold."},
	[TALLY_DEOPTIMIZATIONS] = {"deoptimization", "Deoptimization", "method", LAYOUT_COUNTS, TOPIC_NONE},
	[TALLY_CODE_HEAPS] = {"code_cache", "Code cache, at its fullest", "heap", LAYOUT_CODE_HEAPS, TOPIC_CODE_CACHE,
                              "jdk.CodeCacheStatistics", "It was not measured in this time."},
	[TALLY_OPERATIONS] = {"vm_operations", "VM operations", "operation", LAYOUT_TIMES, TOPIC_OPERATIONS,
                              "jdk.ExecuteVMOperation", "There was none."},
};

static void print_title(const struct cli *cli, const char *before, const char *title)
{
	if (!cli->flags[FLAG_JSON])
		printf("%s%s%s%s\n", before, style(STYLE_BOLD), title, style(STYLE_PLAIN));
}

static void print_findings(struct cli *cli, const struct study *study)
{
	struct sheet sheet = {cli, SERVICE, "findings", COLUMNS("kind", "text", "file", "files")};
	struct arena *arena = &cli->arena;
	size_t count;
	const struct finding *findings = findings_make(study, &count);

	print_title(cli, "", "Findings");
	if (!count && !cli->flags[FLAG_JSON])
		puts("Nothing stands out in the events that were recorded.");
	for (size_t i = 0; i < count; i++) {
		const struct finding *finding = &findings[i];

		if (cli->flags[FLAG_JSON]) {
			sheet_add(&sheet,
			          (struct value[]){value_string(finding->kind), sheet_text(arena, finding->text),
			                           finding->path ? sheet_text(arena, finding->path) : VALUE_OF_NULL,
			                           value_int((int64_t)finding->file_count)});
			continue;
		}
		printf("- %s", sheet_safe(arena, finding->text));
		if (finding->path && finding->file_count > 1)
			printf(" This is %s, the worst of %zu files.", sheet_safe(arena, finding->path),
			       finding->file_count);
		else if (finding->path && study->files.read_count > 1)
			printf(" This is only %s.", sheet_safe(arena, finding->path));
		putchar('\n');
	}
}

static struct value share_of(double part, double whole)
{
	return whole > 0 ? value_real(VALUE_SHARE, part / whole) : VALUE_OF_NULL;
}

static struct value known(bool is_known, struct value value)
{
	return is_known ? value : VALUE_OF_NULL;
}

static void print_files(struct cli *cli, const struct study *study)
{
	struct sheet sheet = {
		cli, SERVICE, "files",
		COLUMNS("duration", "cpu", "paused", "allocated_per_s", "blocked", "compiled", "compile_time", "file")};

	print_title(cli, "\n", "Recordings");
	for (const struct figures *figures = study->figures; figures < study->figures + study->files.count; figures++) {
		const bool *has = figures->is_recorded;
		const struct file *file = figures->file;
		int64_t rate = figures_whole(figures_rate(figures, figures->allocated));
		const struct value cells[] = {
			value_number(VALUE_DURATION, file->duration),
			share_of(figures->jvm_load, (double)figures->load_count),
			known(has[TOPIC_GC], share_of((double)figures->paused, (double)file->duration)),
			known(has[TOPIC_ALLOCATION], value_number(VALUE_SIZE, rate)),
			known(has[TOPIC_LOCKS], value_number(VALUE_DURATION, figures->blocked)),
			known(figures->compiled_count, value_int(figures->compiled_count)),
			known(figures->compiled_count, value_number(VALUE_DURATION, figures->compile_time)),
			sheet_text(&cli->arena, file->path),
		};

		if (file->chunks)
			sheet_add(&sheet, cells);
	}
	sheet_print(&sheet);
}

/* The name comes last, since it may be long. */
static void print_tally(struct cli *cli, const struct section *section, const struct sums *sums, int64_t lines)
{
	const char *const *const columns[] = {
		[LAYOUT_TIMES] = COLUMNS("count", "total", "longest", section->key),
		[LAYOUT_SIZES] = COLUMNS("share", "size", section->key),
		[LAYOUT_COUNTS] = COLUMNS("share", "count", section->key),
		[LAYOUT_CODE_HEAPS] = COLUMNS("share", "used", "size", "times_full", section->key),
	};
	struct sheet sheet = {cli, SERVICE, section->name, columns[section->layout]};

	for (const struct sum *sum = sums->first; sum && lines--; sum = sum->hh.next) {
		struct value name = value_string(sum->name);
		struct value share = share_of((double)sum->total, (double)sums->total);
		const struct value *const cells[] = {
			[LAYOUT_TIMES] =
				(struct value[]){value_int(sum->count), value_number(VALUE_DURATION, sum->total),
		                                 value_number(VALUE_DURATION, sum->most), name},
			[LAYOUT_SIZES] = (struct value[]){share, value_number(VALUE_SIZE, sum->total), name},
			[LAYOUT_COUNTS] = (struct value[]){share, value_int(sum->count), name},
			[LAYOUT_CODE_HEAPS] =
				(struct value[]){share_of((double)sum->most, (double)sum->total),
		                                 value_number(VALUE_SIZE, sum->most),
		                                 value_number(VALUE_SIZE, sum->total), value_int(sum->count), name},
		};

		sheet_add(&sheet, cells[section->layout]);
	}
	sheet_print(&sheet);
}

/* Says why a table is empty, or which files it leaves out. */
static void print_lack(struct cli *cli, const struct study *study, const struct section *section, bool is_empty)
{
	struct sheet sheet = {cli, SERVICE, "notes", COLUMNS("about", "files_lacking", "text")};
	const char *text = is_empty ? section->none : NULL;
	const char *first = NULL;
	size_t lacking = 0;

	for (size_t i = 0; i < study->files.count; i++)
		if (study->files.list[i].chunks && !study->figures[i].is_recorded[section->topic] && !lacking++)
			first = study->files.list[i].path;
	if (lacking == study->files.read_count)
		text = arena_printf(&cli->arena, "Not recorded: this needs %s events, as the `profile` settings give.",
		                    section->events);
	else if (lacking)
		text = arena_printf(&cli->arena, "Not recorded in %zu of %zu files, such as %s: this needs %s events.",
		                    lacking, study->files.read_count, first, section->events);
	if (text && cli->flags[FLAG_JSON])
		sheet_add(&sheet, (struct value[]){value_string(section->name), value_int((int64_t)lacking),
		                                   sheet_text(&cli->arena, text)});
	else if (text)
		puts(sheet_safe(&cli->arena, text));
}

void report_run(struct cli *cli)
{
	int64_t lines = cli->flags[FLAG_COUNT] ? cli_number(cli, FLAG_COUNT, LIMIT_JFR_KEYS) : LINES_DEFAULT;
	struct study study;

	figures_gather(&study, cli);
	if (study.files.read_count) {
		print_findings(cli, &study);
		print_files(cli, &study);
	}
	for (size_t i = 0; study.files.read_count && i < TALLY_END; i++) {
		if (!study.tallies[i].first && sections[i].topic == TOPIC_NONE)
			continue;
		print_title(cli, "\n", sections[i].title);
		print_tally(cli, &sections[i], &study.tallies[i], lines);
		if (sections[i].topic != TOPIC_NONE)
			print_lack(cli, &study, &sections[i], !study.tallies[i].first);
	}
	files_complain(&study.files);
	figures_free(&study);
}
