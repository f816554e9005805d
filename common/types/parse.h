/* parse.h: values from text, as CAST reads them. The inline functions take only the plainest spelling, quickly:
 * where one returns false, `value_parse` has the last word. */
#pragma once
#include "common/base/error.h"
#include "common/types/calendar.h"
#include "common/types/decimal.h"
#include "common/types/value.h"

/* How a date written in numbers is read. A first number of four digits is a year in every order. */
typedef enum { ORDER_MDY, ORDER_DMY, ORDER_YMD, ORDER_YDM, ORDER_MYD, ORDER_DYM } DateOrder;

MUST_CHECK bool date_order_find(const char *name, DateOrder *order); /* "dmy" */
const char *date_order_name(DateOrder order);

/* For any type but text, binary and sql_variant. `error` may be NULL, which is faster. */
MUST_CHECK bool value_parse(Type type, Text text, DateOrder order, Value *value, Error *error);

/* Hexadecimal digits in pairs, with no prefix, into `digits.size / 2` bytes. */
MUST_CHECK bool parse_hex(Text digits, char *bytes);

/* An optional minus, then at most 18 characters: digits, with at most `scale` of them after a point. The caller
 * checks the result against `exact_min` and `exact_max`. Integers, of scale 0, may have no point. */
static inline bool parse_plain_decimal(Text text, int scale, int64_t *result) {
    const char *at = text.data, *end = at + text.size;
    bool negative = at < end && *at == '-';
    at += negative;
    const char *start = at;
    uint64_t value = 0;
    for (; at < end && (uint8_t)(*at - '0') <= 9; at++)
        value = value * 10 + (uint8_t)(*at - '0');
    if (at == start || at - start + scale > 18)
        return false;
    if (at < end) {
        if (*at++ != '.' || end - at > scale || scale == 0)
            return false;
        for (scale -= (int)(end - at); at < end; at++) {
            if ((uint8_t)(*at - '0') > 9)
                return false;
            value = value * 10 + (uint8_t)(*at - '0');
        }
    }
    value *= (uint64_t)POWERS_OF_TEN[scale];
    *result = negative ? -(int64_t)value : (int64_t)value;
    return true;
}

static inline bool parse_plain_integer(Text text, int64_t *result) { return parse_plain_decimal(text, 0, result); }

/* At most 15 digits with an optional point: both they and the power of ten are exact, so one division rounds right. */
static inline bool parse_plain_real(Text text, double *result) {
    size_t point = 0;
    while (point < text.size && text.data[point] != '.')
        point++;
    int scale = point < text.size ? (int)(text.size - point - 1) : 0;
    int64_t digits;
    if (text.size > 15 || !parse_plain_decimal(text, scale, &digits))
        return false;
    *result = (double)digits / (double)(int64_t)POWERS_OF_TEN[scale];
    return true;
}

/* Exactly yyyy-mm-dd. */
static inline bool parse_plain_date(Text text, int64_t *days) {
    if (text.size != 10 || text.data[4] != '-' || text.data[7] != '-')
        return false;
    uint32_t d[10], bad = 0;
    for (int i = 0; i < 10; i++) {
        d[i] = (uint8_t)(text.data[i] - '0');
        bad |= i != 4 && i != 7 && d[i] > 9;
    }
    uint32_t year = d[0] * 1000 + d[1] * 100 + d[2] * 10 + d[3], month = d[5] * 10 + d[6], day = d[8] * 10 + d[9];
    if (bad || !date_is_valid(year, month, day))
        return false;
    *days = days_from_civil((int32_t)year, (int32_t)month, (int32_t)day);
    return true;
}
