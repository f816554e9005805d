/* levels.c: computes each grouping set from the smallest set that contains it, so that ROLLUP reads its input once and
 * each subtotal reads only the level below. */
#include "control-node/optimizer/rewrite.h"

typedef struct {
    ColumnList keys; /* by the original aggregate's names */
    Shared *rows;    /* a column for each of those, then for each call */
} Level;

typedef struct {
    Rewriter *rewriter;
    const Rel *aggregate;
    LIST(Level) levels;
} Cascade;

static const Level *add_level(Cascade *cascade, ColumnList keys, Rel *rows) {
    Shared *source = NEW(cascade->rewriter->arena, Shared);
    *source = (Shared){rows, rows->columns};
    LIST_OWN(cascade->rewriter->arena, source->columns);
    LIST_PUSH(cascade->rewriter->arena, cascade->levels, (Level){keys, source});
    return &cascade->levels.items[cascade->levels.count - 1];
}

static bool has_all(ColumnList columns, ColumnList wanted) {
    FOR_EACH (column, wanted)
        if (column_position(columns, *column) < 0)
            return false;
    return true;
}

static const Level *level_for(Cascade *cascade, ColumnList keys) {
    Query *query = cascade->rewriter->query;
    const Level *parent = cascade->levels.items;
    FOR_EACH (level, cascade->levels)
        if (level->keys.count < parent->keys.count && has_all(level->keys, keys))
            parent = level;
    if (parent->keys.count == keys.count)
        return parent;
    Rel *finer = rel_shared(query, parent->rows), *coarser = rel_new(query, REL_AGGREGATE, finer);
    FOR_EACH (key, keys)
        add_group_key(cascade->rewriter, coarser,
                      query_column(query, finer->columns.items[column_position(parent->keys, *key)]));
    const ColumnId *part = finer->columns.items + parent->keys.count;
    FOR_EACH (call, cascade->aggregate->aggregate.calls) {
        add_call(cascade->rewriter, coarser, call->kind, query_column(query, *part), query_copy_column(query, *part));
        part++;
    }
    return add_level(cascade, keys, coarser);
}

/* What the set gives for one column of the aggregate, from a use of its level. */
static const Expr *value_in_set(Cascade *cascade, const Level *level, const Rel *use, uint32_t set, uint32_t position) {
    Rewriter *rewriter = cascade->rewriter;
    const Rel *aggregate = cascade->aggregate;
    ColumnId column = aggregate->columns.items[position];
    Type type = query_type(rewriter->query, column);
    uint32_t key_count = aggregate->aggregate.keys.count;
    if (position + 1 == aggregate->columns.count)
        return expr_constant(rewriter->arena, type, (Value){.integer = set});
    int32_t at = position < key_count ? column_position(level->keys, column)
                                      : (int32_t)(level->keys.count + position - key_count);
    if (at < 0)
        return expr_null(rewriter->arena, type);
    const Expr *value = query_column(rewriter->query, use->columns.items[at]);
    return type_equal(value->type, type) ? value
                                         : rewriter_check(rewriter, expr_cast(rewriter->arena, value, type,
                                                                              CAST_IMPLICIT, NULL, rewriter->error));
}

static void add_set(Cascade *cascade, Rel *all, uint32_t set, ColumnList keys) {
    Query *query = cascade->rewriter->query;
    const Level *level = level_for(cascade, keys);
    Rel *project = rel_new(query, REL_PROJECT, rel_shared(query, level->rows));
    for (uint32_t i = 0; i < all->columns.count; i++)
        rel_project_add(query, project, query->columns.items[all->columns.items[i]].name,
                        value_in_set(cascade, level, left_of(project), set, i));
    ColumnList sources = project->columns;
    LIST_OWN(query->arena, sources);
    LIST_PUSH(query->arena, all->inputs, project);
    LIST_PUSH(query->arena, all->merge.sources, sources);
}

Rel *sets_as_levels(Rewriter *rewriter, Rel *aggregate) {
    Arena *arena = rewriter->arena;
    Cascade cascade = {rewriter, aggregate};
    uint32_t key_count = aggregate->aggregate.keys.count;
    add_level(&cascade, (ColumnList){aggregate->columns.items, key_count}, left_of(aggregate));
    Rel *all = rel_new(rewriter->query, REL_UNION, NULL);
    all->columns = aggregate->columns;
    for (uint32_t size = key_count + 1; size-- > 0;)
        for (uint32_t set = 0; set < aggregate->aggregate.sets.count; set++) {
            ColumnList keys = set_list(arena, set_of(arena, aggregate->aggregate.sets.items[set]));
            if (keys.count == size)
                add_set(&cascade, all, set, keys);
        }
    return all;
}
