#include "jvmlm/work/shelters.h"

#include <pthread.h>
#include <stdlib.h>

#include "protocol/base/containers.h"

struct shelter {
	struct shelter *prev, *next;
	int64_t thread_id;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shelter *shelters;

struct shelter *shelters_add(int64_t thread_id)
{
	struct shelter *shelter = malloc(sizeof(*shelter));

	if (!shelter)
		return NULL;
	shelter->thread_id = thread_id;
	pthread_mutex_lock(&lock);
	DL_APPEND(shelters, shelter);
	pthread_mutex_unlock(&lock);
	return shelter;
}

void shelters_remove(struct shelter *shelter)
{
	pthread_mutex_lock(&lock);
	if (shelter)
		DL_DELETE(shelters, shelter);
	pthread_mutex_unlock(&lock);
	free(shelter);
}

bool shelters_include(int64_t thread_id)
{
	const struct shelter *shelter;

	pthread_mutex_lock(&lock);
	DL_SEARCH_SCALAR(shelters, shelter, thread_id, thread_id);
	pthread_mutex_unlock(&lock);
	return shelter != NULL;
}
