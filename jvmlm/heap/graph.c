#include "jvmlm/heap/graph.h"

#include "protocol/limits.h"

enum {
	EDGES_PER_NODE = 3
};

uint32_t graph_size(const struct graph *graph)
{
	return (uint32_t)(graph->nodes.length / sizeof(struct node));
}

struct node *graph_node(const struct graph *graph, uint32_t number)
{
	return (struct node *)(void *)graph->nodes.data + number - 1;
}

const struct edge *graph_edge(const struct graph *graph, uint32_t number)
{
	return (const struct edge *)(const void *)graph->edges.data + number - 1;
}

uint32_t graph_add_node(struct graph *graph, uint32_t class)
{
	struct node node = {.class = class, .referent = -1};

	graph->full |= graph_size(graph) >= LIMIT_PATH_OBJECTS;
	if (!graph->full)
		buffer_add(&graph->nodes, &node, sizeof(node));
	graph->full |= graph->nodes.failed;
	return graph->full ? 0 : graph_size(graph);
}

void graph_add_edge(struct graph *graph, struct edge edge)
{
	struct node *to = graph_node(graph, edge.to);
	uint32_t count = (uint32_t)(graph->edges.length / sizeof(edge));

	edge.next = to->first_edge;
	if (count < EDGES_PER_NODE * LIMIT_PATH_OBJECTS)
		buffer_add(&graph->edges, &edge, sizeof(edge));
	if (graph->edges.length / sizeof(edge) > count)
		to->first_edge = count + 1;
	else
		graph->full = true;
}

void graph_free(struct graph *graph)
{
	buffer_free(&graph->nodes);
	buffer_free(&graph->edges);
	buffer_free(&graph->queue);
}

static bool is_passing(uint8_t root)
{
	return root == JVMTI_HEAP_REFERENCE_STACK_LOCAL || root == JVMTI_HEAP_REFERENCE_JNI_LOCAL ||
	       root == JVMTI_HEAP_REFERENCE_MONITOR;
}

static uint32_t queued(const struct graph *graph, size_t index)
{
	return index < graph->queue.length / sizeof(uint32_t)
	               ? ((const uint32_t *)(const void *)graph->queue.data)[index]
	               : 0;
}

/* Returns a class that holds the node in a static field, or 0. */
static uint32_t queue_holders(struct graph *graph, const struct node *node)
{
	for (uint32_t number = node->first_edge; number; number = graph_edge(graph, number)->next) {
		const struct edge *edge = graph_edge(graph, number);
		struct node *holder = graph_node(graph, edge->from);

		if (holder->visit == graph->visit)
			continue;
		holder->visit = graph->visit;
		holder->toward = number;
		if (holder->is_root && edge->kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD)
			return edge->from;
		buffer_add(&graph->queue, &edge->from, sizeof(edge->from));
	}
	return 0;
}

struct reach graph_search(struct graph *graph, uint32_t start, bool widen)
{
	struct reach reach = {0};

	buffer_clear(&graph->queue);
	buffer_add(&graph->queue, &start, sizeof(start));
	graph_node(graph, start)->visit = ++graph->visit;
	graph_node(graph, start)->toward = 0;
	for (size_t i = 0; !reach.lasting && queued(graph, i); i++) {
		const struct node *node = graph_node(graph, reach.farthest = queued(graph, i));

		reach.is_open |= node->state != NODE_DONE;
		reach.lasting = queue_holders(graph, node);
		if (!reach.lasting && node->root && !is_passing(node->root))
			reach.lasting = reach.farthest;
		else if (node->root && !reach.passing)
			reach.passing = reach.farthest;
	}
	graph->full |= graph->queue.failed;
	for (size_t i = 0; widen && !reach.lasting && queued(graph, i); i++)
		if (graph_node(graph, queued(graph, i))->state == NODE_SEEN)
			graph_node(graph, queued(graph, i))->state = NODE_WANTED;
	return reach;
}
