/* culture.h: how a culture writes numbers and dates, and .NET's format strings, for FORMAT and PARSE. */
#pragma once
#include "common/base/error.h"
#include "common/expr/strings.h"
#include "common/types/parse.h"

typedef struct {
    const char *name;
    const char *point, *group;
    const char *currency, *money; /* `money` places the symbol, as $, beside the number, as n */
    const char *short_date, *long_date, *month_day, *year_month;
    bool has_twelve_hours;
} Customs;

/* Each list has the full names, then the short ones. Weekdays start with Monday. */
typedef struct {
    const Customs *customs;
    const char *months[2][12], *weekdays[2][7];
} Culture;

/* By a name such as "de-DE" or "de". It lasts as long as the process. NULL on an error. */
const Culture *culture_find(Text name, Error *error);
const Culture *culture_invariant(void);

/* Each returns false if the format is not valid for the type. */
MUST_CHECK bool culture_write_number(const Culture *culture, Type type, Value value, Text format, Builder *out);
MUST_CHECK bool culture_write_date(const Culture *culture, Type type, Value value, Text format, Builder *out);

/* For a number or a date type. */
MUST_CHECK bool culture_read(Arena *arena, const Culture *culture, Type type, Text text, Value *value);
