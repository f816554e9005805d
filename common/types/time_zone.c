/* time_zone.c: ICU knows the names, and GLib reads the rules, because ICU's own copy of them is out of date. */
#include "common/types/time_zone.h"

#include <glib.h>
#include <unicode/ucal.h>
#include <unicode/ustring.h>

#include "common/types/calendar.h"

enum { NAME_SIZE = 64 };

struct TimeZone {
    char identifier[NAME_SIZE]; /* IANA's */
    GTimeZone *rules;           /* read at first use */
};

static GHashTable *list_zones(void) {
    GHashTable *zones = g_hash_table_new(g_str_hash, g_str_equal);
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration *all = ucal_openTimeZoneIDEnumeration(UCAL_ZONE_TYPE_CANONICAL, NULL, NULL, &status);
    for (const UChar *id; (id = uenum_unext(all, NULL, &status));) {
        UChar windows[NAME_SIZE] = {0}, preferred[NAME_SIZE] = {0};
        UErrorCode lookup = U_ZERO_ERROR;
        if (!ucal_getWindowsTimeZoneID(id, -1, windows, NAME_SIZE - 1, &lookup) ||
            !ucal_getTimeZoneIDForWindowsID(windows, -1, NULL, preferred, NAME_SIZE - 1, &lookup) || U_FAILURE(lookup))
            continue;
        char name[NAME_SIZE];
        g_autofree char *key = g_ascii_strdown(u_austrncpy(name, windows, NAME_SIZE), -1);
        if (g_hash_table_contains(zones, key))
            continue;
        TimeZone *zone = g_new0(TimeZone, 1);
        u_austrncpy(zone->identifier, preferred, NAME_SIZE);
        g_hash_table_insert(zones, g_steal_pointer(&key), zone);
    }
    uenum_close(all);
    return zones;
}

const TimeZone *time_zone_find(Text name) {
    static GMutex lock;
    static GHashTable *zones;
    g_autofree char *key = g_ascii_strdown(name.data, (gssize)MIN(name.size, NAME_SIZE));
    g_mutex_lock(&lock);
    zones = zones ? zones : list_zones();
    TimeZone *zone = g_hash_table_lookup(zones, key);
    if (zone && !zone->rules)
        zone->rules = g_time_zone_new_identifier(zone->identifier);
    zone = zone && zone->rules ? zone : NULL;
    g_mutex_unlock(&lock);
    return zone;
}

int32_t time_zone_offset(const TimeZone *zone, int64_t utc_ticks) {
    /* GLib's rules end with the year 2999, and the calendar repeats every 400 years. */
    const int64_t cycle = INT64_C(146097) * 86400, last = INT64_C(32503680000) - cycle / 400;
    int64_t seconds = utc_ticks / TICKS_PER_SECOND - DAY_1970 * INT64_C(86400);
    while (seconds > last)
        seconds -= cycle;
    int interval = g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, seconds);
    return CLAMP(g_time_zone_get_offset(zone->rules, interval) / 60, -OFFSET_LIMIT_MINUTES, OFFSET_LIMIT_MINUTES);
}

int64_t time_zone_instant(const TimeZone *zone, int64_t local_ticks) {
    int32_t before = time_zone_offset(zone, local_ticks - TICKS_PER_DAY);
    int64_t instant = local_ticks - before * TICKS_PER_MINUTE;
    int32_t after = time_zone_offset(zone, instant);
    int64_t other = local_ticks - after * TICKS_PER_MINUTE;
    return after != before && time_zone_offset(zone, other) == after ? other : instant;
}
