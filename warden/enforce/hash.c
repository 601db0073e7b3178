/* A quick hash for tables and keys. The ledger stores its results, so it must not change. */
#include "calls.h"

uint64_t hash(uint64_t seed, const void *data, size_t length) {
  for (const char *at = data; length > 0;) {
    uint64_t word = (unsigned char)*at;
    size_t step = length >= sizeof word ? sizeof word : 1;
    if (step > 1) memcpy(&word, at, sizeof word);
    at += step, length -= step;
    for (int round = 0; round < 2; round++, word = 0)
      seed = (seed ^ word) * 0x9e3779b97f4a7c15, seed ^= seed >> 29;
  }
  return seed;
}
