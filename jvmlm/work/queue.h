/* Jobs in the order of their rounds. A tool has one job in a round, so one that sends a thousand delays another by one.
 */
#ifndef JVMLM_WORK_QUEUE_H
#define JVMLM_WORK_QUEUE_H

#include "jvmlm/work/job.h"

/* Starts zeroed. Its owner locks it. */
struct queue {
	struct job *jobs;
	size_t count;
	uint64_t round;
};

bool queue_has_room(const struct queue *queue, uint64_t tool);
void queue_add(struct queue *queue, struct job *job);
/* To run it. */
void queue_take(struct queue *queue, struct job *job);
void queue_remove(struct queue *queue, struct job *job);

#endif
