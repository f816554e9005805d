/* names.h: sets and maps of names that ignore case, such as those of variables, labels and cursors. */
#pragma once
#include <glib.h>

#include "common/base/base.h"

/* It borrows its keys. `free_value` may be NULL. */
GHashTable *name_table_new(GDestroyNotify free_value);

/* Whether `name` is among `names`, which are each followed by a comma. */
bool name_listed(const char *name, const char *names);
