/* convert.h: which conversions T-SQL allows, and the conversion of one value. */
#pragma once
#include "common/base/error.h"
#include "common/types/format.h"
#include "common/types/parse.h"

typedef enum { CONVERTS_NEVER, CONVERTS_EXPLICITLY, CONVERTS_IMPLICITLY } Convertibility;

Convertibility type_convertibility(Type from, Type to);

/* Whether every value converts, without error, to one that is equal to it, so that order and equality are kept. */
bool type_widens(Type from, Type to);

/* A style with which text converts to a date as SET DATEFORMAT says. */
enum { STYLE_FIRST_DATE_ORDER = 1000 };
static inline int date_order_style(DateOrder order) { return STYLE_FIRST_DATE_ORDER + (int)order; }

typedef struct {
    Type from, to;
    int style;     /* CONVERT's, or STYLE_DEFAULT */
    bool must_fit; /* text or binary that is too long is an error, and not cut */
} Conversion;

/* For types that convert. Text may point into `value` or `arena`. `error` may be NULL, which is faster. */
MUST_CHECK bool value_convert(Arena *arena, const Conversion *conversion, Value value, Value *result, Error *error);

/* The most characters that a value of the type takes as text, or LENGTH_MAX. */
int32_t type_text_length(Type type);

/* Says that a result does not fit its type. Returns false. */
bool error_overflow(Error *error, Type type);
