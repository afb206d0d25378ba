/*
 * The names of monitored objects:
 *
 *   n_1  j_13  r_4  t_27_j_13  l_2_j_13  o_9_j_13
 *   c_java/util/Map$Entry_j_13           every loader's class of that name
 *   c_com/shop/Cart_l_2_j_13             one loader's
 *   m_com/shop/Cart/total/5f0c1e2a_j_13  class, name, hash of the descriptor; may name a loader too
 */
#ifndef PROTOCOL_DATA_TOKEN_H
#define PROTOCOL_DATA_TOKEN_H

#include <stdint.h>

#include "protocol/base/arena.h"

/* These numbers are on the wire: append only. */
enum kind {
	KIND_NONE,
	KIND_NODE,
	KIND_JVM,
	KIND_THREAD,
	KIND_CLASS,
	KIND_METHOD,
	KIND_OBJECT,
	KIND_LOADER,
	KIND_REQUEST,
};

#define KIND_BIT(kind) (1U << (kind))

/* Node K numbers from K times this when it cannot ask the NDU, whose own numbers stay below it. */
#define TOKEN_NODE_RANGE UINT64_C(1000000000)

struct token {
	enum kind kind;
	bool has_loader;  /* of a class or method; the loader is in `number` */
	uint64_t number;  /* of a node, request, thread, object or loader */
	uint64_t jvm;     /* 0 for nodes and requests */
	const char *name; /* of a class or method, still escaped; borrowed, with no NUL after it */
	size_t name_length;
};

bool token_parse(const char *text, size_t length, struct token *token);
/* KIND_NONE for text that is no token. It borrows the text. */
struct token token_of_text(const char *text);
/* "" for KIND_NONE. */
const char *token_format(struct arena *arena, const struct token *token);

struct token token_of_node(uint64_t number);
struct token token_of_jvm(uint64_t number);
struct token token_of_request(uint64_t number);
struct token token_of_thread(uint64_t jvm, uint64_t id);
/* Escapes `name` into the arena. */
struct token token_of_name(struct arena *arena, enum kind kind, uint64_t jvm, const char *name);
const char *token_unescaped_name(struct arena *arena, const struct token *token);

/* The order of a reply: by JVM, then kind, then name and number. */
int token_compare(const struct token *a, const struct token *b);

bool kind_is_inside_jvm(enum kind kind);
const char *kind_name(enum kind kind);
const char *kind_plural(enum kind kind);

#endif
