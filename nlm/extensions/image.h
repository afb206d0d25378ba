/* An extension's file, read once and checked before any loader sees it. */
#ifndef NLM_EXTENSIONS_IMAGE_H
#define NLM_EXTENSIONS_IMAGE_H

#include "protocol/base/buffer.h"
#include "protocol/base/problem.h"

bool image_read(const char *path, struct buffer *bytes, struct problem *problem);
/* From a copy in memory, so that writing over the file harms nothing. Gives dlopen's handle, or NULL. */
void *image_load(const struct buffer *bytes, struct problem *problem);

#endif
