/* text.h: characters in UTF-8 text, and its fit to a declared length. */
#pragma once
#include "common/types/type.h"

bool text_is_ascii(Text text);

/* The length that a declared one limits: characters for char and varchar, UTF-16 units for nchar and nvarchar, and
 * bytes for binary. */
size_t text_length(Type type, Text text);

/* The longest start of `text` whose length is at most `length`. */
Text text_prefix(Type type, Text text, size_t length);

/* Cuts text or binary to the type's length, and pads it in `arena` if the type is a fixed one. False, with the cut
 * result, if more than trailing spaces were lost. */
bool text_fit(Arena *arena, Type type, Text text, Text *fitted);

/* Decodes the character at `*at`, which is before `end`, and steps past it. A byte that is not UTF-8 is a character. */
uint32_t utf8_next(const char **at, const char *end);

/* Writes at most 4 bytes. */
size_t utf8_put(char *out, uint32_t character);
