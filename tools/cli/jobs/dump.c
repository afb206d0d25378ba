/* omis heap --dump */
#include "tools/cli/jobs/download.h"

void heap_dump(struct turns *turns)
{
	struct cli *cli = turns->cli;
	const char *directory = cli->flags[FLAG_DIRECTORY]
	                                ? arena_printf(&cli->arena, ", %s", job_quote(cli, cli->flags[FLAG_DIRECTORY]))
	                                : "";
	const struct omis_row *row;

	download_prepare(cli);
	for (size_t i = 0; turns_include(turns, i); i++) {
		struct omis_reply *reply = turns_send(
			turns, arena_printf(&cli->arena, ":jvm_dump_heap(%s%s)", turns->lists[i], directory));

		for (size_t at = 0; (row = job_next(reply, "jvm_dump_heap", &at));)
			download_take(turns, row, "hprof");
		if (!reply)
			download_explain(cli);
		omis_reply_free(reply);
	}
}
