/* reasons.c: says why each move of a plan is there, and which layout would remove it. */
#include "control-node/optimizer/conditions.h"
#include "control-node/optimizer/path.h"

static const char *name_of(Planner *planner, ColumnId column) {
    const ColumnFacts *facts = facts_of(planner, column);
    const char *name = planner->query->columns.items[column].name;
    if (facts->table && facts->position != ROW_ID_POSITION)
        return facts->table->columns.items[facts->position].name;
    return name && *name ? name : "a computed value";
}

static const char *names_of(Planner *planner, ExprList keys) {
    const char *names = "";
    FOR_EACH (key, keys)
        names = arena_printf(planner->arena, "%s%s%s", names, *names ? ", " : "",
                             hashed_column(*key) ? name_of(planner, hashed_column(*key)->column) : "a computed value");
    return names;
}

/* The path whose placement these rows have: a leaf, a move or a union. */
static const Path *anchor_of(const Path *path) {
    while (path->inputs.count && path->kind != PATH_MOVE && path->kind != PATH_UNION) {
        bool second = path->kind == PATH_JOIN && input_of(path, 1)->placement.kind == PLACE_SPREAD &&
                      input_of(path, 1)->rows > input_of(path, 0)->rows;
        path = input_of(path, second);
    }
    return path;
}

static const Table *table_of(const Path *rows) {
    const Path *anchor = anchor_of(rows);
    return anchor->kind == PATH_LEAF && anchor->rel->kind == REL_TABLE ? anchor->rel->table.table : NULL;
}

static const char *layout_of(Planner *planner, const Table *table) {
    if (table->layout != LAYOUT_HASH)
        return table->layout == LAYOUT_REPLICATE ? "replicated" : "round-robin";
    const char *text = "hashed on";
    FOR_EACH (position, table->hash_columns)
        text = arena_printf(planner->arena, "%s%s %s", text, position == table->hash_columns.items ? "" : ",",
                            table->columns.items[*position].name);
    return text;
}

static const char *whereabouts(Planner *planner, const Path *rows) {
    const Path *anchor = anchor_of(rows);
    const Table *table = table_of(rows);
    if (table)
        return arena_printf(planner->arena, "%s is %s", table->name, layout_of(planner, table));
    if (anchor->kind == PATH_MOVE && anchor->move.keys.count)
        return arena_printf(planner->arena, "an earlier move hashed the rows on %s",
                            names_of(planner, anchor->move.keys));
    return rows->placement.kind == PLACE_SPREAD ? "the rows are spread over the distributions"
                                                : "the rows are all in one place";
}

/* "t on k", if these are columns of the table that places the rows, and it is not hashed so yet. Otherwise NULL. */
static const char *rehashing(Planner *planner, const Path *rows, ExprList keys) {
    const Table *table = table_of(rows);
    bool differs = table && (table->layout != LAYOUT_HASH || table->hash_columns.count != keys.count);
    for (uint32_t i = 0; i < keys.count; i++) {
        const Expr *column = hashed_column(keys.items[i]);
        const ColumnFacts *facts = column ? facts_of(planner, column->column) : NULL;
        if (!table || !facts || facts->table != table || facts->position == ROW_ID_POSITION)
            return NULL;
        differs = differs || table->hash_columns.items[i] != facts->position;
    }
    return differs && keys.count ? arena_printf(planner->arena, "%s on %s", table->name, names_of(planner, keys))
                                 : NULL;
}

static ExprList join_keys(Planner *planner, const Path *join, uint32_t input) {
    ExprList keys = {0};
    FOR_EACH (key, join->join.keys)
        LIST_PUSH(planner->arena, keys, key_side(join, key, input));
    return keys;
}

static const char *cure_for_broadcast(Planner *planner, const Path *rows, const Path *join, uint32_t input) {
    const Table *table = table_of(rows);
    if (!table || join->kind != PATH_JOIN)
        return "";
    const char *own = rehashing(planner, rows, join_keys(planner, join, input));
    const char *other = rehashing(planner, input_of(join, !input), join_keys(planner, join, !input));
    const char *hashing = own && other ? arena_printf(planner->arena, "%s and %s", own, other) : own ? own : other;
    return arena_printf(planner->arena, "Replicate %s%s%s.", table->name, hashing ? ", or hash " : "",
                        hashing ? hashing : "");
}

static const char *work_of(const Path *reader) {
    switch (reader ? reader->kind : PATH_LEAF) {
    case PATH_JOIN:
        return "the join";
    case PATH_AGGREGATE:
        return reader->aggregate.keys.count ? "the grouping" : "the total";
    case PATH_WINDOW:
        return "the window";
    case PATH_SORT:
        return "the ordering";
    case PATH_UNION:
        return "the union";
    case PATH_RECURSE:
        return "the recursion";
    default:
        return "the statement's target";
    }
}

static const char *need_of(Planner *planner, const Path *move, const Path *reader, uint32_t input) {
    Destination destination = move->move.destination;
    if (destination == DESTINATION__SHUFFLE || destination == DESTINATION__TRIM)
        return arena_printf(planner->arena, "needs %s", names_of(planner, move->move.keys));
    if (destination == DESTINATION__GATHER)
        return "needs all rows in one place";
    if (destination == DESTINATION__ROUND_ROBIN)
        return "needs them spread evenly";
    if (!reader || reader->kind != PATH_JOIN || !reader->join.keys.count)
        return "needs all of its rows on every node";
    return arena_printf(planner->arena, "needs %s, and copying this side costs less than moving the other",
                        names_of(planner, join_keys(planner, reader, input)));
}

static void explain_move(Planner *planner, Path *move, const Path *reader, uint32_t input) {
    const Path *rows = input_of(move, 0);
    move->move.reason = arena_printf(planner->arena, "%s; %s %s.", whereabouts(planner, rows), work_of(reader),
                                     need_of(planner, move, reader, input));
    const char *hashing = rehashing(planner, rows, move->move.keys);
    if (hashing)
        move->move.remedy = arena_printf(planner->arena, "Hash %s.", hashing);
    else if (move->move.destination == DESTINATION__BROADCAST && reader)
        move->move.remedy = cure_for_broadcast(planner, rows, reader, input);
}

/* `reader` is the nearest path above that cares where rows lie, and `input` says through which of its inputs. */
static void walk(Planner *planner, Path *path, const Path *reader, uint32_t input) {
    if (path->kind == PATH_MOVE && path->move.destination != DESTINATION__KEEP)
        explain_move(planner, path, reader, input);
    bool cares = path->kind != PATH_FILTER && path->kind != PATH_PROJECT && path->kind != PATH_UNNEST;
    for (uint32_t i = 0; i < path->inputs.count; i++)
        walk(planner, input_of(path, i), cares ? path : reader, cares ? i : input);
}

void add_reasons(Planner *planner, Path *root, const Path *reader) { walk(planner, root, reader, 0); }
