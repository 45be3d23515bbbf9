// 64-bit content hashes (XXH3), the same in every process. Pass one hash as the seed of the next
// to hash several things.
#ifndef KERNHONE_BASE_HASH_H
#define KERNHONE_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
// NULL hashes as the empty string.
uint64_t hash_string(uint64_t seed, const char *string);

#endif
