/* scalar.c: operators, conditions, CASE and CAST. */
#include <strings.h>

#include "common/types/collation.h"
#include "common/types/lookup.h"
#include "control-node/binder/binding.h"

Comparison comparison_of(AstOperator op) {
    static const Comparison comparisons[] = {COMPARE_EQ, COMPARE_NE, COMPARE_LT, COMPARE_LE, COMPARE_GT, COMPARE_GE};
    return comparisons[op - AST_OP_EQUAL];
}

const Expr *bind_variable(const Site *site, const char *name) {
    Binder *binder = site->binder;
    FieldList known = binder->module ? binder->module->variables : site->live;
    int32_t at = known.count ? field_find(known, name, 0) : -1;
    if (at >= 0)
        return known.items[at].value;
    bool is_system = name[1] == '@';
    if (binder->module && (!is_system || binder->module->is_inlined_scalar))
        return bind_fail(binder, 0, ERR_VARIABLE_UNDECLARED, "Must declare the scalar variable \"%s\".", name);
    BindSession *session = binder->context->session;
    return session->variable(session, binder->arena, name, binder->error);
}

/* For an operand that appears several times. Nested, those would double the tree at each level. */
static const Expr *repeatable(const Site *site, const Expr *operand) {
    enum { MOST_REPEATED_NODES = 2000 };
    if (operand->size <= MOST_REPEATED_NODES || site->live.count)
        return operand;
    return steps_column(site->binder, site->steps, operand);
}

static bool is_null_constant(const Expr *expr) { return expr->kind == EXPR_CONSTANT && expr->value.is_null; }

static const Expr *compare(Binder *binder, Comparison comparison, const Expr *left, const Expr *right) {
    if (!binder->context->nulls_are_equal || comparison > COMPARE_NE ||
        (!is_null_constant(left) && !is_null_constant(right)))
        return make_compare(binder, comparison, left, right);
    const Expr *is_null = make_is_null(binder, is_null_constant(left) ? right : left);
    return comparison == COMPARE_EQ ? is_null : make_not(binder, is_null);
}

static const Expr *in_list(const Site *site, ExprList args) {
    Binder *binder = site->binder;
    const Expr *value = repeatable(site, args.items[0]), *null_matches = NULL;
    uint32_t kept = 1;
    for (uint32_t i = 1; i < args.count; i++) {
        if (binder->context->nulls_are_equal && is_null_constant(args.items[i]))
            null_matches = expr_is_null(binder->arena, value);
        else
            args.items[kept++] = args.items[i];
    }
    if (kept == 1)
        return null_matches;
    const Expr *found = expr_in(binder->arena, value, args.items + 1, kept - 1, binder->error);
    return null_matches ? make_or(binder, null_matches, found) : found;
}

static const Expr *between(const Site *site, const Expr **args) {
    const Expr *value = repeatable(site, args[0]), *low = make_compare(site->binder, COMPARE_GE, value, args[1]);
    return low ? make_and(site->binder, low, make_compare(site->binder, COMPARE_LE, value, args[2])) : NULL;
}

static const Expr *case_of(const Site *site, const AstExpr *expr, ExprList args) {
    Binder *binder = site->binder;
    uint32_t first = expr->kind == AST_SIMPLE_CASE;
    const Expr *operand = first ? repeatable(site, args.items[0]) : NULL;
    bool has_type = expr->args.items[args.count - 1]->kind != AST_NULL;
    for (uint32_t i = first; i + 1 < args.count; i += 2) {
        has_type |= expr->args.items[i + 1]->kind != AST_NULL;
        if (operand && !(args.items[i] = compare(binder, COMPARE_EQ, operand, args.items[i])))
            return NULL;
    }
    if (!has_type)
        return bind_fail(binder, expr->line, ERR_CASE_ALL_NULL,
                         "At least one of the result expressions in a CASE specification must be an expression other "
                         "than the NULL constant.");
    return expr_case(binder->arena, args.items + first, args.count - first, binder->error);
}

/* Text that is converted to text keeps its collation. */
static const Expr *convert(Binder *binder, const AstExpr *expr, const Expr *value, const Expr *style) {
    Type type;
    if (!bind_type(binder->context, expr->type, CAST_DEFAULT_LENGTH, &type, binder->error))
        return NULL;
    if (type_is_text(type) && type_is_text(value->type))
        type.collation = value->type.collation;
    return expr_cast(binder->arena, value, type, expr->is_try ? CAST_TRY : CAST_EXPLICIT, style, binder->error);
}

static const Expr *parse(Binder *binder, const AstExpr *expr, ExprList args) {
    Type type;
    if (!bind_type(binder->context, expr->type, CAST_DEFAULT_LENGTH, &type, binder->error))
        return NULL;
    const Expr *given[] = {args.items[0], expr_null(binder->arena, type), args.items[args.count - 1]};
    return expr_call(binder->arena, expr->is_try ? "try_parse" : "parse", given, args.count + 1, binder->error);
}

static const Expr *collate(Binder *binder, const AstExpr *expr, const Expr *text) {
    Collation collation = binder->context->collation;
    if (strcasecmp(expr->name, "database_default") != 0 && strcasecmp(expr->name, "catalog_default") != 0 &&
        !collation_find(expr->name, &collation))
        return bind_fail(binder, expr->line, ERR_NO_SUCH_COLLATION, "Invalid collation '%s'.", expr->name);
    return expr_collate(binder->arena, text, collation, binder->error);
}

