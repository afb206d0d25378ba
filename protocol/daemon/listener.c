#include "protocol/daemon/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/containers.h"
#include "protocol/daemon/log.h"
#include "protocol/daemon/timer.h"
#include "protocol/version.h"

#define LISTENER_FLAGS (LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE)
#define ACCEPT_PAUSE (100 * MILLISECOND)
#define MEND_INTERVAL (1 * SECOND)

struct port {
	struct port *next;
	struct evconnlistener *socket;
	char path[]; /* empty for TCP */
};

struct stranger {
	struct stranger *prev, *next;
	struct listener *listener;
	struct link *link;
};

struct listener {
	struct event_base *loop;
	struct tls *tls;
	listener_greeter *greet;
	void *data;
	struct port *ports;
	struct stranger *strangers; /* oldest first */
	size_t stranger_count;
	struct timer *resume;
	struct timer *mend;
};

static void forget(struct stranger *stranger)
{
	DL_DELETE(stranger->listener->strangers, stranger);
	stranger->listener->stranger_count--;
	free(stranger);
}

static void on_greeting(void *data, Wire__Message *message)
{
	struct stranger *stranger = data;
	struct listener *listener = stranger->listener;
	struct problem problem;

	if (message->body_case != WIRE__MESSAGE__BODY_HELLO)
		link_close(stranger->link, "the peer did not begin with a greeting");
	else if (frame_check_version(message->hello->protocol, message->hello->release, &problem) &&
	         listener->greet(listener->data, stranger->link, message->hello, &problem))
		forget(stranger);
	else
		link_dismiss(stranger->link, problem.text, true);
}

static void on_stranger_closed(void *stranger, const char *reason, bool on_purpose)
{
	if (!on_purpose)
		log_line("a connection was not admitted: %s", reason);
	forget(stranger);
}

static void evict(struct stranger *stranger)
{
	link_free(stranger->link);
	forget(stranger);
}

static void on_accept(struct evconnlistener *socket, evutil_socket_t fd, struct sockaddr *peer, int length, void *data)
{
	static const struct link_handler handler = {on_greeting, on_stranger_closed};
	struct listener *listener = data;
	struct stranger *stranger = calloc(1, sizeof(*stranger));
	bool tcp = peer->sa_family != AF_UNIX;
	struct cipher *cipher = tcp && stranger ? tls_start(listener->tls, NULL) : NULL;

	(void)socket;
	(void)length;
	if (tcp)
		address_tune_tcp(fd);
	if (!stranger || (tcp && !cipher))
		close(fd);
	else
		stranger->link = link_new(listener->loop, fd, cipher, &handler, stranger);
	if (!stranger || !stranger->link) {
		log_line("a connection was dropped: out of memory");
		free(stranger);
		return;
	}
	stranger->listener = listener;
	DL_APPEND(listener->strangers, stranger);
	listener->stranger_count++;
	/* In a burst the oldest has usually spoken already, and reading admits it. */
	if (listener->stranger_count > LIMIT_STRANGERS)
		link_drain(listener->strangers->link);
	if (listener->stranger_count > LIMIT_STRANGERS)
		evict(listener->strangers);
}

void listener_adopt(struct listener *listener, int fd)
{
	on_accept(NULL, fd, &(struct sockaddr){AF_UNIX}, 0, listener);
}

/* With no descriptors left the socket stays readable, and accepting again at once would spin. */
static void on_accept_error(struct evconnlistener *socket, void *data)
{
	struct listener *listener = data;

	log_line("cannot accept a connection: %s", strerror(errno));
	evconnlistener_disable(socket);
	timer_start(listener->resume, ACCEPT_PAUSE);
}

static void on_resume(void *data)
{
	struct listener *listener = data;

	for (struct port *port = listener->ports; port; port = port->next)
		evconnlistener_enable(port->socket);
}

static bool add_port(struct listener *listener, struct evconnlistener *socket, const char *path)
{
	size_t size = strlen(path) + 1;
	struct port *port = socket ? malloc(sizeof(*port) + size) : NULL;

	if (!port) {
		if (socket)
			evconnlistener_free(socket);
		return false;
	}
	port->socket = socket;
	memcpy(port->path, path, size);
	evconnlistener_set_error_cb(socket, on_accept_error);
	LL_PREPEND(listener->ports, port);
	return true;
}

