#include "jvmlm/work/queue.h"

#include "protocol/base/containers.h"

bool queue_has_room(const struct queue *queue, uint64_t tool)
{
	size_t own = 0;
	size_t own_memory = 0;
	size_t memory = 0;

	for (const struct job *job = queue->jobs; job; job = job->next) {
		own += job->call.tool == tool;
		own_memory += job->call.tool == tool ? job->arena.total : 0;
		memory += job->arena.total;
	}
	return queue->count < LIMIT_AGENT_JOBS && own < LIMIT_TOOL_JOBS && memory < LIMIT_AGENT_JOB_MEMORY &&
	       own_memory < LIMIT_AGENT_JOB_MEMORY / 2;
}

void queue_add(struct queue *queue, struct job *job)
{
	struct job *before = NULL;

	job->round = queue->round + 1;
	for (struct job *each = queue->jobs; each; each = each->next) {
		if (each->call.tool == job->call.tool && each->round >= job->round)
			job->round = each->round + 1;
		if (each->round <= job->round)
			before = each;
	}
	DL_APPEND_ELEM(queue->jobs, before, job);
	queue->count++;
}

void queue_take(struct queue *queue, struct job *job)
{
	/* One that overtakes, because those before it must wait, does not end their rounds. */
	if (job == queue->jobs && job->round > queue->round)
		queue->round = job->round;
	queue_remove(queue, job);
}

void queue_remove(struct queue *queue, struct job *job)
{
	DL_DELETE(queue->jobs, job);
	queue->count--;
}
