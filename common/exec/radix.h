/* radix.h: sorts words. */
#pragma once
#include "common/base/base.h"

/* Words that are equal above their `low_bits` must already be in order. `spare` has room for `count` words. */
void radix_sort(uint64_t *words, uint64_t *spare, size_t count, uint32_t low_bits);