/* Open to all: the peer's credentials decide, and a refusal can then say why. */
static struct evconnlistener *bind_unix(struct listener *listener, const char *path)
{
	mode_t mask = umask(0111);
	int fd = address_bind_unix(path);

	umask(mask);
	struct evconnlistener *socket =
		fd < 0 ? NULL : evconnlistener_new(listener->loop, on_accept, listener, LISTENER_FLAGS, SOMAXCONN, fd);

	if (fd >= 0 && !socket)
		close(fd);
	return socket;
}

/* Cleaners of /tmp delete old sockets, in use or not. */
static void on_mend(void *data)
{
	struct listener *listener = data;
	struct evconnlistener *socket;

	for (struct port *port = listener->ports; port; port = port->next) {
		if (!*port->path || access(port->path, F_OK) == 0 || !(socket = bind_unix(listener, port->path)))
			continue;
		log_warning("%s was deleted, and has been made again", port->path);
		evconnlistener_free(port->socket);
		evconnlistener_set_error_cb(socket, on_accept_error);
		port->socket = socket;
	}
	timer_start(listener->mend, MEND_INTERVAL);
}

static bool listen_unix(struct listener *listener, const char *path, struct problem *problem)
{
	struct stat info;

	for (struct port *port = listener->ports; port; port = port->next)
		if (strcmp(port->path, path) == 0)
			return true;
	int fd = address_connect_unix(path);

	if (fd >= 0) {
		close(fd);
		return problem_set(problem, "another program is listening on %.500s; stop it or choose another", path);
	}
	if (errno == ECONNREFUSED && lstat(path, &info) == 0 && S_ISSOCK(info.st_mode))
		unlink(path);
	timer_start(listener->mend, MEND_INTERVAL);
	if (!add_port(listener, bind_unix(listener, path), path))
		return problem_set(problem, "cannot listen on %.500s: %s", path, strerror(errno));
	return true;
}

static bool listen_tcp(struct listener *listener, const struct address *address, struct problem *problem)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
	struct addrinfo *found;
	bool any = false;
	int failure = 0;

	if (!listener->tls)
		return problem_set(problem, "TCP is always TLS: add --tls FILE, with credentials from `omis cert`");
	int error = getaddrinfo(address->place, address->port, &hints, &found);

	if (error)
		return problem_set(problem, "cannot find the host %.200s: %s", address->place, gai_strerror(error));
	for (struct addrinfo *each = found; each; each = each->ai_next) {
		if (add_port(listener,
		             evconnlistener_new_bind(listener->loop, on_accept, listener, LISTENER_FLAGS, SOMAXCONN,
		                                     each->ai_addr, (int)each->ai_addrlen),
		             ""))
			any = true;
		else
			failure = errno;
	}
	freeaddrinfo(found);
	return any ||
	       problem_set(problem, "cannot listen on %.200s:%s: %s", address->place, address->port, strerror(failure));
}

struct listener *listener_new(struct event_base *loop, struct tls *tls, listener_greeter *greet, void *data)
{
	struct listener *listener = malloc(sizeof(*listener));

	if (!listener)
		return NULL;
	*listener = (struct listener){.loop = loop,
	                              .tls = tls,
	                              .greet = greet,
	                              .data = data,
	                              .resume = timer_new(loop, on_resume, listener),
	                              .mend = timer_new(loop, on_mend, listener)};
	if (listener->resume && listener->mend)
		return listener;
	listener_free(listener);
	return NULL;
}

bool listener_add(struct listener *listener, const char *text, struct problem *problem)
{
	struct address address;

	if (!address_parse(text, &address, problem))
		return false;
	return address.is_unix ? listen_unix(listener, address.place, problem)
	                       : listen_tcp(listener, &address, problem);
}

void listener_free(struct listener *listener)
{
	if (!listener)
		return;
	for (struct stranger *stranger = listener->strangers, *next; stranger; stranger = next) {
		next = stranger->next;
		evict(stranger);
	}
	for (struct port *port = listener->ports, *next; port; port = next) {
		next = port->next;
		if (*port->path)
			unlink(port->path);
		evconnlistener_free(port->socket);
		free(port);
	}
	timer_free(listener->resume);
	timer_free(listener->mend);
	free(listener);
}

Wire__Welcome listener_welcome(void)
{
	Wire__Welcome welcome = WIRE__WELCOME__INIT;

	welcome.protocol = PROTOCOL_VERSION;
	welcome.release = (char *)OMIS_RELEASE;
	return welcome;
}
