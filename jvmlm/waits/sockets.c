#include "jvmlm/waits/sockets.h"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "protocol/base/containers.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

enum {
	CONDUITS_MOST = 48, /* under one object */
	LOOPBACK_NET = 127,
};

struct known_class {
	struct known_class *next;
	jclass class;
	bool is_conduit, is_descriptor, is_wrapper;
	struct field_list fields; /* of the instance, and references */
};

/* Compiled code drops the local variables that had the socket, and keeps only some object that leads to it. */
static bool is_named_like_wrapper(struct arena *arena, jclass class)
{
	static const char *const parts[] = {"Socket", "Channel", "Connection", "EndPoint", "Exchange"};
	const char *name = classes_name(arena, class);

	if (!name || *name == '[')
		return false;
	name = strrchr(name, '/') ? strrchr(name, '/') : name;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(name, parts[i]))
			return !strstr(name, "Pool") && !strstr(name, "Manager") && !strstr(name, "Factory");
	return false;
}

static const struct known_class *learn(struct socket_finder *finder, jobject object)
{
	static const char *const conduits[] = {"Ljava/io/InputStream;",
	                                       "Ljava/io/OutputStream;",
	                                       "Ljava/io/Reader;",
	                                       "Ljava/io/Writer;",
	                                       "Ljava/util/Scanner;",
	                                       "Ljava/net/Socket;",
	                                       "Ljava/net/SocketImpl;",
	                                       "Ljava/nio/channels/SocketChannel;",
	                                       NULL};
	JNIEnv *jni = finder->jni;
	jclass class = (*jni)->GetObjectClass(jni, object);
	struct known_class *known = finder->classes;

	while (known && !(*jni)->IsSameObject(jni, known->class, class))
		known = known->next;
	if (known || !(known = arena_alloc(finder->arena, sizeof(*known)))) {
		vm_drop(jni, class);
		return known;
	}
	struct field_list all = fields_of(jni, class, finder->arena);

	*known = (struct known_class){finder->classes,
	                              class,
	                              classes_extends(jni, class, conduits),
	                              classes_extends(jni, class, (const char *[]){"Ljava/io/FileDescriptor;", NULL}),
	                              is_named_like_wrapper(finder->arena, class),
	                              .fields = {all.items}};
	for (size_t i = 0; i < all.count; i++)
		if (*all.items[i].type == 'L' && !(all.items[i].access & ACCESS_STATIC))
			known->fields.items[known->fields.count++] = all.items[i];
	return finder->classes = known;
}

static bool is_among(JNIEnv *jni, jobject object, const jobject *seen, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if ((*jni)->IsSameObject(jni, object, seen[i]))
			return true;
	return false;
}

/* A second wrapper of one class would be that of another connection. */
static bool leads_on(const struct known_class *class, const struct known_class *const *seen, size_t count)
{
	bool is_new_wrapper = class->is_wrapper;

	for (size_t i = 0; i < count; i++)
		is_new_wrapper &= seen[i] != class;
	return class->is_conduit || class->is_descriptor || is_new_wrapper;
}

size_t sockets_under(struct socket_finder *finder, jobject object, int *fds, size_t most)
{
	JNIEnv *jni = finder->jni;
	jobject queue[CONDUITS_MOST] = {object};
	const struct known_class *kinds[CONDUITS_MOST] = {learn(finder, object)};
	size_t queued = 1;
	size_t found = 0;

	for (size_t at = 0; at < queued && found < most; at++) {
		const struct known_class *class = kinds[at];

		if (class && class->is_descriptor)
			fds[found++] = (int)fields_number(jni, queue[at], "fd");
		for (size_t i = 0; class && !class->is_descriptor && i < class->fields.count; i++) {
			jobject inner = field_read(jni, queue[at], &class->fields.items[i]).l;
			const struct known_class *own = inner ? learn(finder, inner) : NULL;

			if (own && leads_on(own, kinds, queued) && queued < CONDUITS_MOST &&
			    !is_among(jni, inner, queue, queued)) {
				kinds[queued] = own;
				queue[queued++] = inner;
			} else {
				vm_drop(jni, inner);
			}
		}
	}
	while (queued > 1)
		vm_drop(jni, queue[--queued]);
	return found;
}

