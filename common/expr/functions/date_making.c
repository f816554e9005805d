/* date_making.c: functions that make a date from its parts, or give it an offset or a time zone. */
#include <stdlib.h>

#include "common/expr/build.h"
#include "common/expr/function.h"
#include "common/types/convert.h"
#include "common/types/parse_date.h"
#include "common/types/text.h"
#include "common/types/time_zone.h"

static bool bind_from_parts(Binding *binding) {
    int64_t scale;
    if (!constant_integer(binding->args[binding->count - 1], &scale) || scale < 0 || scale > 7)
        return error_set(binding->error, ERR_BAD_SCALE_ARGUMENT,
                         "The last argument of %s must be a constant from 0 to 7.", binding->function->name);
    binding->type.scale = (uint8_t)scale;
    return true;
}

static bool is_below(Value value, int64_t limit) { return value.integer >= 0 && value.integer < limit; }

static bool moment_from_parts(Type type, const Value *args, Moment *moment) {
    *moment = (Moment){0};
    if (type.id != TYPE_TIME) {
        if (!date_is_valid(args[0].integer, args[1].integer, args[2].integer))
            return false;
        moment->ticks = days_from_civil((int32_t)args[0].integer, (int32_t)args[1].integer, (int32_t)args[2].integer) *
                        TICKS_PER_DAY;
        args += 3;
    }
    int64_t fraction = ticks_per_unit(type.id == TYPE_DATETIME ? 3 : type.scale);
    const int64_t units[] = {TICKS_PER_DAY, TICKS_PER_HOUR, TICKS_PER_MINUTE, TICKS_PER_SECOND, fraction};
    int count = type.id == TYPE_DATE ? 0 : type.id == TYPE_SMALLDATETIME ? 2 : 4;
    for (int i = 0; i < count; i++) {
        if (!is_below(args[i], units[i] / units[i + 1]))
            return false;
        moment->ticks += args[i].integer * units[i + 1];
    }
    if (type.id != TYPE_DATETIMEOFFSET)
        return true;
    int64_t hours = args[4].integer, minutes = args[5].integer;
    moment->offset_minutes = (int32_t)(hours * 60 + minutes);
    return hours * minutes >= 0 && llabs(minutes) < 60 && llabs(hours * 60 + minutes) <= OFFSET_LIMIT_MINUTES;
}

static bool from_parts_row(Call *call, const Value *args, Value *result) {
    Type type = call->expr->type;
    Moment moment;
    return (moment_from_parts(type, args, &moment) && moment_to_value(moment, type, result)) ||
           error_set(call->error, ERR_BAD_DATE_PARTS,
                     "Cannot construct data type %s: some of the arguments have values which are not valid.",
                     type_name(type.id));
}

static bool bind_offset(Binding *binding) {
    Type type = binding->args[0]->type;
    binding->type.scale = type.id == TYPE_DATETIME ? 3 : type.scale;
    return type_is_text(binding->args[1]->type) || binding_convert(binding, 1, type_of(TYPE_INT));
}

enum { KEEPS_CLOCK, KEEPS_INSTANT };

static bool offset_row(Call *call, const Value *args, Value *result) {
    int32_t minutes = (int32_t)args[1].integer;
    if ((type_is_text(call_type(call, 1)) && !parse_offset(text_trim(args[1].text), &minutes)) ||
        llabs(minutes) > OFFSET_LIMIT_MINUTES)
        return error_set(call->error, ERR_BAD_OFFSET, "The offset passed to %s must be from -14:00 to +14:00.",
                         call->expr->function->name);
    Moment moment = moment_of(call_type(call, 0), args[0]);
    int64_t ticks = call_variant(call) == KEEPS_CLOCK ? moment.ticks : moment_utc(moment) + minutes * TICKS_PER_MINUTE;
    return moment_to_value((Moment){ticks, minutes}, call->expr->type, result) ||
           error_overflow(call->error, call->expr->type);
}

static bool bind_zone(Binding *binding) {
    if (binding->args[0]->type.id == TYPE_NULL && !binding_convert(binding, 0, type_of(TYPE_DATETIME)))
        return false;
    Type type = binding->args[0]->type;
    if (!type_is_temporal(type) || type.id <= TYPE_TIME)
        return binding_refuse(binding, 0);
    return bind_offset(binding);
}

static bool zone_row(Call *call, const Value *args, Value *result) {
    const TimeZone *zone = *call->state ? *call->state : time_zone_find(text_trim(args[1].text));
    if (!zone)
        return error_set(call->error, ERR_BAD_TIME_ZONE,
                         "There is no time zone named '%.*s'. Use a Windows name, such as 'Pacific Standard Time'.",
                         text_shown(args[1].text), args[1].text.data);
    *call->state = expr_is_constant(call->expr->args[1]) ? (void *)zone : NULL;
    Moment moment = moment_of(call_type(call, 0), args[0]);
    int64_t utc =
        call_type(call, 0).id == TYPE_DATETIMEOFFSET ? moment_utc(moment) : time_zone_instant(zone, moment.ticks);
    int32_t minutes = time_zone_offset(zone, utc);
    return moment_to_value((Moment){utc + minutes * TICKS_PER_MINUTE, minutes}, call->expr->type, result) ||
           error_overflow(call->error, call->expr->type);
}

const Function DATE_MAKING_FUNCTIONS[] = {
    {"datefromparts", "iii", {TYPE_DATE}, FAILS, from_parts_row},
    {"smalldatetimefromparts", "iiiii", {TYPE_SMALLDATETIME}, FAILS, from_parts_row},
    {"datetimefromparts", "iiiiiii", {TYPE_DATETIME}, FAILS, from_parts_row},
    {"timefromparts", "iiiii", {TYPE_TIME}, FAILS, from_parts_row, bind_from_parts},
    {"datetime2fromparts", "iiiiiiii", {TYPE_DATETIME2}, FAILS, from_parts_row, bind_from_parts},
    {"datetimeoffsetfromparts", "iiiiiiiiii", {TYPE_DATETIMEOFFSET}, FAILS, from_parts_row, bind_from_parts},
    {"todatetimeoffset", "da", {TYPE_DATETIMEOFFSET}, FAILS, offset_row, bind_offset, .variant = KEEPS_CLOCK},
    {"switchoffset", "da", {TYPE_DATETIMEOFFSET}, FAILS, offset_row, bind_offset, .variant = KEEPS_INSTANT},
    {"at time zone", "at", {TYPE_DATETIMEOFFSET}, FAILS, zone_row, bind_zone},
    {0},
};
