#include "tests/harness/marks.h"

#include <limits.h>

#include "tests/harness/process.h"

const char *marks_sources(void)
{
	return realpath("tests/workloads", keep(PATH_MAX));
}

int mark_line(const char *class, const char *mark)
{
	const char *text = read_file(format("%s/%s.java", marks_sources(), class));
	const char *found = strstr(text, format("// @%s\n", mark));

	REQUIRE(found);
	return 1 + (int)(count_in(text, "\n") - count_in(found, "\n"));
}
