/* facts.c: what the planner knows of each column. */
#include "control-node/optimizer/conditions.h"
#include "control-node/optimizer/estimate.h"

static double usual_bytes(Type type) {
    if (type_rep(type) == REP_TEXT)
        return type.length == LENGTH_MAX ? 64 : MIN(type.length / 2.0 + 4, 64);
    bool narrow = type.id <= TYPE_INT || type.id == TYPE_DATE;
    return narrow ? 4 : 8;
}

ColumnFacts *facts_of(Planner *planner, ColumnId column) {
    while (planner->facts.count <= column) {
        ColumnId id = planner->facts.count;
        LIST_PUSH(planner->arena, planner->facts,
                  (ColumnFacts){.distinct = MANY,
                                .bytes = usual_bytes(query_type(planner->query, id)),
                                .origin = id,
                                .origin_rows = MANY,
                                .twin = id});
    }
    return &planner->facts.items[column];
}

void copy_facts(Planner *planner, ColumnId to, ColumnId from) {
    ColumnFacts copy = *facts_of(planner, from);
    copy.twin = facts_of(planner, to)->twin;
    *facts_of(planner, to) = copy;
}

ColumnId hash_class(Planner *planner, ColumnId column) {
    ColumnFacts *facts = planner->facts.items;
    while (column < planner->facts.count && facts[column].twin != column)
        column = facts[column].twin = facts[facts[column].twin].twin;
    return column;
}

void note_equal_columns(Planner *planner, ColumnId a, ColumnId b) {
    facts_of(planner, MAX(a, b));
    facts_of(planner, hash_class(planner, a))->twin = hash_class(planner, b);
}

void note_definition(Planner *planner, ColumnId column, const Expr *definition) {
    const Expr *source = hashed_column(definition);
    if (source) {
        copy_facts(planner, column, source->column);
        facts_of(planner, column)->bounded &= source == definition;
        note_equal_columns(planner, column, source->column);
        return;
    }
    double distinct = estimate_distinct(planner, definition);
    facts_of(planner, column)->distinct = distinct;
}

void note_key_use(Planner *planner, ColumnId a, const ColumnId *b) {
    if (!planner->forecast)
        return;
    KeyUse use = {0};
    uint32_t count = 0;
    for (int side = 0; side < (b ? 2 : 1); side++) {
        const ColumnFacts *facts = facts_of(planner, side ? *b : a);
        if (facts->table && table_is_stored(facts->table) && facts->position != ROW_ID_POSITION &&
            facts->table->columns.items[facts->position].type.length != LENGTH_MAX) {
            use.tables[count] = facts->table;
            use.positions[count++] = facts->position;
        }
    }
    if (count)
        LIST_PUSH(planner->arena, planner->forecast->key_uses, use);
}

/* Text with few values comes as dictionary codes. */
double key_cost(Planner *planner, ColumnId column) {
    enum { FEW_VALUES = 100 };
    const ColumnFacts *facts = facts_of(planner, column);
    bool spelled = type_rep(query_type(planner->query, column)) == REP_TEXT && facts->distinct > FEW_VALUES;
    return spelled ? 15 + 0.5 * facts->bytes : 1;
}

double bytes_of(Planner *planner, ColumnSet columns) {
    double bytes = 0;
    ColumnList list = set_list(planner->arena, columns);
    FOR_EACH (column, list)
        bytes += facts_of(planner, *column)->bytes;
    return bytes;
}

double needed_bytes(Planner *planner, const Rel *rel) {
    return bytes_of(planner, set_common(planner->arena, rel_output(planner->arena, rel), rel->needed));
}
