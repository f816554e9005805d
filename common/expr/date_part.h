/* date_part.h: the parts of a date that functions name, and each one's value. */
#pragma once
#include "common/types/moment.h"

typedef enum {
    PART_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_DAY,
    PART_DAYOFYEAR,
    PART_WEEKDAY,
    PART_WEEK,
    PART_ISO_WEEK,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
    PART_MICROSECOND,
    PART_NANOSECOND,
    PART_TZOFFSET,
} DatePart;

enum { MONDAY = 1, SUNDAY = 7 }; /* as SET DATEFIRST numbers them */

MUST_CHECK bool date_part_find(Text name, DatePart *part);
const char *date_part_name(DatePart part);

/* The months in a year, quarter or month, and otherwise 0. */
static inline int date_part_months(DatePart part) { return part > PART_MONTH ? 0 : (const int[]){12, 3, 1}[part]; }

/* The ticks in one of the parts from day to microsecond. */
int64_t date_part_ticks(DatePart part);

int64_t date_part_of(DatePart part, Moment moment, int first_weekday);

static inline int64_t days_into_week(int64_t day, int first_weekday) { return (day + 8 - first_weekday) % 7; }

/* Months since the start of year 0. */
static inline int64_t month_number(int64_t day) {
    CivilDate date = civil_from_days(day);
    return date.year * 12 + date.month - 1;
}

/* The same day and time so many months later, or the month's last day. Negative if it leaves the calendar. */
int64_t ticks_add_months(int64_t ticks, Int128 months);
