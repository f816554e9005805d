/* locations.h: the files that a location names, in an object store or inside the folders that --files allows. */
#pragma once
#include "common/base/settings.h"
#include "proto/plan.pb-c.h"

typedef LIST(FileEntry *) FileEntries;

/* Appends the files of a path, a folder or a pattern, in the order of their names. Fails if there are none.
 * A relative path starts from the first allowed folder. `credential` is for a URL, and may be NULL. */
MUST_CHECK bool location_expand(Arena *arena, const Settings *settings, const char *location,
                                FileCredential *credential, FileEntries *files, Error *error);

/* The resolved path of a folder that files may be written to, which need not exist yet. NULL on an error. */
char *location_for_output(Arena *arena, const Settings *settings, const char *location, Error *error);
