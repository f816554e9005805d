/* moment.h: a value of any date or time type in one form, through which they convert to each other. */
#pragma once
#include "common/types/calendar.h"
#include "common/types/value.h"

typedef struct {
    int64_t ticks;          /* local time since 0001-01-01; a time lies on 1900-01-01 */
    int32_t offset_minutes; /* 0 unless it came from a datetimeoffset */
} Moment;

static inline Moment moment_of(Type type, Value value) {
    switch (type.id) {
    case TYPE_DATE:
        return (Moment){value.integer * TICKS_PER_DAY};
    case TYPE_TIME:
        return (Moment){DAY_1900 * TICKS_PER_DAY + value.integer};
    case TYPE_DATETIMEOFFSET:
        return (Moment){offset_time_local(value.wide), offset_time_minutes(value.wide)};
    default:
        return (Moment){value.integer};
    }
}

static inline int64_t moment_utc(Moment moment) { return moment.ticks - moment.offset_minutes * TICKS_PER_MINUTE; }

/* Rounds to the type's precision. False if the type cannot hold it. */
MUST_CHECK bool moment_to_value(Moment moment, Type type, Value *value);

extern const char *const MONTH_NAMES[12];
extern const char *const WEEKDAY_NAMES[7]; /* from Monday */
