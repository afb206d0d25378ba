#include "jvmlm/link/outbox.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "protocol/base/clock.h"
#include "protocol/limits.h"

#define DRAIN_TIME (200 * MILLISECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t room = PTHREAD_COND_INITIALIZER;
static struct stream stream = {.fd = -1};
static bool accepting;     /* open, and not yet failed or said goodbye */
static struct burst burst; /* it follows all that is in the stream */
static bool has_events, is_streaming;
static int bell = -1; /* kept for the life of the process, since any thread may ring it */

bool outbox_prepare(void)
{
	if (bell < 0)
		bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	return bell >= 0;
}

int outbox_bell(void)
{
	return bell;
}

void outbox_ring(void)
{
	eventfd_write(bell, 1);
}

struct stream *outbox_open(int fd)
{
	pthread_mutex_lock(&lock);
	stream.fd = fd;
	accepting = true;
	pthread_mutex_unlock(&lock);
	return &stream;
}

void outbox_close(void)
{
	pthread_mutex_lock(&lock);
	burst_close(&burst, &stream.out);
	stream_close(&stream);
	accepting = false;
	pthread_cond_broadcast(&room);
	pthread_mutex_unlock(&lock);
}

static void close_burst(void)
{
	if (!burst_close(&burst, &stream.out))
		accepting = false;
}

static void flush_locked(void)
{
	struct problem ignored;

	close_burst();

	if (stream.fd >= 0 && !stream_flush(&stream, &ignored))
		accepting = false;
	pthread_cond_broadcast(&room);
}

bool outbox_flush(bool *blocked, bool *streaming)
{
	pthread_mutex_lock(&lock);
	flush_locked();
	*blocked = stream.blocked;
	*streaming = is_streaming = has_events;
	has_events = false;
	bool open = accepting || stream.blocked;

	pthread_mutex_unlock(&lock);
	return open;
}

/* A reply with a hole in it would pass for whole, so the link ends instead. */
static void add_locked(const Wire__Message *message)
{
	close_burst();
	if (accepting && !frame_add(&stream.out, message))
		accepting = false;
}

static void say_goodbye_locked(const char *reason)
{
	Wire__Bye bye = WIRE__BYE__INIT;

	bye.reason = (char *)reason;
	add_locked(FRAME(BYE, bye, &bye));
	accepting = false;
}

void outbox_post(const Wire__Message *message)
{
	pthread_mutex_lock(&lock);
	add_locked(message);
	pthread_mutex_unlock(&lock);
}

/* A system call for each event would cost the application more than the event does. */
static bool end_offer(bool added)
{
	bool ring = added && !stream.blocked && !is_streaming;

	has_events |= added;
	is_streaming |= added;
	pthread_mutex_unlock(&lock);
	if (ring)
		outbox_ring();
	return added;
}

static bool has_room(void)
{
	return accepting && stream.out.length < LIMIT_AGENT_BACKLOG;
}

bool outbox_is_crowded(void)
{
	pthread_mutex_lock(&lock);
	bool is_crowded = accepting && stream.out.length >= LIMIT_AGENT_BACKLOG / 4;

	pthread_mutex_unlock(&lock);
	return is_crowded;
}

bool outbox_offer(const Wire__Message *message)
{
	pthread_mutex_lock(&lock);
	close_burst();
	bool added = has_room() && frame_add(&stream.out, message);

	stream.out.failed = false;
	return end_offer(added);
}

bool outbox_offer_line(const struct line *line)
{
	pthread_mutex_lock(&lock);
	if (!burst_takes(&burst, line))
		close_burst();
	bool added = has_room();

	if (added)
		burst_add(&burst, line);
	return end_offer(added);
}

static void send_locked(const Wire__Message *message, const atomic_bool *cancelled)
{
	/* Half the limit, so that a long reply leaves room for events. */
	while (accepting && !*cancelled && stream.out.length >= LIMIT_AGENT_BACKLOG / 2)
		pthread_cond_wait(&room, &lock);
	if (!*cancelled)
		add_locked(message);
}

static void write_and_unlock(void)
{
	flush_locked();
	bool ring = stream.blocked || !accepting;

	pthread_mutex_unlock(&lock);
	if (ring)
		outbox_ring();
}

void outbox_send(const Wire__Message *message, const atomic_bool *cancelled)
{
	pthread_mutex_lock(&lock);
	send_locked(message, cancelled);
	/* A short reply waits for its Done, so that both go in one write. */
	if (stream.out.length >= ROW_BATCH_BYTES / 2)
		write_and_unlock();
	else
		pthread_mutex_unlock(&lock);
}

void outbox_finish(const Wire__Message *message, const atomic_bool *cancelled, const char *farewell)
{
	pthread_mutex_lock(&lock);
	send_locked(message, cancelled);
	if (farewell)
		say_goodbye_locked(farewell);
	write_and_unlock();
}

void outbox_wake_senders(void)
{
	pthread_mutex_lock(&lock);
	pthread_cond_broadcast(&room);
	pthread_mutex_unlock(&lock);
}

void outbox_drain(const char *farewell)
{
	int64_t deadline = clock_steady() + DRAIN_TIME;

	pthread_mutex_lock(&lock);
	if (farewell)
		say_goodbye_locked(farewell);
	for (flush_locked(); stream.blocked && clock_steady() < deadline; flush_locked()) {
		struct pollfd wait = {.fd = stream.fd, .events = POLLOUT};

		pthread_mutex_unlock(&lock);
		poll(&wait, 1, 1);
		pthread_mutex_lock(&lock);
	}
	pthread_mutex_unlock(&lock);
}
