/* completion.h: the keywords, tables and columns that could finish a word. */
#pragma once
#include <glib.h>

/* Zeroed, it knows nothing yet. It asks the open connection for names when they are first needed. */
typedef struct {
    GPtrArray *words;
} Completer;

/* In order, and without regard to case. The array is the caller's; its words last until `completer_forget`. */
GPtrArray *completer_matches(Completer *completer, const char *start);

/* What all of at least one match begin with, for g_free. */
char *completer_common_start(const GPtrArray *matches);

/* For when the names may have changed, and at the end. */
void completer_forget(Completer *completer);
