#include "lang/tally/stacks.h"

#include <stdio.h>
#include <string.h>

#include "protocol/base/containers.h"

enum {
	FRAME_CLASS,
	FRAME_METHOD,
	FRAME_FILE,
	FRAME_LINE,
	FRAME_NATIVE,
	FRAME_FIELDS,
	LABEL_LONGEST = 300,
};

static const char *const kind_names[PROFILE_KINDS] = {"cpu", "wall", "alloc", "lock"};
static const struct {
	const char *name;
	enum value_type type;
} fields[FRAME_FIELDS] = {
	{"class", VALUE_STRING}, {"method", VALUE_STRING}, {"file", VALUE_STRING},
	{"line", VALUE_INT},     {"native", VALUE_BOOL},
};

struct stack_frame {
	UT_hash_handle hh;
	uint32_t number;
	char key[]; /* its three texts, each with a NUL, and then its line */
};

struct share {
	struct share *next;
	uint64_t jvm;
	int64_t samples, amount;
};

struct stack {
	UT_hash_handle hh;
	struct share *shares; /* in order of JVM */
	uint32_t count;
	uint32_t key[]; /* twice the kind, plus 1 if it failed; and then the frames */
};

enum profile_kind profile_kind_named(const char *name)
{
	enum profile_kind kind = 0;

	while (kind < PROFILE_KINDS && strcmp(kind_names[kind], name) != 0)
		kind++;
	return kind;
}

const char *profile_kind_name(enum profile_kind kind)
{
	return kind_names[kind];
}

struct value profile_amount(enum profile_kind kind, int64_t amount)
{
	return value_number(kind == PROFILE_ALLOC ? VALUE_SIZE : VALUE_DURATION, amount);
}

static struct value typed_field(const struct value *record, const char *name, enum value_type type)
{
	const struct value *field = value_field(record, name);

	return field && field->type == type ? *field : VALUE_OF_NULL;
}

/* Its texts are those in its key. */
static struct stack_frame *add_frame(struct stack_table *table, const struct buffer *key, const struct value *values)
{
	struct stack_frame *frame = arena_alloc(&table->arena, sizeof(*frame) + key->length);
	struct value *items = arena_array(&table->arena, (size_t)2 * FRAME_FIELDS, sizeof(*items));
	struct value *records = arena_grow(&table->arena, table->records, table->frame_count, sizeof(*records));

	if (!frame || !items || !records)
		return NULL;
	table->records = records;
	const char *text = memcpy(frame->key, key->data, key->length);

	for (size_t i = 0; i < FRAME_FIELDS; i++) {
		items[2 * i] = value_string(fields[i].name);
		items[2 * i + 1] = values[i].type == VALUE_STRING ? value_string(text) : values[i];
		text += i < FRAME_LINE ? strlen(text) + 1 : 0;
	}
	HASH_ADD_KEYPTR(hh, table->frames, frame->key, key->length, frame);
	if (!HASH_ADDED(frame))
		return NULL;
	records[table->frame_count] = value_record(items, FRAME_FIELDS);
	frame->number = ++table->frame_count;
	return frame;
}

uint32_t stacks_frame(struct stack_table *table, const struct value *record)
{
	struct value values[FRAME_FIELDS];
	struct stack_frame *frame = NULL;
	struct buffer key = {0};

	for (size_t i = 0; i < FRAME_FIELDS; i++) {
		values[i] = typed_field(record, fields[i].name, fields[i].type);
		if (i < FRAME_LINE)
			buffer_add(&key, values[i].text ? values[i].text : "",
			           values[i].text ? strlen(values[i].text) + 1 : 1);
		else
			buffer_add(&key, &values[i].number, sizeof(values[i].number));
	}
	if (!key.failed)
		HASH_FIND(hh, table->frames, key.data, key.length, frame);
	if (!frame && !key.failed)
		frame = add_frame(table, &key, values);
	buffer_free(&key);
	return frame ? frame->number : 0;
}

uint32_t stacks_label(struct stack_table *table, const char *text)
{
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	const char *label = arena_printf(&scratch, "[%.*s]", LABEL_LONGEST, text);
	const struct value items[] = {value_string("method"), value_string_repaired(&scratch, label, strlen(label)),
	                              value_string("native"), value_bool(false)};
	struct value record = value_record(items, COUNT_OF(items) / 2);
	uint32_t number = stacks_frame(table, &record);

	arena_free(&scratch);
	return number;
}

