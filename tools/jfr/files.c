#include "tools/jfr/files.h"

#include "tools/libomis/recording.h"

int64_t capped_sum(int64_t a, int64_t b)
{
	int64_t sum;

	return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}

static void count_chunk(struct file *file, const struct jfr_chunk *chunk)
{
	if (!file->chunks++) {
		file->start = chunk->start;
		file->major = chunk->major;
		file->minor = chunk->minor;
	}
	file->duration = capped_sum(file->duration, chunk->duration > 0 ? chunk->duration : 0);
	file->size += (int64_t)chunk->size;
}

/* False to stop. */
static bool read_one(struct files *files, size_t index)
{
	struct file *file = &files->list[index];
	struct recording recording;
	enum jfr_status status = JFR_END;

	recording_open(&recording, file->path, files->options);
	while (status == JFR_END && (status = recording_next_chunk(&recording)) == JFR_OK) {
		count_chunk(file, jfr_chunk(recording.reader));
		status = files->read_chunk(recording.reader, index, files->options.data);
	}
	if (status != JFR_OK && status != JFR_END)
		file->failure = arena_string(&files->cli->arena, recording_error(&recording));
	files->read_count += file->chunks > 0;
	recording_close(&recording);
	return status != JFR_OK;
}

void files_read(struct files *files)
{
	struct cli *cli = files->cli;

	if (!cli->word_count)
		cli_exit(EXIT_USAGE, "name one or more Flight Recorder files; see `omis help jfr`");
	for (bool goes_on = true; goes_on && files->count < (size_t)cli->word_count; files->count++) {
		files->list = cli_grow(&cli->arena, files->list, files->count, sizeof(*files->list));
		files->list[files->count] = (struct file){cli->words[files->count]};
		goes_on = read_one(files, files->count);
	}
}

void files_complain(const struct files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		if (files->list[i].failure) {
			cli_note("%s %s", files->list[i].path, files->list[i].failure);
			cli_raise_status(files->cli, EXIT_SOME_FAILED);
		}
	}
}
