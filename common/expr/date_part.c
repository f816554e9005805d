/* date_part.c: see date_part.h. */
#include "common/expr/date_part.h"

#include "common/types/text.h"

static const struct {
    const char *names[3];
    int64_t ticks;
} PARTS[] = {
    [PART_YEAR] = {{"year", "yy", "yyyy"}},
    [PART_QUARTER] = {{"quarter", "qq", "q"}},
    [PART_MONTH] = {{"month", "mm", "m"}},
    [PART_DAY] = {{"day", "dd", "d"}, TICKS_PER_DAY},
    [PART_DAYOFYEAR] = {{"dayofyear", "dy", "y"}, TICKS_PER_DAY},
    [PART_WEEKDAY] = {{"weekday", "dw", "w"}, TICKS_PER_DAY},
    [PART_WEEK] = {{"week", "wk", "ww"}, 7 * TICKS_PER_DAY},
    [PART_ISO_WEEK] = {{"iso_week", "isowk", "isoww"}, 7 * TICKS_PER_DAY},
    [PART_HOUR] = {{"hour", "hh"}, TICKS_PER_HOUR},
    [PART_MINUTE] = {{"minute", "mi", "n"}, TICKS_PER_MINUTE},
    [PART_SECOND] = {{"second", "ss", "s"}, TICKS_PER_SECOND},
    [PART_MILLISECOND] = {{"millisecond", "ms"}, TICKS_PER_SECOND / 1000},
    [PART_MICROSECOND] = {{"microsecond", "mcs"}, TICKS_PER_SECOND / 1000000},
    [PART_NANOSECOND] = {{"nanosecond", "ns"}},
    [PART_TZOFFSET] = {{"tzoffset", "tz"}},
};

bool date_part_find(Text name, DatePart *part) {
    for (*part = 0; *part < COUNT_OF(PARTS); ++*part)
        for (size_t i = 0; i < COUNT_OF(PARTS[0].names) && PARTS[*part].names[i]; i++)
            if (text_is_word(name, PARTS[*part].names[i]))
                return true;
    return false;
}

const char *date_part_name(DatePart part) { return PARTS[part].names[0]; }

int64_t date_part_ticks(DatePart part) { return PARTS[part].ticks; }

static int64_t days_into_year(int64_t day) { return day - days_from_civil(civil_from_days(day).year, 1, 1); }

int64_t date_part_of(DatePart part, Moment moment, int first_weekday) {
    int64_t day = moment.ticks / TICKS_PER_DAY, time = moment.ticks % TICKS_PER_DAY;
    switch (part) {
    case PART_YEAR:
        return civil_from_days(day).year;
    case PART_QUARTER:
        return (civil_from_days(day).month + 2) / 3;
    case PART_MONTH:
        return civil_from_days(day).month;
    case PART_DAY:
        return civil_from_days(day).day;
    case PART_DAYOFYEAR:
        return days_into_year(day) + 1;
    case PART_WEEKDAY:
        return days_into_week(day, first_weekday) + 1;
    case PART_WEEK:
        return (days_into_year(day) + days_into_week(day - days_into_year(day), first_weekday)) / 7 + 1;
    case PART_ISO_WEEK: /* a week belongs to the year of its Thursday */
        return days_into_year(day - days_into_week(day, MONDAY) + 3) / 7 + 1;
    case PART_HOUR:
        return time / TICKS_PER_HOUR;
    case PART_MINUTE:
        return time / TICKS_PER_MINUTE % 60;
    case PART_SECOND:
        return time / TICKS_PER_SECOND % 60;
    case PART_MILLISECOND:
    case PART_MICROSECOND:
        return time % TICKS_PER_SECOND / PARTS[part].ticks;
    case PART_NANOSECOND:
        return time % TICKS_PER_SECOND * 100;
    default:
        return moment.offset_minutes;
    }
}

int64_t ticks_add_months(int64_t ticks, Int128 months) {
    CivilDate date = civil_from_days(ticks / TICKS_PER_DAY);
    months += date.year * 12 + date.month - 1;
    if (months < 12 || months >= 10000 * 12)
        return -1;
    int32_t year = (int32_t)months / 12, month = (int32_t)months % 12 + 1;
    return days_from_civil(year, month, MIN(date.day, days_in_month(year, month))) * TICKS_PER_DAY +
           ticks % TICKS_PER_DAY;
}
