/* time_zone.h: time zones by their Windows names, with the system's rules. Any thread may call these. */
#pragma once
#include "common/base/base.h"

typedef struct TimeZone TimeZone;

/* By name in any case, or NULL. A zone lasts as long as the process. */
const TimeZone *time_zone_find(Text name);

/* The offset in force at an instant, in minutes. */
int32_t time_zone_offset(const TimeZone *zone, int64_t utc_ticks);

/* The instant of a local time. A time that the clocks skip or repeat is read with the offset from before the change. */
int64_t time_zone_instant(const TimeZone *zone, int64_t local_ticks);
