/* utf16.h: between our UTF-8 and the protocol's UTF-16. Whatever is not a character becomes U+FFFD. */
#pragma once
#include "common/base/arena.h"

/* Both give bytes in `arena`. The UTF-8 has a terminator after its `size` bytes. */
Text utf16_encode(Arena *arena, Text utf8);
Text utf16_decode(Arena *arena, Text utf16);

/* The same into `out`, which is aligned to 2 and has room for twice `utf8.size` bytes. Returns the bytes written. */
size_t utf16_encode_into(void *out, Text utf8);

/* The longest start of at most `most_bytes` that does not split a character. */
Text utf16_prefix(Text utf16, size_t most_bytes);
