#include "jvmlm/probes/sites.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "jvmlm/events/traps.h"
#include "jvmlm/probes/duties.h"
#include "jvmlm/probes/lines.h"
#include "protocol/base/text.h"

/* For the table and its memory. The array is read with no lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena memory = {.limit = LIMIT_AGENT_CALL_MEMORY};
static struct probe_site *table;
static _Atomic(struct probe_site *) by_id[LIMIT_PROBE_SITES];

struct probe_site sites_describe(const struct class_facts *class, const char *name, const char *descriptor,
                                 struct arena *arena)
{
	struct value valid = value_string_repaired(arena, name, strlen(name));
	const char *own = valid.text ? valid.text : "";
	const char *at = descriptor;
	struct probe_site site = {.types = {'L'},
	                          .duty = duties_find(class, name, descriptor),
	                          .class = *class,
	                          .descriptor = descriptor,
	                          .token_name = arena_printf(arena, "%s/%s/%08x", class->name, own,
	                                                     text_hash(descriptor, strlen(descriptor))),
	                          .java_name = value_string(arena_printf(arena, "%s.%s", class->java_name, own))};

	for (unsigned number = 1; (site.result = rewrite_next_type(&at)); number++)
		if (number <= HOOK_ARGUMENTS)
			site.types[number] = site.result;
	site.result = (char)(*at == ')' ? at[1] : 'V');
	return site;
}

bool sites_cover(const struct probe_site *site, const struct call *trap)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	bool any = false;

	if (service_is(trap->service, SERVICE_LINES))
		return cover_any_class(&trap->targets, &site->class);
	if (trap->service->object != KIND_METHOD)
		return site->duty && duty_serves(site->duty, trap->service);
	for (size_t i = 0; !any && i < trap->targets.count; i++, arena_reset(&arena))
		any = cover_method(&trap->targets.items[i], &site->class, site->token_name, site->java_name.text,
		                   &arena);
	arena_free(&arena);
	return any;
}

bool sites_cover_class(const struct class_facts *class, const struct call *trap)
{
	return trap->service->object == KIND_METHOD || service_is(trap->service, SERVICE_LINES)
	               ? cover_any_class(&trap->targets, class)
	               : duties_need_class(class, trap->service);
}

struct question {
	const struct class_facts *class;
	const struct probe_site *site; /* NULL for the class */
	uint32_t answer;
};

uint32_t sites_wanted_by(const struct probe_site *site, const struct trap *trap)
{
	const struct hooked *hooked = trap->hooked;

	if (hooked && (hooked->wants & WANT_LINES) &&
	    !(hooked->wants & WANT_STEPS ? site->points.count : points_have_line(&site->points, hooked->lines.line)))
		return 0;
	return !hooked || !sites_cover(site, &trap->call) ? 0
	       : hooked->wants                            ? hooked->wants
	                                                  : WANT_DUTY | site->duty->wants;
}

bool sites_serve(const struct trap *trap)
{
	const struct probe_site *site;

	for (uint32_t id = 0; (site = sites_at(id)); id++) {
		uint32_t wants = site->is_placed ? sites_wanted_by(site, trap) : 0;

		if (wants & WANT_LINES ? lines_take_any(trap->hooked, &site->points) : wants && !(wants & ~site->wants))
			return true;
	}
	return false;
}

static void ask(struct trap *trap, void *data)
{
	struct question *question = data;

	if (question->site)
		question->answer |= sites_wanted_by(question->site, trap);
	else if (trap->hooked && !question->answer)
		question->answer = sites_cover_class(question->class, &trap->call);
}

uint32_t sites_wanted_now(const struct probe_site *site)
{
	struct question question = {&site->class, site};

	traps_each(NULL, ask, &question);
	return question.answer;
}

bool sites_want_class(const struct class_facts *class)
{
	struct question question = {class};

	traps_each(NULL, ask, &question);
	return question.answer;
}

static struct probe_site *add(const struct probe_site *description, const char *key)
{
	struct probe_site *site = HASH_COUNT(table) < LIMIT_PROBE_SITES ? arena_alloc(&memory, sizeof(*site)) : NULL;

	if (!site)
		return NULL;
	memcpy(site, description, sizeof(*site));
	site->id = HASH_COUNT(table);
	site->class.name = arena_string(&memory, site->class.name);
	site->class.java_name = arena_string(&memory, site->class.java_name);
	site->descriptor = arena_string(&memory, site->descriptor);
	site->token_name = arena_string(&memory, site->token_name);
	site->java_name = value_string(arena_string(&memory, site->java_name.text));
	site->points = points_copy(&site->points, &memory);
	key = arena_string(&memory, key);
	if (memory.failed)
		return NULL;
	HASH_ADD_KEYPTR(hh, table, key, strlen(key), site);
	if (!HASH_ADDED(site))
		return NULL;
	by_id[site->id] = site;
	return site;
}

struct probe_site *sites_intern(const struct probe_site *description)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	const char *key = arena_printf(&arena, "%" PRId64 " %x %" PRIx64 " %d %s%s", description->class.loader,
	                               description->wants, points_hash(&description->points), description->is_thinned,
	                               description->token_name, description->descriptor);
	struct probe_site *site;

	pthread_mutex_lock(&lock);
	HASH_FIND_STR(table, key, site);
	site = site || !*key ? site : add(description, key);
	pthread_mutex_unlock(&lock);
	arena_free(&arena);
	return site;
}

struct probe_site *sites_at(uint32_t id)
{
	return id < LIMIT_PROBE_SITES ? by_id[id] : NULL;
}

bool sites_name_token(struct probe_site *site, struct value jvm)
{
	const struct value *old = site->token;
	struct token token;

	if (old && strcmp(strrchr(old->text, 'j'), jvm.text) == 0)
		return true;
	token_parse(jvm.text, jvm.length, &token);
	pthread_mutex_lock(&lock);
	struct value *value = arena_take(&memory, sizeof(*value));

	token = token_of_name(&memory, KIND_METHOD, token.jvm, site->token_name);
	const char *text = token_format(&memory, &token);
	bool named = value && !memory.failed;

	if (named) {
		*value = value_token(text);
		site->token = value;
	}
	pthread_mutex_unlock(&lock);
	return named;
}

bool sites_is_in(const struct probe_site *site, const struct class_facts *class)
{
	return site->class.loader == class->loader && strcmp(site->class.name, class->name) == 0;
}

bool sites_unplace(const struct class_facts *class, enum site_fate fate)
{
	struct probe_site *site;
	bool any = false;

	for (uint32_t id = 0; (site = sites_at(id)); id++) {
		if (!sites_is_in(site, class))
			continue;
		bool was_placed = atomic_exchange(&site->is_placed, false);

		any |= was_placed;
		site->is_refused = fate == FATE_REFUSED && was_placed;
		site->is_doubtful = fate == FATE_DOUBTFUL;
	}
	return any;
}

bool sites_know_class(const struct class_facts *class)
{
	const struct probe_site *site;

	for (uint32_t id = 0; (site = sites_at(id)); id++)
		if ((site->is_placed || site->is_refused || site->is_doubtful) && sites_is_in(site, class))
			return true;
	return false;
}