/* || converts its operands as CONCAT does, but gives NULL if one is. */
static const Expr *concatenate(Binder *binder, const Expr *left, const Expr *right) {
    const Expr *sides[] = {left, right};
    for (int i = 0; i < 2 && !(type_is_binary(left->type) && type_is_binary(right->type)); i++)
        if (!type_is_text(sides[i]->type))
            sides[i] =
                make_cast(binder, sides[i], type_text(TYPE_VARCHAR, 8000, binder->context->collation), CAST_IMPLICIT);
    return make_binary(binder, "+", sides[0], sides[1]);
}

static const Expr *operate(Binder *binder, AstOperator op, ExprList args) {
    static const char *const names[] = {
        [AST_OP_ADD] = "+",         [AST_OP_SUBTRACT] = "-",     [AST_OP_MULTIPLY] = "*",    [AST_OP_DIVIDE] = "/",
        [AST_OP_MODULO] = "%",      [AST_OP_BIT_AND] = "&",      [AST_OP_BIT_OR] = "|",      [AST_OP_BIT_XOR] = "^",
        [AST_OP_SHIFT_LEFT] = "<<", [AST_OP_SHIFT_RIGHT] = ">>", [AST_OP_NEGATE] = "negate", [AST_OP_BIT_NOT] = "~",
    };
    if (op == AST_OP_PLUS)
        return args.items[0];
    if (op == AST_OP_CONCATENATE)
        return concatenate(binder, args.items[0], args.items[1]);
    return expr_call(binder->arena, names[op], args.items, args.count, binder->error);
}

/* Without the node's `negated`. */
static const Expr *combine(const Site *site, const AstExpr *expr, ExprList args) {
    Binder *binder = site->binder;
    switch (expr->kind) {
    case AST_UNARY:
    case AST_BINARY:
        return operate(binder, expr->op, args);
    case AST_CAST:
        return convert(binder, expr, args.items[0], args.count > 1 ? args.items[1] : NULL);
    case AST_PARSE:
        return parse(binder, expr, args);
    case AST_CASE:
    case AST_SIMPLE_CASE:
        return case_of(site, expr, args);
    case AST_COLLATE:
        return collate(binder, expr, args.items[0]);
    case AST_AT_TIME_ZONE:
        return make_binary(binder, "at time zone", args.items[0], args.items[1]);
    case AST_COMPARE:
        return compare(binder, comparison_of(expr->op), args.items[0], args.items[1]);
    case AST_AND:
        return expr_and(binder->arena, args.items, args.count);
    case AST_OR:
        return expr_or(binder->arena, args.items, args.count);
    case AST_NOT:
        return make_not(binder, args.items[0]);
    case AST_IS_NULL:
        return make_is_null(binder, args.items[0]);
    case AST_DISTINCT_FROM:
        return make_not(binder, make_compare(binder, COMPARE_SAME, args.items[0], args.items[1]));
    case AST_BETWEEN:
        return between(site, args.items);
    case AST_LIKE:
        return expr_call(binder->arena, "like", args.items, args.count, binder->error);
    case AST_IN_LIST:
        return in_list(site, args);
    default:
        return bind_fail(binder, expr->line, ERR_SYNTAX, "Incorrect syntax near '%s'.",
                         expr->kind == AST_DEFAULT ? "DEFAULT" : "*");
    }
}

static const Expr *bind_node(const Site *site, const AstExpr *expr) {
    if (expr->kind <= AST_BINARY_STRING)
        return bind_literal(site->binder, expr);
    switch (expr->kind) {
    case AST_COLUMN:
        return bind_column(site, expr);
    case AST_VARIABLE:
        return bind_variable(site, expr->name);
    case AST_NEXT_VALUE:
        return bind_next_value(site, expr);
    case AST_SUBQUERY:
    case AST_IN_QUERY:
    case AST_ANY:
    case AST_ALL:
    case AST_EXISTS:
        return bind_subquery(site, expr);
    default:
        break;
    }
    const Expr *key = site->block ? find_group_key(site, expr) : NULL;
    if (key)
        return key;
    if (expr->kind == AST_CALL)
        return bind_call(site, expr);
    ExprList args = {0};
    if (!bind_exprs(site, expr->args, &args))
        return NULL;
    const Expr *value = combine(site, expr, args);
    return expr->negated ? make_not(site->binder, value) : value;
}

/* A chain such as a + b + c ... that would pass the limit on depth is computed in stretches. */
static const Expr *within_depth(const Site *site, const Expr *value) {
    enum { MOST_DEPTH = EXPR_DEPTH_LIMIT - 100 };
    if (!value || value->depth < MOST_DEPTH || site->live.count || site->clause == CLAUSE_RULE)
        return value;
    return steps_column(site->binder, site->steps, value);
}

const Expr *bind_expr(const Site *site, const AstExpr *expr) {
    Binder *binder = site->binder;
    if (!bind_descend(binder, expr->line))
        return NULL;
    const Expr *value = bind_node(site, expr);
    binder->depth--;
    if (!value && !binder->error->line)
        binder->error->line = expr->line;
    return expr->kind == AST_BINARY ? within_depth(site, value) : value;
}

bool bind_exprs(const Site *site, AstExprs exprs, ExprList *bound) {
    FOR_EACH (expr, exprs) {
        const Expr *value = bind_expr(site, *expr);
        if (!value)
            return false;
        LIST_PUSH(site->binder->arena, *bound, value);
    }
    return true;
}

Rel *bind_filter(Site site, const AstExpr *condition, Rel *rel) {
    if (!condition || !rel)
        return rel;
    Steps steps = {0};
    site.steps = &steps;
    const Expr *bound = bind_expr(&site, condition);
    return bound ? rel_filter(site.binder->query, steps_apply(&steps, rel), bound) : NULL;
}
