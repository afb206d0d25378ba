/* uthash and utlist, set up never to exit. After HASH_ADD, HASH_ADDED says whether memory sufficed. */
#ifndef PROTOCOL_BASE_CONTAINERS_H
#define PROTOCOL_BASE_CONTAINERS_H

#define HASH_NONFATAL_OOM 1

#include <uthash.h>
#include <utlist.h>

#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
