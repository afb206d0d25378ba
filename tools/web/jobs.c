#include "tools/web/jobs.h"

#include <dirent.h>
#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/base/file.h"
#include "protocol/data/token.h"
#include "tools/web/children.h"
#include "tools/web/encode.h"
#include "tools/web/routes.h"

#define GRAPH_FILE "profile.html"
/* The page has its own policy too. The sandbox takes the console's origin from it. */
#define GRAPH_POLICY "sandbox allow-scripts; frame-ancestors 'self'"

struct job {
	struct job *prev, *next;
	struct web *web;
	unsigned id;
	struct child *child; /* NULL once it has ended */
	char directory[PATH_MAX];
	int fd;        /* of that, whose name may be another's once a cleaner has removed it */
	json_t *facts; /* as the page gets them */
};

static void publish(struct web *web, struct stream *only)
{
	json_t *list = json_array();

	for (const struct job *job = web->jobs; job; job = job->next)
		json_array_insert(list, 0, job->facts);
	streams_send_json(web, only, "jobs", json_pack("{so}", "jobs", list));
}

bool jobs_greet(struct web *web, struct stream *stream, const char *feed)
{
	if (strcmp(feed, "jobs") != 0)
		return false;
	publish(web, stream);
	return true;
}

/* The name and size of each. */
static json_t *list_files(const struct job *job, bool removes)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", job->fd);
	DIR *directory = opendir(path);
	json_t *files = json_object();
	struct stat info;

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (fstatat(dirfd(directory), entry->d_name, &info, 0) != 0 || !S_ISREG(info.st_mode))
			continue;
		json_object_set_new(files, entry->d_name, json_integer(info.st_size));
		if (removes)
			unlinkat(dirfd(directory), entry->d_name, 0);
	}
	if (directory)
		closedir(directory);
	return files;
}

static void destroy(struct job *job)
{
	json_decref(list_files(job, true));
	if (job->fd >= 0) {
		rmdir(job->directory);
		close(job->fd);
	}
	DL_DELETE(job->web->jobs, job);
	json_decref(job->facts);
	free(job);
}

void jobs_close(struct web *web)
{
	for (struct job *job = web->jobs, *next; job; job = next) {
		next = job->next;
		destroy(job);
	}
}

static void on_ended(const struct ending *ending, void *data)
{
	struct job *job = data;

	job->child = NULL;
	json_object_update_new(job->facts,
	                       json_pack("{sb sb so so}", "isRunning", false, "isWhole", !ending->status, "errors",
	                                 encode_text(ending->errors), "files", list_files(job, false)));
	publish(job->web, NULL);
}

static bool is_among(const char *word, const char *const *words)
{
	while (word && *words && strcmp(*words, word) != 0)
		words++;
	return word && *words;
}

/* Only tokens, so that nothing of the body can be taken for a flag. */
static bool are_jvms(const json_t *jvms)
{
	struct token token;

	for (size_t i = 0; i < json_array_size(jvms); i++) {
		const char *text = json_string_value(json_array_get(jvms, i));

		if (!text || !token_parse(text, strlen(text), &token) || token.kind != KIND_JVM)
			return false;
	}
	return json_array_size(jvms) > 0;
}

