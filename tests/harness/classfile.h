/* Class files that javac does not write. */
#ifndef TESTS_HARNESS_CLASSFILE_H
#define TESTS_HARNESS_CLASSFILE_H

#include "jvmlm/rewrite/bytes.h"

#define CODE(...) ((struct cursor){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

/* In classfile_make's code: the index of the constructor of Object. */
#define CLASSFILE_SUPER 0, 6

struct made_method {
	const char *name; /* <init>()V, or else static with ()I */
	struct cursor code;
	struct cursor handlers; /* eight bytes each */
	const char *descriptor; /* of a static one, in place of that */
	struct cursor lines;    /* four bytes each */
	/* For a table which says that each of its four slots has an object, all through the code. */
	bool names_objects;
};

/* A public class with no stack map. The list ends with a NULL name. */
void classfile_make(const char *name, uint32_t version, const struct made_method *methods, struct buffer *out);
/* A copy with one more field. */
void classfile_add_field(struct cursor in, struct buffer *out);
/* Changes a text in place. Both have the same length. False if it has none. */
bool classfile_replace(struct buffer *file, const char *old, const char *new);

#endif