struct stack *stacks_find(struct stack_table *table, enum profile_kind kind, bool failed, const uint32_t *frames,
                          size_t count)
{
	uint32_t key[1 + LIMIT_STACK_DEPTH];
	size_t size = (1 + count) * sizeof(*key);
	struct stack *stack;

	key[0] = 2 * kind + failed;
	for (size_t i = 0; i < count; i++)
		if (i == LIMIT_STACK_DEPTH || !(key[1 + i] = frames[i]))
			return NULL;
	// NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it loses count of the bytes that are set
	HASH_FIND(hh, table->stacks, key, size, stack);
	if (stack || !(stack = arena_alloc(&table->arena, sizeof(*stack) + size)))
		return stack;
	stack->count = (uint32_t)count;
	memcpy(stack->key, key, size);
	HASH_ADD_KEYPTR(hh, table->stacks, stack->key, size, stack);
	return HASH_ADDED(stack) ? stack : NULL;
}

static int64_t add_up(int64_t sum, int64_t more)
{
	return more < 0 ? sum : more > INT64_MAX - sum ? INT64_MAX : sum + more;
}

bool stacks_count(struct stack_table *table, struct stack *stack, uint64_t jvm, int64_t samples, int64_t amount)
{
	struct share **place = &stack->shares;

	while (*place && (*place)->jvm < jvm)
		place = &(*place)->next;
	if (!*place || (*place)->jvm != jvm) {
		struct share *share = arena_take(&table->arena, sizeof(*share));

		if (!share)
			return false;
		*share = (struct share){*place, jvm};
		*place = share;
	}
	(*place)->samples = add_up((*place)->samples, samples);
	(*place)->amount = add_up((*place)->amount, amount);
	return true;
}

static bool merge_shares(struct stack_table *table, struct stack *stack, struct value shares, uint64_t jvm)
{
	enum value_type unit = profile_amount(stack->key[0] / 2, 0).type;

	for (const struct value *share = shares.items; share < shares.items + shares.length; share++) {
		struct value owner = typed_field(share, "jvm", VALUE_TOKEN);
		struct token token = token_of_jvm(jvm);

		if ((!jvm && !(owner.text && token_parse(owner.text, owner.length, &token) && token.jvm)) ||
		    !stacks_count(table, stack, token.jvm, typed_field(share, "samples", VALUE_INT).number,
		                  typed_field(share, "value", unit).number))
			return false;
	}
	return true;
}

bool stacks_merge(struct stack_table *table, const struct value *row, uint64_t jvm)
{
	struct value name = typed_field(row, "kind", VALUE_STRING);
	struct value frames = typed_field(row, "frames", VALUE_LIST);
	struct value shares = typed_field(row, "jvms", VALUE_LIST);
	enum profile_kind kind = profile_kind_named(name.text ? name.text : "");
	uint32_t numbers[LIMIT_STACK_DEPTH];

	if (kind == PROFILE_KINDS || frames.length > LIMIT_STACK_DEPTH || !shares.length)
		return false;
	for (size_t i = 0; i < frames.length; i++)
		numbers[i] = stacks_frame(table, &frames.items[i]);
	struct stack *stack =
		stacks_find(table, kind, typed_field(row, "failed", VALUE_BOOL).number, numbers, frames.length);

	return stack && merge_shares(table, stack, shares, jvm);
}

static void write_stack(const struct stack_table *table, const struct stack *stack, struct answer *answer)
{
	struct arena *arena = &answer->arena;
	struct value *frames = arena_array(arena, stack->count, sizeof(*frames));
	struct value shares = value_list(NULL, 0);
	enum profile_kind kind = stack->key[0] / 2;
	struct share sum = {0};

	for (size_t i = 0; frames && i < stack->count; i++)
		frames[i] = table->records[stack->key[1 + i] - 1];
	for (const struct share *share = stack->shares; share; share = share->next) {
		struct value record = value_record(NULL, 0);
		struct token jvm = token_of_jvm(share->jvm);

		value_add_field(arena, &record, "jvm", value_token(token_format(arena, &jvm)));
		value_add_field(arena, &record, "samples", value_int(share->samples));
		value_add_field(arena, &record, "value", profile_amount(kind, share->amount));
		value_append(arena, &shares, record);
		sum.samples = add_up(sum.samples, share->samples);
		sum.amount = add_up(sum.amount, share->amount);
	}
	answer_set(answer, "kind", value_string(kind_names[kind]));
	answer_set(answer, "frames", value_list(frames, stack->count));
	answer_number(answer, "samples", sum.samples);
	answer_set(answer, "value", profile_amount(kind, sum.amount));
	answer_set(answer, "failed", value_bool(stack->key[0] % 2));
	answer_set(answer, "jvms", shares);
	answer->encoder.shares_records_of = FRAME_FIELDS;
	answer_row(answer, token_of_jvm(stack->shares->jvm));
}

void stacks_write(struct stack_table *table, struct answer *answer)
{
	for (const struct stack *stack = table->stacks; stack; stack = stack->hh.next)
		if (stack->shares)
			write_stack(table, stack, answer);
}

void stacks_free(struct stack_table *table)
{
	HASH_CLEAR(hh, table->frames);
	HASH_CLEAR(hh, table->stacks);
	arena_free(&table->arena);
	*table = STACK_TABLE(table->arena.limit);
}
