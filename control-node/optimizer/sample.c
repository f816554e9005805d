#include "control-node/optimizer/sample.h"

#include <math.h>

#include "common/exec/keys.h"
#include "common/expr/evaluate.h"
#include "common/segment/statistics.h"
#include "control-node/optimizer/estimate.h"

enum { ENOUGH_HITS = 8 };

typedef struct {
    ColumnList positions;
    double combinations;
} Counted;

/* The sampled rows that meet one scan's conditions. */
struct Sample {
    const TableStatistics *statistics;
    uint32_t *rows, count; /* `rows` is NULL for all */
    LIST(Counted) counted;
};

static bool try_conditions(Planner *planner, const Rel *table, ExprList conditions, Sample *sample) {
    SCOPED_ARENA(arena);
    const TableStatistics *statistics = sample->statistics;
    const Expr *all = expr_and(&arena, conditions.items, conditions.count);
    const Vector **columns = RAW_ARRAY(&arena, const Vector *, table->columns.count);
    for (uint32_t i = 0; i < table->columns.count; i++) {
        uint32_t position = table->table.positions.items[i];
        columns[i] = position == ROW_ID_POSITION
                         ? vector_constant(&arena, type_of(TYPE_ROW_ID), NULL_VALUE, statistics->sample_rows)
                         : statistics->columns[position].sample;
    }
    all = expr_at_positions(&arena, all, table->columns);
    Batch *batch = batch_new(&arena, columns, table->columns.count, statistics->sample_rows);
    sample->rows = RAW_ARRAY(planner->arena, uint32_t, batch->rows);
    Error ignored; /* the query itself will raise it, if it reaches such a row */
    return evaluator_select(evaluator_new(&arena, &all, 1, NULL), batch, sample->rows, &sample->count, &ignored);
}

double sample_selectivity(Planner *planner, const Rel *table, ExprList conditions) {
    Sample *sample = NEW(planner->arena, Sample);
    sample->statistics = table_statistics(table->table.table);
    sample->count = sample->statistics->sample_rows;
    double guess = estimate_selectivity(planner, conditions), sampled = sample->count;
    if (!sample->count || (conditions.count && !try_conditions(planner, table, conditions, sample)))
        return guess;
    for (uint32_t i = 0; i < table->columns.count; i++) {
        ColumnFacts *facts = facts_of(planner, table->columns.items[i]);
        facts->sample = facts->position == ROW_ID_POSITION ? NULL : sample;
    }
    double hits = sample->count;
    if (hits >= ENOUGH_HITS || sampled >= sample->statistics->rows)
        return hits / sampled;
    /* So few hits only bound the share. */
    return fmin(fmax(guess, hits / 3 / sampled), (hits * 1.5 + 1) / sampled);
}

static const Vector *values_at(Arena *arena, const Sample *sample, uint32_t position) {
    const Vector *values = sample->statistics->columns[position].sample;
    return sample->rows ? vector_gather(arena, values, sample->rows, sample->count) : values;
}

const Vector *sample_values(Planner *planner, ColumnId column) {
    const ColumnFacts *facts = facts_of(planner, column);
    return facts->sample && facts->sample->count ? values_at(planner->arena, facts->sample, facts->position) : NULL;
}

/* Chao's estimator, for sampling without replacement. A common value, such as NULL, does not mislead it. */
static double count_combinations(const Sample *sample, ColumnList positions) {
    SCOPED_ARENA(arena);
    const Vector **keys = RAW_ARRAY(&arena, const Vector *, positions.count);
    for (uint32_t i = 0; i < positions.count; i++)
        keys[i] = values_at(&arena, sample, positions.items[i]);
    const uint64_t *hashes = keys_hash(&arena, keys, positions.count, sample->count);
    uint32_t bits = bit_width(sample->count) + 1;
    uint64_t *seen = NEW_ARRAY(&arena, uint64_t, 1U << bits); /* a hash, above a count that stops at 3 */
    double at_least[4] = {0};                                 /* combinations that were seen more than i times */
    for (uint32_t row = 0; row < sample->count; row++) {
        uint32_t slot = hashes[row] >> (64 - bits);
        while (seen[slot] && seen[slot] >> 2 != hashes[row] >> 2)
            slot = (slot + 1) % (1U << bits);
        at_least[seen[slot] & 3]++;
        seen[slot] = hashes[row] >> 2 << 2 | MIN((seen[slot] & 3) + 1, 3);
    }
    double once = at_least[0] - at_least[1], twice = at_least[1] - at_least[2];
    double share = sample->statistics->sample_rows / fmax(sample->statistics->rows, 1);
    return at_least[0] + (share < 1 && once > 0 ? once * once / (2 * twice + once * share / (1 - share)) : 0);
}

double sample_combinations(Planner *planner, ColumnList columns) {
    Sample *sample = facts_of(planner, columns.items[0])->sample;
    if (!sample || sample->count < ENOUGH_HITS || (columns.count == 1 && !sample->rows))
        return MANY;
    ColumnList positions = {0};
    FOR_EACH (column, columns) {
        if (facts_of(planner, *column)->sample != sample)
            return MANY;
        LIST_PUSH(planner->arena, positions, facts_of(planner, *column)->position);
    }
    FOR_EACH (known, sample->counted)
        if (known->positions.count == positions.count &&
            memcmp(known->positions.items, positions.items, positions.count * sizeof *positions.items) == 0)
            return known->combinations;
    double combinations = count_combinations(sample, positions);
    LIST_PUSH(planner->arena, sample->counted, (Counted){positions, combinations});
    return combinations;
}
