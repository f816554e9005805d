/* recursion.c: the body of a CTE, which may read the rows that it has just made. */
#include "control-node/binder/binding.h"
#include "control-node/catalog/object.h"

typedef struct Recursion {
    FieldList anchor;    /* empty until the anchor is bound */
    uint32_t references; /* in the member that is being bound */
} Recursion;

static bool query_reads(const AstQuery *query, const char *name);

static bool table_reads(const AstTable *table, const char *name) {
    if (table->kind == AST_TABLE_NAMED)
        return !table->name.schema && !table->name.database && names_equal(table->name.name, name);
    if (table->kind == AST_TABLE_QUERY)
        return query_reads(table->query, name);
    return (table->left && table_reads(table->left, name)) || (table->right && table_reads(table->right, name));
}

/* In a FROM clause: a subquery of an expression may not recurse. */
static bool query_reads(const AstQuery *query, const char *name) {
    FOR_EACH (input, query->inputs)
        if (query_reads(*input, name))
            return true;
    FOR_EACH (table, query->from)
        if (table_reads(*table, name))
            return true;
    return false;
}

bool bind_recursive_reference(Binder *binder, const Cte *cte, uint32_t line, Rows *rows) {
    Recursion *recursion = cte->recursion;
    if (!recursion->anchor.count)
        return bind_fail(binder, line, ERR_RECURSION_IN_SUBQUERY,
                         "Recursive references are not allowed in subqueries.");
    if (recursion->references++)
        return bind_fail(binder, line, ERR_RECURSION_TWICE,
                         "Recursive member of a common table expression '%s' has multiple recursive references.",
                         cte->syntax->name);
    *rows = (Rows){rel_new(binder->query, REL_NEWEST, NULL), recursion->anchor};
    LIST_OWN(binder->arena, rows->fields);
    FOR_EACH (field, rows->fields) {
        field->value = new_column(binder, field->name, field->value->type, true);
        LIST_PUSH(binder->arena, rows->rel->columns, field->value->column);
    }
    return true;
}

/* What lies between the newest rows and the member's result must treat each row alone. */
static bool check_member(Binder *binder, const AstCte *cte, const Rel *rel) {
    if (!tree_contains(rel, REL_NEWEST) || rel->kind == REL_RECURSE)
        return true;
    const char *what = NULL;
    int32_t number = 0;
    if (rel->kind == REL_AGGREGATE) {
        what = "GROUP BY, HAVING, or aggregate functions are";
        number = ERR_RECURSION_GROUPED;
    } else if (rel->kind == REL_LIMIT) {
        what = "The TOP or OFFSET operator is";
        number = ERR_RECURSION_TOP;
    } else if (rel->kind == REL_JOIN && !rel->join.lateral &&
               (rel->join.kind == JOIN_KIND__LEFT || rel->join.kind == JOIN_KIND__FULL)) {
        what = "Outer join is";
        number = ERR_RECURSION_OUTER_JOIN;
    }
    if (what)
        return bind_fail(binder, cte->line, number,
                         "%s not allowed in the recursive part of a recursive common table expression '%s'.", what,
                         cte->name);
    FOR_EACH (input, rel->inputs)
        if (!check_member(binder, cte, *input))
            return false;
    return true;
}

