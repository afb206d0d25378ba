/* --mbean: the numbers in MBeans' attributes, named by domain, type and attribute, with the other keys as labels. */
#include <string.h>

#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/metrics/labels.h"
#include "tools/metrics/scrape.h"

struct bean {
	const char *domain, *type;
	struct label keys[LIMIT_SCRAPE_LABELS];
	size_t key_count;
};

/* A "#" may be in a name too, but then a key or a quote follows it, or the user adds "#*". */
static const char *action_of(struct cli *cli, char *choice)
{
	char *mark = strrchr(choice, '#');
	char *attributes = mark && !strpbrk(mark, "=:\"") ? mark + 1 : NULL;
	const char *list = "";

	if (attributes)
		*mark = '\0';
	const char *keys = strchr(choice, ':');

	if (!keys || !strpbrk(keys, "=*") || (attributes && !*attributes))
		cli_exit(EXIT_USAGE,
		         "--mbean takes an ObjectName pattern, and may add attributes, as in "
		         "'Catalina:type=ThreadPool,*#currentThreadsBusy,maxThreads'; not \"%s\"",
		         choice);
	for (const char *name; (name = strsep(&attributes, ","));)
		list = arena_printf(&cli->arena, "%s%s%s", list, *list ? ", " : "", job_quote(cli, name));
	return arena_printf(&cli->arena, *list ? "\n  mbean_get([], %s, [%s])" : "\n  mbean_get([], %s%s)",
	                    job_quote(cli, choice), list);
}

const char *mbeans_actions(struct cli *cli)
{
	const char *flag = cli->flags[FLAG_MBEAN];
	char *choices = flag ? arena_copy(&cli->arena, flag, strlen(flag)) : NULL;
	const char *actions = "";
	size_t count = 0;

	for (char *choice; (choice = strsep(&choices, "\n"));) {
		if (++count > LIMIT_SCRAPE_MBEANS)
			cli_exit(EXIT_USAGE, "--mbean may be given %d times at most; use patterns",
			         LIMIT_SCRAPE_MBEANS);
		actions = arena_printf(&cli->arena, "%s%s", actions, action_of(cli, choice));
	}
	return actions;
}

/* Moves past it and its comma. */
static const char *read_value(struct arena *arena, const char **text)
{
	const char *at = *text;
	bool is_quoted = *at == '"';
	struct buffer value = {0};

	for (at += is_quoted; *at && *at != (is_quoted ? '"' : ','); at++) {
		bool is_escape = is_quoted && *at == '\\' && at[1];

		at += is_escape;
		buffer_add(&value, is_escape && *at == 'n' ? "\n" : at, 1);
	}
	at += strcspn(at, ",");
	*text = at + (*at == ',');
	const char *kept = arena_string(arena, buffer_string(&value));

	buffer_free(&value);
	return kept;
}

static void read_name(struct arena *arena, const char *name, struct bean *bean)
{
	const char *at = strchrnul(name, ':');

	*bean = (struct bean){arena_printf(arena, "%.*s", (int)(at - name), name)};
	at += *at == ':';
	for (const char *sign; (sign = strchr(at, '=')) && bean->key_count < LIMIT_SCRAPE_LABELS;) {
		const char *key = arena_printf(arena, "%.*s", (int)(sign - at), at);

		at = sign + 1;
		const char *value = read_value(arena, &at);

		if (strcmp(key, "type") == 0)
			bean->type = value;
		else
			bean->keys[bean->key_count++] = (struct label){key, value};
	}
}

/* The three figures of these that the Java client has go by its names. */
static bool add_buffer_pool(struct scrape *scrape, const struct jvm *jvm, const struct bean *bean,
                            const struct omis_row *row)
{
	static const struct sourced_metric figures[] = {
		{"Count", {"jvm_buffer_pool_used_buffers", GAUGE, "Buffers in a buffer pool."}},
		{"MemoryUsed", {"jvm_buffer_pool_used_bytes", GAUGE, "Memory that a buffer pool uses."}},
		{"TotalCapacity",
	         {"jvm_buffer_pool_capacity_bytes", GAUGE, "Capacity of the buffers in a buffer pool."}},
	};

	if (strcmp(bean->domain, "java.nio") != 0 || !bean->type || strcmp(bean->type, "BufferPool") != 0 ||
	    bean->key_count != 1)
		return false;
	for (size_t i = 0; i < COUNT_OF(figures); i++) {
		if (strcmp(figures[i].source, scrape_text(row, "attribute")) == 0) {
			page_add_value(&scrape->page, &figures[i].metric,
			               labels_add(scrape->arena, jvm->labels, "pool", bean->keys[0].text),
			               omis_row_get(row, "value"));
			return true;
		}
	}
	return false;
}

/* `source` keeps one bean that two patterns match apart from two whose names come out the same. */
static void add_numbers(struct scrape *scrape, const char *name, const char *labels, const char *source,
                        const struct omis_value *value, int depth)
{
	struct arena *arena = scrape->arena;

	if (page_is_number(value)) {
		struct metric metric = {name, UNTYPED, "An attribute of an MBean."};

		page_write(&scrape->page, page_begin(&scrape->page, &metric, labels, source), "", labels,
		           page_number(value));
	}
	for (size_t i = 0;
	     omis_value_type(value) == OMIS_RECORD && depth < LIMIT_SCRAPE_DEPTH && i < omis_value_length(value); i++)
		add_numbers(scrape, arena_printf(arena, "%s_%s", name, labels_word(arena, omis_value_name(value, i))),
		            labels, arena_printf(arena, "%s\n%s", source, omis_value_name(value, i)),
		            omis_value_item(value, i), depth + 1);
}

void mbeans_add(struct scrape *scrape, const struct jvm *jvm, const struct omis_row *row)
{
	const struct omis_value *value = omis_row_get(row, "value");
	const char *attribute = scrape_text(row, "attribute");
	struct arena *arena = scrape->arena;
	struct bean bean;

	if (!page_is_number(value) && omis_value_type(value) != OMIS_RECORD)
		return;
	read_name(arena, scrape_text(row, "mbean"), &bean);
	if (add_buffer_pool(scrape, jvm, &bean, row))
		return;
	const char *name = arena_printf(arena, "mbean_%s_%s%s%s", labels_word(arena, bean.domain),
	                                bean.type ? labels_word(arena, bean.type) : "", bean.type ? "_" : "",
	                                labels_word(arena, attribute));

	add_numbers(scrape, name, labels_add_foreign(arena, jvm->labels, bean.keys, bean.key_count, "mbean_"),
	            arena_printf(arena, "%s\n%s", scrape_text(row, "mbean"), attribute), value, 0);
}
