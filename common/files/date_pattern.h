/* date_pattern.h: dates and times written to a pattern such as "MM/dd/yyyy hh:mm tt". */
#pragma once
#include "common/base/base.h"

enum { ISO_MOMENT_BYTES = 48 };

bool date_pattern_is_valid(const char *pattern);

/* Writes the moment as "2024-02-29T13:05:09.12+01:00", and returns its size.
 * Returns 0 if the text does not follow the pattern. Whether there is such a day is left to the caller. */
size_t date_pattern_to_iso(const char *pattern, Text text, char iso[ISO_MOMENT_BYTES]);
