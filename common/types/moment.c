/* moment.c: the ranges and rounding of the date and time types. */
#include "common/types/moment.h"

const char *const MONTH_NAMES[12] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};
const char *const WEEKDAY_NAMES[7] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

static bool within_days(int64_t ticks, int64_t first, int64_t last) {
    return ticks >= first * TICKS_PER_DAY && ticks < (last + 1) * TICKS_PER_DAY;
}

bool moment_to_value(Moment moment, Type type, Value *value) {
    if (!within_days(moment.ticks, 0, DAY_LAST))
        return false;
    int64_t time = moment.ticks % TICKS_PER_DAY, midnight = moment.ticks - time;
    if (type.id == TYPE_DATE) {
        *value = (Value){.integer = midnight / TICKS_PER_DAY};
        return true;
    }
    if (!type_has_fraction(type)) {
        time = ticks_from_300ths(ticks_to_300ths(time));
        bool small = type.id == TYPE_SMALLDATETIME;
        *value = (Value){.integer = midnight + (small ? ticks_round(time, TICKS_PER_MINUTE) : time)};
        return within_days(value->integer, small ? DAY_1900 : DAY_1753, small ? DAY_2079_06_06 : DAY_LAST);
    }
    int64_t unit = ticks_per_unit(type.scale);
    time = ticks_round(time, unit);
    /* Rounding stops short of a day that the type does not have. */
    if (time == TICKS_PER_DAY && (type.id == TYPE_TIME || midnight == DAY_LAST * TICKS_PER_DAY))
        time -= unit;
    if (type.id != TYPE_DATETIMEOFFSET) {
        *value = (Value){.integer = type.id == TYPE_TIME ? time : midnight + time};
        return true;
    }
    int64_t utc = midnight + time - moment.offset_minutes * TICKS_PER_MINUTE;
    *value = (Value){.wide = offset_time_make(utc, moment.offset_minutes)};
    return within_days(utc, 0, DAY_LAST);
}
