#include "jvmlm/events/cover.h"

#include <string.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"

/* Listing a class's methods makes ids that the JVM never frees, so classes that cannot match are skipped. */
bool cover_may_match(const char *class_name, const char *glob)
{
	const char *dot = strrchr(glob, '.');
	size_t literal = strcspn(glob, "*?[\\");
	size_t length = strlen(class_name);
	char class_glob[LIMIT_GLOB_BYTES + 1];

	if (strncmp(class_name, glob, literal < length ? literal : length) != 0 ||
	    (literal > length && glob[length] != '.'))
		return false;
	if (!dot || strpbrk(dot, "*?]"))
		return true;
	*(char *)mempcpy(class_glob, glob, (size_t)(dot - glob)) = '\0';
	return text_matches(class_glob, class_name);
}

/* For a target of methods: whether it may take any of this class's. */
static bool cover_class(const struct target *target, const struct class_facts *class, struct arena *arena)
{
	const struct token *token = &target->token;

	if ((token->kind == KIND_LOADER || token->has_loader) && (int64_t)token->number != class->loader)
		return false;
	if (token->kind == KIND_CLASS && strcmp(token_unescaped_name(arena, token), class->name) != 0)
		return false;
	if (token->kind == KIND_METHOD &&
	    !text_starts_with(token_unescaped_name(arena, token), arena_printf(arena, "%s/", class->name)))
		return false;
	for (uint32_t i = 0; i < target->step_count; i++)
		if ((target->steps[i].kind == KIND_CLASS && !text_matches(target->steps[i].glob, class->java_name) &&
		     !(*class->name == '[' && text_matches(target->steps[i].glob, class->name))) ||
		    (target->steps[i].kind == KIND_METHOD && !cover_may_match(class->java_name, target->steps[i].glob)))
			return false;
	return true;
}

bool cover_any_class(const struct targets *targets, const struct class_facts *class)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	bool any = false;

	for (size_t i = 0; !any && i < targets->count; i++, arena_reset(&arena))
		any = cover_class(&targets->items[i], class, &arena);
	arena_free(&arena);
	return any;
}

bool cover_method(const struct target *target, const struct class_facts *class, const char *token_name,
                  const char *java_name, struct arena *arena)
{
	if (target->token.kind == KIND_METHOD && strcmp(token_unescaped_name(arena, &target->token), token_name) != 0)
		return false;
	for (uint32_t i = 0; i < target->step_count; i++)
		if (target->steps[i].kind == KIND_METHOD && !text_matches(target->steps[i].glob, java_name))
			return false;
	return cover_class(target, class, arena);
}
