#include "jvmlm/events/tallies.h"

#include "jvmlm/link/outbox.h"
#include "protocol/wire/frame.h"

void tallies_add(struct tallies *tallies, const struct sample *sample)
{
	pthread_mutex_lock(&tallies->lock);
	tally_add(&tallies->table, sample);
	pthread_mutex_unlock(&tallies->lock);
}

void tallies_adopt(struct tallies *tallies, const struct tally_table *other)
{
	for (const struct tally_cell *cell = other->cells; cell; cell = cell->hh.next) {
		pthread_mutex_lock(&tallies->lock);
		tally_adopt(&tallies->table, cell);
		pthread_mutex_unlock(&tallies->lock);
	}
}

uint64_t tallies_send(struct tallies *tallies, const struct call *trap)
{
	struct arena arena = ARENA(LIMIT_FRAME_BYTES);
	Wire__Tallies message = WIRE__TALLIES__INIT;

	pthread_mutex_lock(&tallies->lock);
	struct tally_table taken = tallies->table;

	tallies->table = TALLY_TABLE(LIMIT_SITE_TALLY_MEMORY);
	pthread_mutex_unlock(&tallies->lock);
	message.tool = trap->tool;
	message.request = trap->request;
	message.fired = atomic_exchange(&tallies->fired, 0);
	bool has_news = taken.cells || message.fired;
	bool lost = has_news && !tally_pack(&taken, &arena, &message.cells);

	if (has_news && !lost)
		outbox_post(FRAME(TALLIES, tallies, &message));

	tally_clear(&taken);
	arena_free(&arena);
	return lost ? message.fired + !message.fired : 0;
}
