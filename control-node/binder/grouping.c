/* grouping.c: GROUP BY with its grouping sets, and what the later clauses may read of the groups. */
#include <strings.h>

#include "control-node/binder/binding.h"

enum { MOST_SETS = 4096 };

typedef LIST(ColumnList) SetList;

const Expr *block_add_key(Binder *binder, Block *block, const AstExpr *syntax, const Expr *input, bool nullable) {
    FOR_EACH (key, block->keys)
        if (!input->is_volatile && expr_equal(key->input, input))
            return key->output;
    const char *name = input->kind == EXPR_COLUMN ? binder->query->columns.items[input->column].name : NULL;
    const Expr *output = new_column_like(binder, name, nullable ? make_nullable(binder, input) : input);
    LIST_PUSH(binder->arena, block->keys, (GroupKey){syntax, input, output});
    return output;
}

static bool reads_own_column(const Site *site, const AstExpr *expr) {
    Resolved column;
    if (expr->kind == AST_COLUMN)
        return resolve_column(site, expr, &column) && column.site == site;
    if (expr->kind == AST_CALL && find_asked_files(site, expr, &column))
        return column.site == site;
    FOR_EACH (arg, expr->args)
        if (reads_own_column(site, *arg))
            return true;
    return false;
}

typedef struct {
    const Site *site;
    Binder *binder;
    Block *block;
    bool makes_sets;
} Grouper;

static bool bind_keys(const Grouper *grouper, AstExprs exprs, ColumnList *set) {
    FOR_EACH (expr, exprs) {
        const Expr *input = make_typed(grouper->binder, bind_expr(grouper->site, *expr));
        if (!input)
            return false;
        if (!reads_own_column(grouper->site, *expr))
            return bind_fail(grouper->binder, (*expr)->line, ERR_GROUP_BY_CONSTANT,
                             "Each GROUP BY expression must contain at least one column that is not an outer "
                             "reference.");
        if (type_is_text(input->type) && input->collation_label == COLLATE_CONFLICT)
            return bind_fail(grouper->binder, (*expr)->line, ERR_COLUMN_COLLATION_CONFLICT,
                             "Cannot resolve collation conflict for a column in GROUP BY statement.");
        LIST_PUSH(grouper->binder->arena, *set,
                  block_add_key(grouper->binder, grouper->block, *expr, input, grouper->makes_sets)->column);
    }
    return true;
}

static bool add_set(const Grouper *grouper, SetList *sets, ColumnList first, ColumnList second) {
    if (sets->count == MOST_SETS)
        return bind_fail(grouper->binder, 0, ERR_TOO_MANY_GROUPING_SETS,
                         "Too many grouping sets. The maximum number is %d.", MOST_SETS);
    LIST_OWN(grouper->binder->arena, first);
    FOR_EACH (column, second)
        if (column_position(first, *column) < 0)
            LIST_PUSH(grouper->binder->arena, first, *column);
    LIST_PUSH(grouper->binder->arena, *sets, first);
    return true;
}

static bool add_sets(const Grouper *grouper, const AstGrouping *grouping, SetList *sets);

/* Each set takes one of the sets of each grouping. With `optional`, or none of them: that is a CUBE. */
static bool add_products(const Grouper *grouper, AstGroupings groupings, bool optional, SetList *sets) {
    SetList products = {0};
    LIST_PUSH(grouper->binder->arena, products, (ColumnList){0});
    FOR_EACH (grouping, groupings) {
        SetList choices = {0}, extended = {0};
        if (!add_sets(grouper, grouping, &choices))
            return false;
        if (optional)
            LIST_PUSH(grouper->binder->arena, choices, (ColumnList){0});
        FOR_EACH (product, products)
            FOR_EACH (choice, choices)
                if (!add_set(grouper, &extended, *product, *choice))
                    return false;
        products = extended;
    }
    FOR_EACH (product, products)
        if (!add_set(grouper, sets, *product, (ColumnList){0}))
            return false;
    return true;
}

static bool add_sets(const Grouper *grouper, const AstGrouping *grouping, SetList *sets) {
    ColumnList keys = {0};
    switch (grouping->kind) {
    case AST_GROUP_EXPRS:
        return bind_keys(grouper, grouping->exprs, &keys) && add_set(grouper, sets, (ColumnList){0}, keys);
    case AST_GROUP_CUBE:
        return add_products(grouper, grouping->children, true, sets);
    case AST_GROUP_ROLLUP:
        FOR_EACH (child, grouping->children)
            if (!add_set(grouper, sets, (ColumnList){0}, keys) || !bind_keys(grouper, child->exprs, &keys))
                return false;
        return add_set(grouper, sets, (ColumnList){0}, keys);
    default:
        FOR_EACH (child, grouping->children)
            if (!add_sets(grouper, child, sets))
                return false;
        return true;
    }
}

