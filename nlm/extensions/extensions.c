#include "nlm/extensions/extensions.h"

#include <dlfcn.h>

#include "lang/extension/declaration.h"
#include "nlm/extensions/image.h"
#include "protocol/daemon/log.h"

struct extension {
	struct extension *next;
	const struct omis_extension *library;
	uint64_t bit;
	const struct service *services[LIMIT_NODE_DECLARATIONS]; /* in the library's order */
	size_t count;
	struct buffer bytes; /* of its file, if JVMs need it */
};

static bool load(struct extension *extension, const char *path, struct problem *problem)
{
	void *handle = image_read(path, &extension->bytes, problem) ? image_load(&extension->bytes, problem) : NULL;

	if (!handle)
		return false;
	if (!(extension->library = dlsym(handle, "omis_extension")))
		return problem_set(problem,
		                   "it exports no omis_extension; define that as omis_extension.h declares it");
	return extension->library->version == OMIS_EXTENSION_VERSION ||
	       problem_set(problem,
	                   "it is of version %u, and this NLM loads version %d; build it with this release's "
	                   "omis_extension.h",
	                   extension->library->version, OMIS_EXTENSION_VERSION);
}

static bool check_handlers(const struct omis_ext_service *service, struct problem *problem)
{
	return service->run || (service->is_event && service->start) ||
	       problem_set(problem, "%s has no handler; give it `run`", service->name);
}

static bool check_room(const struct nlm *nlm, const struct extension *extension, const struct service *service,
                       struct problem *problem)
{
	size_t bytes = declaration_bytes(service).len;
	size_t count = 1;

	/* The new one is not in the list yet. */
	for (const struct extension *each = extension; each; each = each == extension ? nlm->extensions : each->next) {
		if (each != extension && strcmp(each->library->name, service->extension) == 0)
			return problem_set(problem, "another extension is named %s; keep one", service->extension);
		for (size_t i = 0; i < each->count; i++, count++) {
			if (strcmp(each->services[i]->name, service->name) == 0)
				return problem_set(problem, "the extension %s has a service %s already; rename one",
				                   each->library->name, service->name);
			bytes += declaration_bytes(each->services[i]).len;
		}
	}
	return (count <= LIMIT_NODE_DECLARATIONS && bytes <= LIMIT_DECLARATION_BYTES) ||
	       problem_set(problem, "a node's extensions may have %d services, declared in %zu KiB; leave some out",
	                   LIMIT_NODE_DECLARATIONS, LIMIT_DECLARATION_BYTES / KIB);
}

static bool read_services(const struct nlm *nlm, struct extension *extension, struct problem *problem)
{
	const struct omis_extension *library = extension->library;
	struct arena arena = ARENA(LIMIT_SCRIPT_MEMORY);
	bool is_for_jvms = false;
	bool ok = (library->services && library->services->name) ||
	          problem_set(problem, "it has no service; declare one");

	for (const struct omis_ext_service *each = library->services; ok && each->name; each++) {
		const struct service *service = NULL;
		ProtobufCBinaryData packed;

		problem_write(problem, "out of memory");
		ok = declaration_pack(library->name, each, &arena, &packed) &&
		     (service = declaration_take(packed, problem)) && check_handlers(each, problem) &&
		     check_room(nlm, extension, service, problem);
		if (ok)
			extension->services[extension->count++] = service;
		is_for_jvms |= each->place == OMIS_EXT_AGENT;
	}
	if (!is_for_jvms)
		buffer_free(&extension->bytes);
	arena_free(&arena);
	return ok;
}

static void destroy(struct extension *extension)
{
	if (extension)
		buffer_free(&extension->bytes);
	free(extension);
}

void extensions_open(struct nlm *nlm)
{
	const struct value *paths = &nlm->daemon.first.values[SETTING_EXTENSION];
	uint64_t bit = 1;

	for (size_t i = 0; i < paths->length; i++) {
		struct extension *extension = calloc(1, sizeof(*extension));
		struct problem problem = {"out of memory"};

		if (!extension || !load(extension, paths->items[i].text, &problem) ||
		    !read_services(nlm, extension, &problem)) {
			log_warning("the extension %s is refused: %s", paths->items[i].text, problem.text);
			destroy(extension);
			continue;
		}
		for (size_t k = 0; k < extension->count; k++)
			catalogue_add(extension->services[k]);
		/* Each has a service, so the bits suffice. */
		extension->bit = bit;
		bit <<= 1;
		LL_APPEND(nlm->extensions, extension);
		log_line("the extension %s is loaded from %s", extension->library->name, paths->items[i].text);
	}
}

void extensions_close(struct nlm *nlm)
{
	for (struct extension *next; nlm->extensions; nlm->extensions = next) {
		next = nlm->extensions->next;
		destroy(nlm->extensions);
	}
}

bool extensions_announce(const struct nlm *nlm, Wire__Hello *hello, struct arena *arena)
{
	hello->declarations = arena_array(arena, LIMIT_NODE_DECLARATIONS, sizeof(ProtobufCBinaryData));
	for (const struct extension *extension = nlm->extensions; extension && hello->declarations;
	     extension = extension->next)
		for (size_t i = 0; i < extension->count; i++)
			hello->declarations[hello->n_declarations++] = declaration_bytes(extension->services[i]);
	return hello->declarations != NULL;
}

/* This daemon's catalogue has no others. */
static const struct extension *owner_of(const struct nlm *nlm, const struct service *service)
{
	const struct extension *extension = nlm->extensions;

	while (strcmp(extension->library->name, service->extension) != 0)
		extension = extension->next;
	return extension;
}

bool extensions_equip(void *data, struct child *child, const struct service *service, struct problem *problem)
{
	const struct extension *extension = owner_of(data, service);
	ProtobufCBinaryData declarations[LIMIT_NODE_DECLARATIONS];
	Wire__Extension message = WIRE__EXTENSION__INIT;
	struct jvm *jvm = (struct jvm *)child;

	if (!jvm->takes_extensions)
		return problem_set(problem, "this JVM has the agent of omis %s, which takes no extensions; restart it",
		                   child->release);
	if (jvm->equipped & extension->bit)
		return true;
	for (size_t i = 0; i < extension->count; i++)
		if (extension->services[i]->place == PLACE_AGENT)
			declarations[message.n_declarations++] = declaration_bytes(extension->services[i]);
	message.declarations = declarations;
	message.library = (ProtobufCBinaryData){extension->bytes.length, (uint8_t *)extension->bytes.data};
	link_send(child->link, FRAME(EXTENSION, extension, &message));
	jvm->equipped |= extension->bit;
	return true;
}

const struct omis_ext_service *extensions_handlers(const struct nlm *nlm, const struct service *service)
{
	const struct omis_ext_service *handlers = owner_of(nlm, service)->library->services;

	while (strcmp(handlers->name, service->name) != 0)
		handlers++;
	return handlers;
}
