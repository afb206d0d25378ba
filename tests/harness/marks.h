/* Lines of the workloads, by the comments that mark them. */
#ifndef TESTS_HARNESS_MARKS_H
#define TESTS_HARNESS_MARKS_H

/* Their directory, as a whole path. */
const char *marks_sources(void);
/* The line of CLASS.java that ends with "// @MARK". */
int mark_line(const char *class, const char *mark);
#define LEDGER(mark) mark_line("Ledger", mark)

#endif
