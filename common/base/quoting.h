/* quoting.h: puts text into SQL so that it stays text. */
#pragma once
#include "common/base/arena.h"

const char *name_quoted(Arena *arena, const char *name); /* [name] */
const char *text_quoted(Arena *arena, const char *text); /* N'text' */
