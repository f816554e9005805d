/* sort_bucket.c: see sort_bucket.h. */
#include "common/expr/sort_bucket.h"

#include <endian.h>

#include "common/expr/function.h"
#include "common/types/collation.h"

static int64_t word_of(const Vector *values, size_t row) {
    uint64_t bits;
    if (values->rep == REP_WIDE)
        return (int64_t)MAX(MIN(values->wides[row], INT64_MAX), INT64_MIN);
    if (values->rep == REP_TEXT) {
        bytes_sort_prefix(values->type, values->texts[row], (uint8_t *)&bits, sizeof bits);
        return (int64_t)(be64toh(bits) ^ UINT64_C(1) << 63);
    }
    memcpy(&bits, &(double){values->reals[row] + 0.0}, sizeof bits); /* -0 becomes 0 */
    return (int64_t)(bits >> 63 ? bits ^ INT64_MAX : bits);
}

int64_t *sort_words(Arena *arena, const Vector *values) {
    values = vector_flatten(arena, values);
    int64_t *words = RAW_ARRAY(arena, int64_t, values->count);
    for (size_t row = 0; row < values->count; row++)
        words[row] = values->nulls && values->nulls[row] ? INT64_MIN
                     : values->rep == REP_INT            ? values->integers[row]
                                                         : word_of(values, row);
    return words;
}

static Vector *find_buckets(Call *call) {
    int64_t bounds[SORT_BUCKETS], *buckets, count = MIN(call_count(call), SORT_BUCKETS) - 1;
    for (int64_t i = 0; i < SORT_BUCKETS; i++)
        bounds[i] = i < count ? call->args[i + 1]->integers[0] : INT64_MAX;
    const int64_t *words = sort_words(call->arena, call->args[0]);
    Vector *result = call_result(call, REP_INT, &buckets);
    memset(buckets, 0, call->rows * sizeof *buckets);
    /* A step of the search for all rows at a time, so that their loads overlap. */
    for (int64_t step = SORT_BUCKETS / 2; step; step /= 2)
        for (size_t row = 0; row < call->rows; row++)
            buckets[row] += step & -(int64_t)(bounds[buckets[row] + step - 1] <= words[row]);
    return vector_bound(result, (Bounds){0, SORT_BUCKETS - 1});
}

static bool bind_bucket(Binding *binding) {
    return type_has_sort_words(binding->args[0]->type) || binding_refuse(binding, 0);
}

const Function SORT_FUNCTIONS[] = {
    {SORT_BUCKET_NAME, "al*", {TYPE_INT}, TAKES_NULL | NEVER_NULL, .bind = bind_bucket, .kernel = find_buckets},
    {0},
};
