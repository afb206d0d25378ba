/* What the parts of the reader share. */
#ifndef PROTOCOL_JFR_READER_H
#define PROTOCOL_JFR_READER_H

#include "protocol/base/problem.h"
#include "protocol/jfr/cursor.h"

#define READER_HEADER_BYTES 68

enum record_type {
	RECORD_METADATA,
	RECORD_CHECKPOINT,
	RECORD_UNDECLARED, /* stands for any id that the metadata lacks */
	RECORD_TYPES,
};

/* The types that have a brief form. */
enum type_role {
	ROLE_NONE,
	ROLE_NAMED, /* its first part, or else its second */
	ROLE_DOTTED,
	ROLE_CLASS,
	ROLE_METHOD, /* class, name */
	ROLE_FRAME,  /* method, line, kind */
	ROLE_STACK,  /* frames, truncated */
};

#define ROLE_PARTS 3

struct metadata {
	struct arena arena;
	uint64_t position; /* in the chunk, of the record that this came from; 0 for none */
	struct jfr_type *types;
	size_t count;
	const struct jfr_type **slots; /* by id */
	size_t mask;
	const struct jfr_type *string;
	struct jfr_type bookkeeping[RECORD_TYPES];
};

struct constant {
	uint64_t type, key;
	const uint8_t *bytes; /* NULL in a free slot */
	uint64_t offset;      /* in the file */
	size_t length;
};

struct pools {
	struct arena arena; /* the checkpoints, as they are in the file */
	uint64_t position;  /* in the chunk, of the newest one that has been read */
	struct constant *slots;
	size_t capacity, count;
	enum jfr_status status; /* a failure lasts for the chunk, so that each event does not read them again */
	struct problem problem;
};

struct jfr_reader {
	struct jfr_options options;
	struct jfr_chunk chunk;
	uint64_t metadata_position, pools_position; /* as the header last said */
	uint64_t start_ticks;
	double ticks_per_nanosecond;
	uint64_t next;    /* the offset of the next record */
	uint64_t awaited; /* the end of a live chunk when it last had an event of a type that was not declared yet */
	uint8_t *window;
	uint64_t window_offset;
	size_t window_length, window_capacity;
	struct metadata metadata;
	struct pools pools;
	struct problem problem;
};

/* The seed is an address, so that a file cannot choose keys that collide. */
static inline size_t reader_hash(const struct jfr_reader *reader, uint64_t key)
{
	key = (key ^ (uintptr_t)reader) * UINT64_C(0x9E3779B97F4A7C15);
	key = (key ^ key >> 32) * UINT64_C(0xD6E8FEB86659FD93);
	return key >> 32;
}

/* Each gives its status, and words the error. */
enum jfr_status reader_damaged(struct jfr_reader *reader, uint64_t offset, const char *why);
enum jfr_status reader_too_large(struct jfr_reader *reader, uint64_t offset, const char *what);

/* The fields of an event, valid until the reader's next call. */
enum jfr_status reader_view(struct jfr_reader *reader, const struct jfr_event *event, struct cursor *fields);
/* Copies the record of this type that lies between two positions in the chunk, at the first. Leaves the window alone.
 */
enum jfr_status reader_copy(struct jfr_reader *reader, enum record_type type, uint64_t position, uint64_t end,
                            struct arena *arena, struct cursor *record);

/* Reads the metadata that the header names, unless it has. */
enum jfr_status metadata_update(struct jfr_reader *reader);
const struct jfr_type *metadata_find(const struct jfr_reader *reader, uint64_t id);
void metadata_forget(struct metadata *metadata);

/* Reads the checkpoints that are new. */
enum jfr_status pools_update(struct jfr_reader *reader);
const struct constant *pools_find(const struct jfr_reader *reader, uint64_t type, uint64_t key);
void pools_forget(struct pools *pools);

#endif