/* Each job has its own, since a cleaner of /tmp would in time remove one that they shared. */
static bool make_directory(struct job *job, struct problem *problem)
{
	const char *chosen = getenv("TMPDIR");
	const char *place = chosen && *chosen ? chosen : "/tmp";

	return (file_join(job->directory, place, "omis-web.XXXXXX") && mkdtemp(job->directory) &&
	        (job->fd = open(job->directory, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0) ||
	       problem_set(problem, "cannot make a directory in %.300s: %s; set TMPDIR", place, strerror(errno));
}

static struct child *launch(struct job *job, const char *kind, const json_t *jvms, json_int_t seconds,
                            struct problem *problem)
{
	struct arena arena = ARENA(LIMIT_SCRIPT_MEMORY);
	const char *profile[] = {"profile",
	                         "--kind",
	                         kind,
	                         "--for",
	                         arena_printf(&arena, "%llds", seconds),
	                         "-o",
	                         arena_printf(&arena, "%s/" GRAPH_FILE, job->directory)};
	const char *recording[] = {"jfr", kind, "-o", job->directory};
	size_t running = 0;
	size_t count = seconds ? COUNT_OF(profile) : COUNT_OF(recording);
	const char **words = loop_must(arena_array(&arena, count + json_array_size(jvms) + 1, sizeof(char *)));

	memcpy(words, seconds ? profile : recording, count * sizeof(*words));
	for (size_t i = 0; i < json_array_size(jvms); i++)
		words[count + i] = json_string_value(json_array_get(jvms, i));
	for (const struct job *other = job->web->jobs; other; other = other->next)
		running += other->child != NULL;
	struct child *child = NULL;

	if (running < LIMIT_WEB_RUNNING_JOBS)
		child = children_start(job->web, job->web->role, words, on_ended, job, problem);
	else
		problem_write(problem, "%zu profiles and recordings are being taken; end one, or wait for it", running);
	arena_free(&arena);
	return child;
}

void jobs_start(struct web *web, struct evhttp_request *request, const json_t *body)
{
	const char *kind = json_string_value(json_object_get(body, "kind"));
	json_t *jvms = json_object_get(body, "jvms");
	bool is_profile = is_among(kind, (const char *[]){"cpu", "wall", "alloc", "lock", NULL});
	json_int_t seconds = is_profile ? json_integer_value(json_object_get(body, "seconds")) : 0;
	struct problem problem;
	struct job *job;
	size_t count;

	if (web->role < ROLE_CONTROL) {
		server_say(request, HTTP_FORBIDDEN, "this needs the control role; start `omis web --role control`");
		return;
	}
	if (!are_jvms(jvms) || (is_profile ? seconds < 1 || seconds > LIMIT_WEB_PROFILE / SECOND
	                                   : !is_among(kind, (const char *[]){"dump", "stop", NULL}))) {
		server_say(request, HTTP_BADREQUEST,
		           "choose a kind, one JVM or more, and for a profile from 1 to 600 seconds");
		return;
	}
	job = loop_must(malloc(sizeof(*job)));
	*job = (struct job){.web = web, ++web->last_id, .fd = -1};
	job->facts = json_pack("{si ss sO sI sI sb}", "id", job->id, "kind", kind, "jvms", jvms, "seconds", seconds,
	                       "began", (json_int_t)(clock_wall() / MILLISECOND), "isRunning", true);
	DL_APPEND(web->jobs, job);
	if (!make_directory(job, &problem) || !(job->child = launch(job, kind, jvms, seconds, &problem))) {
		server_say(request, HTTP_SERVUNAVAIL, problem.text);
		destroy(job);
		return;
	}
	routes_answer_json(request, json_pack("{si}", "id", job->id));
	DL_COUNT(web->jobs, job, count);
	DL_SEARCH_SCALAR(web->jobs, job, child, NULL);
	if (count > LIMIT_WEB_JOBS && job)
		destroy(job);
	publish(web, NULL);
}

void jobs_stop(struct web *web, struct evhttp_request *request, const json_t *body)
{
	const struct job *job;

	DL_SEARCH_SCALAR(web->jobs, job, id, json_integer_value(json_object_get(body, "id")));
	if (job && job->child)
		children_interrupt(job->child);
	routes_answer(request, "{}");
}

void jobs_serve_file(struct web *web, struct evhttp_request *request, const char *path)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	const struct job *job;
	char *name;

	unsigned long id = strtoul(path, &name, 10);

	DL_SEARCH_SCALAR(web->jobs, job, id, id);
	const json_t *size = job && *name++ == '/' ? json_object_get(json_object_get(job->facts, "files"), name) : NULL;
	int fd = size ? openat(job->fd, name, O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0) {
		server_say(request, HTTP_NOTFOUND, "there is no such file now; omis web keeps only the latest");
		return;
	}
	bool is_graph = strcmp(name, GRAPH_FILE) == 0;

	/* It takes the descriptor. */
	evbuffer_add_file(evhttp_request_get_output_buffer(request), fd, 0, json_integer_value(size));
	if (is_graph) {
		evhttp_remove_header(headers, "Content-Security-Policy");
		evhttp_add_header(headers, "Content-Security-Policy", GRAPH_POLICY);
	} else {
		evhttp_add_header(headers, "Content-Disposition", "attachment");
	}
	server_answer(request, HTTP_OK, is_graph ? "text/html; charset=utf-8" : "application/octet-stream");
}