static bool bind_member(Binder *binder, const Cte *cte, const AstQuery *member, Rows *rows) {
    const AstCte *syntax = cte->syntax;
    FieldList anchor = cte->recursion->anchor;
    cte->recursion->references = 0;
    if (!query_reads(member, syntax->name))
        return bind_fail(binder, member->line, ERR_ANCHOR_AFTER_RECURSION,
                         "An anchor member was found in the recursive part of recursive query \"%s\".", syntax->name);
    if (member->distinct)
        return bind_fail(binder, member->line, ERR_RECURSION_DISTINCT,
                         "DISTINCT operator is not allowed in the recursive part of a recursive common table "
                         "expression '%s'.",
                         syntax->name);
    if (!bind_query(binder, NULL, member, rows) || !check_member(binder, syntax, rows->rel))
        return false;
    if (rows->fields.count != anchor.count)
        return bind_fail(binder, member->line, ERR_SET_COLUMN_COUNT,
                         "All queries combined using a UNION, INTERSECT or EXCEPT operator must have an equal number "
                         "of expressions in their target lists.");
    for (uint32_t i = 0; i < anchor.count; i++) {
        const Expr **value = &rows->fields.items[i].value;
        if ((*value)->type.id == TYPE_NULL)
            *value = expr_null(binder->arena, anchor.items[i].value->type);
        if (!type_equal((*value)->type, anchor.items[i].value->type))
            return bind_fail(binder, member->line, ERR_RECURSION_TYPES,
                             "Types don't match between the anchor and the recursive part in column \"%s\" of "
                             "recursive query \"%s\".",
                             anchor.items[i].name, syntax->name);
    }
    return true;
}

static Rows recurse(Binder *binder, Rows anchor, Rows round) {
    Rel *rel = rel_new(binder->query, REL_RECURSE, anchor.rel);
    LIST_PUSH(binder->arena, rel->inputs, round.rel);
    LIST_PUSH(binder->arena, rel->merge.sources, field_columns(binder, anchor.fields));
    LIST_PUSH(binder->arena, rel->merge.sources, field_columns(binder, round.fields));
    rel->merge.most_rounds = binder->most_rounds;
    FOR_EACH (field, anchor.fields) {
        field->value = new_column(binder, field->name, field->value->type, true);
        LIST_PUSH(binder->arena, rel->columns, field->value->column);
    }
    return (Rows){rel, anchor.fields};
}

static bool finish(Binder *binder, const AstCte *cte, Rows *rows) {
    return name_fields(binder, rows->fields, cte->columns, cte->name, cte->line) && rows_settle(binder, rows);
}

static bool bind_recursive(Binder *binder, const Cte *cte, Rows *rows) {
    const AstCte *syntax = cte->syntax;
    const AstQuery *query = syntax->query;
    if (query->kind != AST_QUERY_UNION_ALL || query->offset)
        return bind_fail(binder, syntax->line, ERR_RECURSION_WITHOUT_UNION,
                         "Recursive common table expression '%s' does not contain a top-level UNION ALL operator.",
                         syntax->name);
    uint32_t count = query->inputs.count, anchors = 0;
    Rows *members = NEW_ARRAY(binder->arena, Rows, count), anchor, round;
    for (; !query_reads(query->inputs.items[anchors], syntax->name); anchors++)
        if (!bind_query(binder, NULL, query->inputs.items[anchors], &members[anchors]))
            return false;
    if (!anchors)
        return bind_fail(binder, syntax->line, ERR_NO_ANCHOR,
                         "No anchor member was specified for recursive query \"%s\".", syntax->name);
    if (!union_all(binder, members, anchors, &anchor) || !finish(binder, syntax, &anchor))
        return false;
    cte->recursion->anchor = anchor.fields;
    for (uint32_t i = anchors; i < count; i++)
        if (!bind_member(binder, cte, query->inputs.items[i], &members[i]))
            return false;
    if (!union_all(binder, members + anchors, count - anchors, &round) || !rows_settle(binder, &round))
        return false;
    *rows = recurse(binder, anchor, round);
    return true;
}

bool bind_cte_body(Binder *binder, Cte *cte, Rows *rows) {
    Recursion recursion = {0};
    cte->recursion = &recursion;
    bool bound = query_reads(cte->syntax->query, cte->syntax->name)
                     ? bind_recursive(binder, cte, rows)
                     : bind_query(binder, NULL, cte->syntax->query, rows) && finish(binder, cte->syntax, rows);
    cte->recursion = NULL;
    return bound;
}
