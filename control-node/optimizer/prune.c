/* prune.c: removes the columns that nothing reads, and the Rels that were there only for them. */
#include "control-node/optimizer/conditions.h"
#include "control-node/optimizer/rewrite.h"

/* Keeps the items of `list` that stand for a needed column, when item i stands for column `first` + i of the Rel. */
#define KEEP_NEEDED(list, rel, first)                                                                                  \
    do {                                                                                                               \
        uint32_t kept_ = 0;                                                                                            \
        for (uint32_t i_ = 0; i_ < (list).count; i_++)                                                                 \
            if (set_has((rel)->needed, (rel)->columns.items[(first) + i_]))                                            \
                (list).items[kept_++] = (list).items[i_];                                                              \
        (list).count = kept_;                                                                                          \
    } while (0)

/* Whether each left row matches at most one right row: the right is grouped, and every key is equated. */
static bool matches_at_most_once(Arena *arena, const Rel *join) {
    const Rel *right = right_of(join);
    ColumnSet columns = rel_output(arena, right), equated = {0};
    while (right->kind == REL_PROJECT || right->kind == REL_FILTER)
        right = left_of(right);
    if (right->kind != REL_AGGREGATE)
        return false;
    FOR_EACH (condition, join->conditions) {
        int side = side_reading(*condition, columns);
        if (side >= 0 && (*condition)->comparison == COMPARE_EQ && (*condition)->args[side]->kind == EXPR_COLUMN)
            set_add(arena, &equated, (*condition)->args[side]->column);
    }
    for (uint32_t i = 0; i < right->aggregate.keys.count; i++)
        if (!set_has(equated, right->columns.items[i]))
            return false;
    return true;
}

static bool join_is_idle(Arena *arena, const Rel *join) {
    if (join->join.kind == JOIN_KIND__MARK)
        return !set_has(join->needed, join->columns.items[0]);
    return join->join.kind == JOIN_KIND__LEFT &&
           set_is_empty(set_common(arena, rel_output(arena, right_of(join)), join->needed)) &&
           matches_at_most_once(arena, join);
}

static void note_needed_positions(Arena *arena, const Rel *use) {
    Shared *source = use->shared.source;
    FOR_EACH (position, use->shared.positions)
        set_add(arena, &source->work->needed, source->columns.items[*position]);
}

/* Returns whether the Rel has anything left to do. */
static bool drop_own_columns(Arena *arena, Rel *rel) {
    switch (rel->kind) {
    case REL_TABLE:
        KEEP_NEEDED(rel->table.positions, rel, 0);
        break;
    case REL_SHARED:
        KEEP_NEEDED(rel->shared.positions, rel, 0);
        note_needed_positions(arena, rel);
        break;
    case REL_PROJECT:
        KEEP_NEEDED(rel->exprs, rel, 0);
        break;
    case REL_WINDOW:
        KEEP_NEEDED(rel->window.functions, rel, 0);
        break;
    case REL_AGGREGATE:
        rel->needed = set_copy(arena, rel->needed);
        set_add_list(arena, &rel->needed, (ColumnList){rel->columns.items, rel->aggregate.keys.count});
        KEEP_NEEDED(rel->aggregate.calls, rel, rel->aggregate.keys.count);
        break;
    case REL_UNION:
        FOR_EACH (source, rel->merge.sources)
            KEEP_NEEDED(*source, rel, 0);
        break;
    case REL_JOIN:
        return !join_is_idle(arena, rel);
    case REL_FILTER:
        return rel->conditions.count;
    default:
        return true;
    }
    KEEP_NEEDED(rel->columns, rel, 0);
    return rel->columns.count || (rel->kind != REL_PROJECT && rel->kind != REL_WINDOW);
}

Rel *prune_columns(Rewriter *rewriter, Rel *rel, ColumnSet needed) {
    Arena *arena = rewriter->arena;
    rel->needed = needed;
    if (!drop_own_columns(arena, rel))
        return prune_columns(rewriter, left_of(rel), needed);
    if (rel->kind == REL_AGGREGATE && !rel->columns.count)
        return rel_one_row(rewriter->query);
    bool merges = rel->kind == REL_UNION || rel->kind == REL_RECURSE;
    ColumnSet below = merges || rel->kind == REL_AGGREGATE ? (ColumnSet){0} : set_copy(arena, needed);
    if (!merges)
        rel_add_reads(arena, rel, &below);
    for (uint32_t i = 0; i < rel->inputs.count; i++)
        rel->inputs.items[i] =
            prune_columns(rewriter, rel->inputs.items[i], merges ? set_of(arena, rel->merge.sources.items[i]) : below);
    return rel;
}
