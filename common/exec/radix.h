/* radix.h: sorts words. */
#pragma once
#include "common/base/base.h"

enum { RADIX_SLACK = 16 }; /* words that may be read past the end of either array */

/* No two words may be equal, and those that are equal above their `low_bits` must already be in order. */
void radix_sort(uint64_t *words, uint64_t *spare, size_t count, uint32_t low_bits);
