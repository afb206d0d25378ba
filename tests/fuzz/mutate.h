/*
 * Damage that keeps the lengths around it right. protobuf-c is built without coverage, so a fuzzer could not learn to
 * get a message of another size past it.
 */
#ifndef TESTS_FUZZ_MUTATE_H
#define TESTS_FUZZ_MUTATE_H

#include "tests/fuzz/fuzz.h"

/* Changes the bytes in place, and returns their new length, which is `most` at most. */
typedef size_t mutate_bytes(uint8_t *bytes, size_t length, size_t most);

/* The same, by calling `damage` on some part. The seed is not 0. */
size_t mutate_input(const struct fuzz_target *target, uint8_t *bytes, size_t length, size_t most, uint64_t seed,
                    mutate_bytes *damage);

#endif
