#include "jvmlm/work/ticker.h"

#include <stdlib.h>

#include "jvmlm/link/outbox.h"
#include "jvmlm/work/workers.h"
#include "protocol/base/clock.h"
#include "protocol/wire/frame.h"

struct ticker {
	pthread_cond_t stop;
	bool stopped;
	uint64_t id, jvm, total;
	ticker_measure *measure;
	const char *subject;
};

/* For `stopped`, and held while measuring. It comes before the outbox's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void report(const struct ticker *ticker)
{
	struct arena arena = ARENA(LIMIT_GREETING_BYTES);
	Wire__Progress progress = WIRE__PROGRESS__INIT;
	struct token token = token_of_jvm(ticker->jvm);

	progress.id = ticker->id;
	progress.object = (char *)token_format(&arena, &token);
	FRAME_SET(progress, done, ticker->measure ? ticker->measure(ticker->subject) : 0);
	FRAME_SET(progress, total, ticker->total);
	outbox_offer(FRAME(PROGRESS, progress, &progress));
	arena_free(&arena);
}

/* It owns the ticker. */
static void *run(void *data)
{
	struct ticker *ticker = data;
	int64_t end = clock_steady() + LIMIT_DUMP_TIME;

	pthread_setname_np(pthread_self(), "omis-ticker");
	pthread_mutex_lock(&lock);
	while (!ticker->stopped) {
		if (clock_steady() < end)
			report(ticker);
		workers_wait(&ticker->stop, &lock, clock_steady() + PROGRESS_INTERVAL);
	}
	pthread_mutex_unlock(&lock);
	pthread_cond_destroy(&ticker->stop);
	free(ticker);
	return NULL;
}

struct ticker *ticker_start(const struct invocation *invocation, ticker_measure *measure, const char *subject,
                            uint64_t total)
{
	struct ticker *ticker = malloc(sizeof(*ticker));

	if (!ticker)
		return NULL;
	*ticker = (struct ticker){
		.id = invocation->id, .jvm = invocation->jvm, .total = total, .measure = measure, .subject = subject};
	workers_prepare_wait(&ticker->stop);
	if (workers_spawn(run, ticker))
		return ticker;
	free(ticker);
	return NULL;
}

void ticker_stop(struct ticker *ticker)
{
	if (!ticker)
		return;
	pthread_mutex_lock(&lock);
	ticker->stopped = true;
	pthread_cond_signal(&ticker->stop);
	pthread_mutex_unlock(&lock);
}
