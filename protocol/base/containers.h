/* uthash and utlist, set up never to exit. After HASH_ADD, HASH_ADDED says whether memory sufficed. */
#ifndef PROTOCOL_BASE_CONTAINERS_H
#define PROTOCOL_BASE_CONTAINERS_H

#define HASH_NONFATAL_OOM 1

#include <uthash.h>
#include <utlist.h>

#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
/* Empties a table whose items are each from malloc, and own nothing. */
#define HASH_FREE_ALL(head)                                                                                            \
	do {                                                                                                           \
		__typeof__(head) item_ = (head);                                                                       \
                                                                                                                       \
		HASH_CLEAR(hh, head);                                                                                  \
		for (__typeof__(head) next_; item_; item_ = next_) {                                                   \
			next_ = item_->hh.next;                                                                        \
			free(item_);                                                                                   \
		}                                                                                                      \
	} while (0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
