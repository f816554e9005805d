#include "common/base/quoting.h"

#include <string.h>

static const char *enclosed(Arena *arena, const char *text, const char *open, char close) {
    char *quoted = arena_alloc(arena, strlen(open) + 2 * strlen(text) + 2), *end = stpcpy(quoted, open);
    for (; *text; text++)
        if ((*end++ = *text) == close)
            *end++ = close;
    end[0] = close;
    end[1] = 0;
    return quoted;
}

const char *name_quoted(Arena *arena, const char *name) { return enclosed(arena, name, "[", ']'); }
const char *text_quoted(Arena *arena, const char *text) { return enclosed(arena, text, "N'", '\''); }
