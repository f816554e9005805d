/* calendar.h: the Gregorian calendar from 0001-01-01 (day 0, a Monday) to 9999-12-31, and ticks of 100 ns. */
#pragma once
#include "common/types/type.h"

#define TICKS_PER_SECOND INT64_C(10000000)
#define TICKS_PER_MINUTE (60 * TICKS_PER_SECOND)
#define TICKS_PER_HOUR (60 * TICKS_PER_MINUTE)
#define TICKS_PER_DAY (24 * TICKS_PER_HOUR)

enum { DAY_1753 = 639905, DAY_1900 = 693595, DAY_1970 = 719162, DAY_2079_06_06 = 759130, DAY_LAST = 3652058 };
enum { OFFSET_LIMIT_MINUTES = 14 * 60 };

typedef struct {
    int32_t year, month, day;
} CivilDate;

static inline bool is_leap_year(int32_t year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

static inline int32_t days_in_month(int32_t year, int32_t month) {
    return month == 2 ? 28 + is_leap_year(year) : 30 + ((month + (month >> 3)) & 1);
}

static inline bool date_is_valid(int64_t year, int64_t month, int64_t day) {
    return year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= days_in_month(year, month);
}

/* Both count years from March, so that the leap day comes last, and have no branches, so that loops vectorize. */
static inline int32_t days_from_civil(int32_t year, int32_t month, int32_t day) {
    uint32_t early = month <= 2, y = (uint32_t)year - early, m = (uint32_t)month + 12 * early - 3;
    return (int32_t)(y * 365 + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 + (uint32_t)day - 307);
}

static inline CivilDate civil_from_days(int64_t days) {
    uint32_t quarters = 4 * ((uint32_t)days + 306) + 3, century = quarters / 146097;
    uint32_t in_century = quarters % 146097 | 3, year = in_century / 1461, in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153, early = month >= 10;
    return (CivilDate){(int32_t)(100 * century + year + early), (int32_t)(month + 3 - 12 * early),
                       (int32_t)(in_year - (153 * month + 2) / 5 + 1)};
}

/* The ticks in the last digit of time(scale). */
static inline int64_t ticks_per_unit(int scale) {
    return (const int64_t[]){10000000, 1000000, 100000, 10000, 1000, 100, 10, 1}[scale];
}

static inline int64_t ticks_round(int64_t ticks, int64_t unit) { return (ticks + unit / 2) / unit * unit; }

/* datetime counts 300ths of a second. These convert a time of day, rounding; a whole day may result. */
static inline int64_t ticks_to_300ths(int64_t ticks) { return (ticks * 3 + 50000) / 100000; }
static inline int64_t ticks_from_300ths(int64_t count) { return (count * 100000 + 1) / 3; }

static inline Int128 offset_time_make(int64_t utc_ticks, int32_t offset_minutes) {
    return (Int128)utc_ticks * 65536 + offset_minutes + 1024;
}
static inline int64_t offset_time_utc(Int128 value) { return (int64_t)(value >> 16); }
static inline int32_t offset_time_minutes(Int128 value) { return (int32_t)(value & 0xFFFF) - 1024; }
static inline int64_t offset_time_local(Int128 value) {
    return offset_time_utc(value) + offset_time_minutes(value) * TICKS_PER_MINUTE;
}
