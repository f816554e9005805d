/* parse_date.h: dates, times and offsets from text. */
#pragma once
#include "common/types/moment.h"
#include "common/types/parse.h"

typedef enum { DATE_READ, DATE_MALFORMED, DATE_IMPOSSIBLE /* well formed, like February 30 */ } DateReading;

/* The older types, datetime and smalldatetime, take no offset and at most three digits of fraction. */
DateReading parse_moment(Text text, DateOrder order, bool is_older_type, Moment *moment);

/* "+05:30" or "Z". */
MUST_CHECK bool parse_offset(Text text, int32_t *minutes);
