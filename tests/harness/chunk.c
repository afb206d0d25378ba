#include "tests/harness/chunk.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

/* The tree of the metadata, and the strings that it names by their places. */
struct tree {
	struct buffer strings, elements;
	uint64_t count;
};

static void add_number(struct buffer *out, uint64_t number)
{
	for (int i = 0; i < 8 && number >= 0x80; i++, number >>= 7)
		buffer_add_char(out, (char)(number | 0x80));
	buffer_add_char(out, (char)number);
}

static void add_text(struct buffer *out, const char *text, size_t length)
{
	buffer_add_char(out, 3);
	add_number(out, length);
	buffer_add(out, text, length);
}

static void add_words(struct buffer *out, const char *words)
{
	for (size_t length; *(words += strspn(words, " ")); words += length) {
		length = strcspn(words, " ");
		if (*words == '\'')
			add_text(out, words + 1, length - 1);
		else if (*words != '#')
			add_number(out, strtoull(words, NULL, 10));
		for (size_t i = 1; *words == '#' && i + 1 < length; i += 2)
			buffer_add_char(out, (char)(16 * text_hex_digit(words[i]) + text_hex_digit(words[i + 1])));
	}
}

/* The size takes four bytes whatever it is, as a JVM may write it. Frees the body. */
static size_t add_record(struct chunk *chunk, struct buffer *body)
{
	size_t size = body->length + 4;

	if (!chunk->bytes.length)
		buffer_add_repeated(&chunk->bytes, 0, CHUNK_HEADER_BYTES);
	for (int i = 0; i < 4; i++)
		buffer_add_char(&chunk->bytes, (char)((size >> 7 * i & 0x7F) | (i < 3 ? 0x80 : 0)));
	buffer_add(&chunk->bytes, body->data, body->length);
	buffer_free(body);
	return chunk->bytes.length - size;
}

size_t chunk_add_event(struct chunk *chunk, const char *words)
{
	struct buffer body = {0};

	add_words(&body, words);
	return add_record(chunk, &body);
}

size_t chunk_add_constants(struct chunk *chunk, const char *words)
{
	struct buffer body = {0};

	add_words(&body, "1 0 0");
	add_number(&body, chunk->pools ? chunk->pools - chunk->bytes.length : 0);
	add_words(&body, "#00");
	add_words(&body, words);
	return chunk->pools = add_record(chunk, &body);
}

/* Up to any of the `stops`. */
static void name_part(struct tree *tree, const char *text, const char *stops)
{
	add_text(&tree->strings, text, strcspn(text, stops));
	add_number(&tree->elements, tree->count++);
}

static void add_attribute(struct tree *tree, const char *key, const char *value, const char *stops)
{
	name_part(tree, key, "");
	name_part(tree, value, stops);
}

static void begin_element(struct tree *tree, const char *tag, uint64_t attribute_count)
{
	name_part(tree, tag, "");
	add_number(&tree->elements, attribute_count);
}

static bool has(const char *word, char mark)
{
	return memchr(word, mark, strcspn(word, " \n")) != NULL;
}

static void add_field(struct tree *tree, const char *word)
{
	begin_element(tree, "field", 2U + has(word, '[') + has(word, '*'));
	add_attribute(tree, "name", word, ":");
	add_attribute(tree, "class", strchr(word, ':') + 1, "[*@ \n");
	if (has(word, '['))
		add_attribute(tree, "dimension", "1", "");
	if (has(word, '*'))
		add_attribute(tree, "constantPool", "true", "");
	add_number(&tree->elements, has(word, '@'));
	if (!has(word, '@'))
		return;
	begin_element(tree, "annotation", 1U + has(word, '='));
	add_attribute(tree, "class", strchr(word, '@') + 1, "= \n");
	if (has(word, '='))
		add_attribute(tree, "value", strchr(word, '=') + 1, " \n");
	add_number(&tree->elements, 0);
}

static const char *next_word(const char *word)
{
	word += strcspn(word, " \n");
	return word + (*word == ' ');
}

static void add_type(struct tree *tree, const char *line)
{
	const char *first = next_word(next_word(line));
	bool is_marked = *first != '\n' && !has(first, ':');
	size_t count = 0;

	begin_element(tree, "class", 2U + is_marked);
	add_attribute(tree, "id", line, " ");
	add_attribute(tree, "name", next_word(line), " \n");
	if (is_marked) {
		add_attribute(tree, *first == 'e' ? "superType" : "simpleType",
		              *first == 'e' ? "jdk.jfr.Event" : "true", "");
		first = next_word(first);
	}
	for (const char *word = first; *word != '\n'; word = next_word(word))
		count++;
	add_number(&tree->elements, count);
	for (const char *word = first; *word != '\n'; word = next_word(word))
		add_field(tree, word);
}

void chunk_declare(struct chunk *chunk, const char *types)
{
	struct tree tree = {0};
	struct buffer body = {0};
	size_t count = 0;

	for (const char *at = types; *at; at++)
		count += *at == '\n';
	begin_element(&tree, "root", 0);
	add_number(&tree.elements, 1);
	begin_element(&tree, "metadata", 0);
	add_number(&tree.elements, count);
	for (const char *line = types; *line; line = strchr(line, '\n') + 1)
		add_type(&tree, line);
	add_words(&body, "0 0 0 1");
	add_number(&body, tree.count);
	buffer_add(&body, tree.strings.data, tree.strings.length);
	buffer_add(&body, tree.elements.data, tree.elements.length);
	chunk->metadata = add_record(chunk, &body);
	buffer_free(&tree.strings);
	buffer_free(&tree.elements);
}

void chunk_flush(struct chunk *chunk, uint8_t generation)
{
	struct buffer header = {0};
	char words[256];

	if (!chunk->bytes.length)
		buffer_add_repeated(&chunk->bytes, 0, CHUNK_HEADER_BYTES);
	snprintf(words, sizeof(words),
	         "#464c520000020001%016zx%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016x%016x%016x%02x000001",
	         chunk->bytes.length, chunk->pools, chunk->metadata, CHUNK_START, 1000000000, 1000, 2000000000,
	         generation);
	add_words(&header, words);
	memcpy(chunk->bytes.data, header.data, header.length);
	buffer_free(&header);
}