bool bind_group_by(const Site *site, AstGroupings groupings, Block *block) {
    Grouper grouper = {site, site->binder, block};
    block->is_grouped |= groupings.count > 0;
    FOR_EACH (grouping, groupings)
        grouper.makes_sets |= grouping->kind != AST_GROUP_EXPRS;
    if (!grouper.makes_sets) {
        FOR_EACH (grouping, groupings)
            if (!bind_keys(&grouper, grouping->exprs, &(ColumnList){0}))
                return false;
        return true;
    }
    SetList sets = {0};
    if (!add_products(&grouper, groupings, false, &sets))
        return false;
    if (sets.count == 1)
        return true;
    FOR_EACH (set, sets)
        LIST_PUSH(site->binder->arena, block->sets, *set);
    block->set_index = new_column(site->binder, "grouping_set", type_of(TYPE_INT), false);
    return true;
}

const Expr *find_group_key(const Site *site, const AstExpr *expr) {
    FOR_EACH (key, site->block->keys)
        if (key->syntax && syntax_equal(site, key->syntax, expr))
            return key->output;
    return NULL;
}

const Expr *read_field(const Resolved *column, uint32_t line) {
    Block *block = column->site->block;
    const Expr *value = column->field->value;
    if (!block)
        return value;
    FOR_EACH (key, block->keys)
        if (key->input->kind == EXPR_COLUMN && key->input->column == value->column)
            return key->output;
    if (!block->loose.column) {
        block->loose.table = column->source->name.name;
        block->loose.column = column->field->name;
        block->loose.clause = column->site->clause;
        block->loose.line = line;
    }
    return value;
}

/* `weight` in the sets that leave `key` out, and otherwise 0. */
static const Expr *weight_if_absent(Binder *binder, const Block *block, const Expr *key, int64_t weight) {
    ExprList absent = {0};
    for (uint32_t i = 0; i < block->sets.count; i++)
        if (column_position(block->sets.items[i], key->column) < 0)
            LIST_PUSH(binder->arena, absent, make_int(binder, i));
    if (!absent.count)
        return make_int(binder, 0);
    return make_if(binder, expr_in(binder->arena, block->set_index, absent.items, absent.count, binder->error),
                   make_int(binder, weight), make_int(binder, 0));
}

const Expr *bind_grouping_call(const Site *site, const AstExpr *call) {
    enum { MOST_ARGUMENTS = 32 };
    Binder *binder = site->binder;
    bool single = !strcasecmp(call->call->name.name, "GROUPING");
    const char *name = single ? "GROUPING" : "GROUPING_ID";
    uint32_t count = call->args.count;
    if (!count || count > (single ? 1 : MOST_ARGUMENTS))
        return bind_fail(binder, call->line, ERR_ARGUMENT_COUNT, "The %s function requires %s argument(s).", name,
                         single ? "1" : "1 to 32");
    const Expr *bits = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const Expr *key = site->block ? find_group_key(site, call->args.items[i]) : NULL;
        if (!key)
            return bind_fail(binder, call->line, ERR_GROUPING_ARGUMENT,
                             "Argument %u of the %s function does not match any of the expressions in the GROUP BY "
                             "clause.",
                             i + 1, name);
        const Expr *bit = weight_if_absent(binder, site->block, key, (int32_t)(1U << (count - 1 - i)));
        bits = i ? make_binary(binder, "|", bits, bit) : bit;
    }
    return single ? make_cast(binder, bits, type_of(TYPE_TINYINT), CAST_IMPLICIT) : bits;
}

static Rel *not_grouped(Binder *binder, const Block *block) {
    Clause clause = block->loose.clause;
    return bind_fail(binder, block->loose.line,
                     clause == CLAUSE_HAVING  ? ERR_HAVING_NOT_GROUPED
                     : clause == CLAUSE_ORDER ? ERR_ORDER_NOT_GROUPED
                                              : ERR_NOT_GROUPED,
                     "Column '%s.%s' is invalid in the %s because it is not contained in either an aggregate function "
                     "or the GROUP BY clause.",
                     block->loose.table, block->loose.column,
                     clause == CLAUSE_HAVING  ? "HAVING clause"
                     : clause == CLAUSE_ORDER ? "ORDER BY clause"
                                              : "select list");
}

Rel *block_group(Binder *binder, Block *block, Rel *input) {
    if (!block->is_grouped)
        return input;
    if (block->loose.column)
        return not_grouped(binder, block);
    Rel *rel = rel_new(binder->query, REL_AGGREGATE, steps_apply(&block->below, input));
    FOR_EACH (key, block->keys) {
        LIST_PUSH(binder->arena, rel->aggregate.keys, key->input);
        LIST_PUSH(binder->arena, rel->columns, key->output->column);
    }
    rel->aggregate.calls = block->calls;
    FOR_EACH (result, block->results)
        LIST_PUSH(binder->arena, rel->columns, *result);
    FOR_EACH (set, block->sets)
        LIST_PUSH(binder->arena, rel->aggregate.sets, *set);
    if (block->set_index)
        LIST_PUSH(binder->arena, rel->columns, block->set_index->column);
    return rel;
}
