#include "jvmlm/profile/samples.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

enum {
	SLOTS = 1024, /* only the pages that are written take memory, which is usually one of each slot */
	BELL_EVERY = SLOTS / 8,
};

enum slot_state {
	SLOT_FREE,
	SLOT_BUSY,
	SLOT_READY,
};

/* These two are never released, since a signal may still be on its way. */
static struct stack_sample *slots;
static int bell = -1;

static atomic_uchar states[SLOTS];
static atomic_uint begun; /* since the last drain, so that a light load keeps to the first few slots */
static atomic_int_least64_t dropped[PROFILE_KINDS];

int samples_open(void)
{
	if (!slots) {
		void *memory = mmap(NULL, SLOTS * sizeof(*slots), PROT_READ | PROT_WRITE,
		                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		slots = memory == MAP_FAILED ? NULL : memory;
	}
	if (slots && bell < 0)
		bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return bell;
}

struct stack_sample *samples_begin(enum profile_kind kind, int64_t weight)
{
	unsigned first = begun++;

	if (first % BELL_EVERY == BELL_EVERY - 1)
		eventfd_write(bell, 1);
	for (unsigned i = 0; i < SLOTS; i++) {
		unsigned at = (first + i) % SLOTS;
		unsigned char free_state = SLOT_FREE;

		if (states[at] != SLOT_FREE || !atomic_compare_exchange_strong(&states[at], &free_state, SLOT_BUSY))
			continue;
		slots[at].kind = kind;
		slots[at].weight = weight;
		slots[at].failed = false;
		slots[at].label[0] = '\0';
		slots[at].count = 0;
		return &slots[at];
	}
	dropped[kind] += weight;
	return NULL;
}

void samples_end(struct stack_sample *sample)
{
	states[sample - slots] = SLOT_READY;
}

void samples_drain(void (*take)(const struct stack_sample *sample, void *data), void *data)
{
	eventfd_t rings;

	eventfd_read(bell, &rings);
	begun = 0;
	for (size_t i = 0; i < SLOTS; i++) {
		if (states[i] != SLOT_READY)
			continue;
		take(&slots[i], data);
		states[i] = SLOT_FREE;
	}
	for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++)
		if (dropped[kind])
			take(&(struct stack_sample){kind, 0, atomic_exchange(&dropped[kind], 0), true,
			                            "failed: queue full"},
			     data);
}

/* A late sample may be wiped halfway. It is drained before the next profile begins, and nobody takes it. */
void samples_rest(void)
{
	madvise(slots, SLOTS * sizeof(*slots), MADV_DONTNEED);
}
