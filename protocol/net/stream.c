#include "protocol/net/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	READ_SMALL = 4096, /* what a quiet link keeps allocated */
	READ_LARGE = 256 * 1024,
	READ_SEALED = 32 * 1024,
};

static bool check_read(ssize_t got, struct problem *problem)
{
	if (got == 0)
		return problem_set(problem, "the peer closed the connection");
	return got > 0 || errno == EAGAIN || errno == EINTR || problem_set(problem, "%s", strerror(errno));
}

bool stream_fill(struct stream *stream, struct problem *problem)
{
	if (stream->cipher) {
		char bytes[READ_SEALED];
		ssize_t got = recv(stream->fd, bytes, sizeof(bytes), 0);

		if (got <= 0)
			return check_read(got, problem);
		return stream->cipher->open(stream->cipher, bytes, (size_t)got, &stream->in, &stream->sealed, problem);
	}
	/* Bytes left over mean that a long frame is under way. */
	size_t size = stream->in.length ? READ_LARGE : READ_SMALL;
	char *end = buffer_reserve(&stream->in, size);

	if (!end)
		return problem_set(problem, "out of memory");
	ssize_t got = recv(stream->fd, end, size, 0);

	if (got > 0)
		stream->in.length += (size_t)got;
	return check_read(got, problem);
}

bool stream_flush(struct stream *stream, struct problem *problem)
{
	struct buffer *ready = stream->cipher ? &stream->sealed : &stream->out;

	stream->blocked = false;
	for (;;) {
		if (stream->cipher && !ready->length &&
		    !stream->cipher->seal(stream->cipher, &stream->out, ready, problem))
			return false;
		if (!ready->length)
			return true;
		ssize_t sent = send(stream->fd, ready->data, ready->length, MSG_NOSIGNAL);

		if (sent >= 0) {
			buffer_consume(ready, (size_t)sent);
		} else if (errno != EINTR) {
			stream->blocked = errno == EAGAIN;
			stream->write_error = stream->blocked ? 0 : errno;
			return stream->blocked || problem_set(problem, "%s", strerror(errno));
		}
	}
}

size_t stream_backlog(const struct stream *stream)
{
	return stream->out.length + stream->sealed.length;
}

void stream_close(struct stream *stream)
{
	if (stream->fd >= 0)
		close(stream->fd);
	if (stream->cipher)
		stream->cipher->free(stream->cipher);
	buffer_free(&stream->in);
	buffer_free(&stream->out);
	buffer_free(&stream->sealed);
	*stream = (struct stream){.fd = -1};
}
