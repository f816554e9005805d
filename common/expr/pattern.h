/* pattern.h: the patterns of LIKE and PATINDEX. */
#pragma once
#include "common/expr/finder.h"

enum { NO_ESCAPE = UINT32_MAX };

typedef struct Pattern Pattern;

/* With `ignores_padding`, a text's trailing spaces need not be matched. A malformed pattern matches nothing. */
const Pattern *pattern_compile(Arena *arena, Collation collation, Text text, uint32_t escape, bool ignores_padding);

/* NULL unless the whole text matches. Otherwise, where the first thing that is not a % matched. */
const char *pattern_match(const Pattern *pattern, Text text);

/* Sets each outcome to 1 or 0. */
void pattern_match_all(Arena *arena, const Pattern *pattern, const Text *texts, size_t count, int64_t *outcomes);
