/* Writes Flight Recorder chunks from short descriptions, for cases that no JVM would write. */
#ifndef TESTS_HARNESS_CHUNK_H
#define TESTS_HARNESS_CHUNK_H

#include <stdint.h>

#include "protocol/base/buffer.h"

#define CHUNK_START INT64_C(1700000000000000000) /* at tick 1000, with two ticks to the nanosecond */
#define CHUNK_HEADER_BYTES 68

/* It starts zeroed. The caller frees `bytes`. */
struct chunk {
	struct buffer bytes;
	uint64_t metadata, pools;
};

/*
 * A line for each type: "ID NAME [event|simple] FIELD...". A field is "NAME:ID", then "[" for an array, "*" for a
 * constant, and "@ID=VALUE" for an annotation.
 */
void chunk_declare(struct chunk *chunk, const char *types);

/* In these two, a word is a number, a 'string, or #hex for bytes as they are. Each gives the record's offset. */

/* The type's id, then the fields. */
size_t chunk_add_event(struct chunk *chunk, const char *words);
/* The count of pools, and for each its type, its count, and each key and value. */
size_t chunk_add_constants(struct chunk *chunk, const char *words);

/* Writes the header for all that has been added. Generation 0 finishes the chunk. */
void chunk_flush(struct chunk *chunk, uint8_t generation);

/* The JDK's own types for stacks, threads and units, with ids below 100. */
#define CHUNK_JDK_TYPES                                                                                                \
	"10 boolean\n11 byte\n12 short\n13 int\n14 long\n15 char\n16 float\n17 double\n18 java.lang.String\n"          \
	"20 jdk.jfr.Timestamp\n21 jdk.jfr.Timespan\n22 jdk.jfr.DataAmount\n23 jdk.jfr.Percentage\n"                    \
	"24 jdk.jfr.Unsigned\n30 jdk.types.Symbol simple string:18\n31 java.lang.Class name:30* modifiers:13\n"        \
	"32 jdk.types.Method type:31* name:30*\n33 jdk.types.FrameType simple description:18\n"                        \
	"34 jdk.types.StackFrame method:32* lineNumber:13 type:33*\n"                                                  \
	"35 jdk.types.StackTrace truncated:10 frames:34[\n36 java.lang.Thread osName:18 javaName:18 javaThreadId:14\n"

/* Class 1 is a.B and 2 is byte[]. Stack 1 is a.B.leaf, which is native, called from a.B.run:7. Thread 1 is main. */
#define CHUNK_JDK_CONSTANTS                                                                                            \
	"6 30 4 1 'a/B 2 'run 3 'leaf 4 '[B 31 2 1 1 0 2 4 0 32 2 1 1 2 2 1 3 33 2 1 'Native 2 'Inlined "              \
	"35 1 1 #00 2 2 0 1 1 7 2 36 1 1 'os 'main 1"

#endif
