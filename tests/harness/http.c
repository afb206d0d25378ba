#include "tests/harness/http.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "protocol/base/buffer.h"

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
}

static void await_input(int fd)
{
	if (poll(&(struct pollfd){fd, POLLIN}, 1, PATIENCE / MILLISECOND) != 1)
		FAIL("nothing came over HTTP");
}

int http_dial(int port)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	REQUIRE(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	return fd;
}

int http_listen(int *port)
{
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
	        getsockname(fd, (struct sockaddr *)&address, &size) == 0);
	*port = ntohs(address.sin_port);
	return fd;
}

int http_accept(int listener)
{
	await_input(listener);
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	REQUIRE(fd >= 0);
	return fd;
}

void http_write(int fd, const char *text)
{
	assert_int_equal(send(fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

const char *http_body(const char *message)
{
	const char *end = strstr(message, "\r\n\r\n");

	return end ? end + strlen("\r\n\r\n") : "";
}

static bool is_whole(const char *message)
{
	const char *length = strstr(message, "Content-Length:");

	return length && strstr(message, "\r\n\r\n") &&
	       strlen(http_body(message)) >= strtoul(strchr(length, ':') + 1, NULL, 10);
}

const char *http_read(int fd)
{
	struct buffer in = {0};
	char bytes[64 * KIB];

	for (ssize_t got = 1; got > 0 && !is_whole(buffer_string(&in));) {
		await_input(fd);
		got = read(fd, bytes, sizeof(bytes));
		buffer_add(&in, bytes, got > 0 ? (size_t)got : 0);
	}
	const char *message = format("%s", buffer_string(&in));

	buffer_free(&in);
	return message;
}

const char *http_get(int port, const char *path, const char *headers)
{
	int fd = http_dial(port);

	http_write(fd, format("GET %s HTTP/1.1\r\nHost: localhost\r\n%s\r\n", path, headers));
	const char *answer = http_read(fd);

	close(fd);
	return answer;
}

static const char *line_after(const char *text, const char *before)
{
	const char *found = strstr(text, before);

	return found && strchr(found, '\n') ? found + strlen(before) : NULL;
}

int http_await_port(struct process *process, const char *before)
{
	const char *port;

	EVENTUALLY((port = line_after(process_output(process), before)) ||
	           (port = line_after(process_errors(process), before)) || !process_is_running(process));
	if (!port)
		FAIL("it does not listen:\n%s", process_errors(process));
	return (int)strtol(port, NULL, 10);
}