static uint32_t network;

static void find_network(void)
{
	struct buffer identity = {0};
	struct stat info = {0};

	file_read("/proc/sys/kernel/random/boot_id", &identity, KIB);
	stat("/proc/self/ns/net", &info);
	buffer_add(&identity, &info.st_ino, sizeof(info.st_ino));
	network = text_hash(buffer_string(&identity), identity.length);
	buffer_free(&identity);
}

/* Java's sockets are IPv6 ones, on which an IPv4 address is mapped. */
static const char *name_end(int fd, bool remote, bool *is_loopback, struct arena *arena)
{
	union {
		struct sockaddr any;
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	} address = {.six = {0}};
	socklen_t size = sizeof(address);
	char host[INET6_ADDRSTRLEN];

	if ((remote ? getpeername(fd, &address.any, &size) : getsockname(fd, &address.any, &size)) != 0 ||
	    (address.any.sa_family != AF_INET && address.any.sa_family != AF_INET6))
		return NULL;
	const uint8_t *six = address.six.sin6_addr.s6_addr;
	const uint8_t *four = address.any.sa_family == AF_INET ? (const uint8_t *)&address.four.sin_addr
	                      : IN6_IS_ADDR_V4MAPPED(&address.six.sin6_addr)
	                              ? six + sizeof(struct in6_addr) - sizeof(struct in_addr)
	                              : NULL;

	*is_loopback = four ? four[0] == LOOPBACK_NET : IN6_IS_ADDR_LOOPBACK(&address.six.sin6_addr);
	inet_ntop(four ? AF_INET : AF_INET6, four ? four : six, host, sizeof(host));
	return arena_printf(arena, four ? "%s:%u" : "[%s]:%u", host, ntohs(address.four.sin_port));
}

const char *sockets_connection(int fd, bool as_server, struct arena *arena)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int type = 0;
	bool is_loopback;

	if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) != 0 || type != SOCK_STREAM)
		return NULL;
	const char *client = name_end(fd, as_server, &is_loopback, arena);
	const char *server = client ? name_end(fd, !as_server, &is_loopback, arena) : NULL;

	pthread_once(&once, find_network);
	if (!server)
		return NULL;
	return is_loopback ? arena_printf(arena, "%s->%s (%08x)", client, server, network)
	                   : arena_printf(arena, "%s->%s", client, server);
}

/* The request has acknowledged all that the server sent before it. */
struct exchange sockets_exchange(int fd, bool as_server)
{
	struct arena arena = ARENA(LIMIT_VALUE_BYTES);
	const char *connection = sockets_connection(fd, as_server, &arena);
	struct exchange exchange = {0};
	struct tcp_info info = {0};
	socklen_t size = sizeof(info);

	if (connection && getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
	    size > offsetof(struct tcp_info, tcpi_bytes_received)) {
		const char *key = arena_printf(
			&arena, "%llu %s", as_server ? info.tcpi_bytes_acked : info.tcpi_bytes_received, connection);

		exchange = (struct exchange){text_mix(TEXT_MIX_START, key, strlen(key)),
		                             (as_server ? info.tcpi_last_data_recv : info.tcpi_last_data_sent) *
		                                     MILLISECOND};
	}
	arena_free(&arena);
	return exchange;
}

static bool has_queued(int fd, unsigned long which)
{
	int count = 0;

	return ioctl(fd, which, &count) == 0 && count > 0;
}

bool sockets_has_input(int fd)
{
	return has_queued(fd, SIOCINQ);
}

bool sockets_has_output(int fd)
{
	return has_queued(fd, SIOCOUTQ);
}
