/* expression.c: operators and conditions, by precedence.
 * Values and conditions share one grammar, because a parenthesis may open either. Each use then checks what it got. */
#include "control-node/parser/grammar.h"

static const char *const products[] = {[AST_OP_MULTIPLY] = "*", [AST_OP_DIVIDE] = "/", [AST_OP_MODULO] = "%"};

static const struct {
    const char *symbols;
    AstOperator op;
} sums[] = {{"+", AST_OP_ADD},    {"-", AST_OP_SUBTRACT}, {"&", AST_OP_BIT_AND},     {"||", AST_OP_CONCATENATE},
            {"|", AST_OP_BIT_OR}, {"^", AST_OP_BIT_XOR},  {"<<", AST_OP_SHIFT_LEFT}, {">>", AST_OP_SHIFT_RIGHT}},
  comparisons[] = {{"=", AST_OP_EQUAL},          {"<>", AST_OP_NOT_EQUAL},  {"!=", AST_OP_NOT_EQUAL},
                   {"<=", AST_OP_LESS_EQUAL},    {"!>", AST_OP_LESS_EQUAL}, {">=", AST_OP_GREATER_EQUAL},
                   {"!<", AST_OP_GREATER_EQUAL}, {"<", AST_OP_LESS},        {">", AST_OP_GREATER}};

AstExpr *new_expr(Parser *p, AstExprKind kind) {
    AstExpr *expr = arena_alloc(p->arena, sizeof *expr);
    *expr = (AstExpr){.kind = kind, .line = p->token->line};
    return expr;
}

AstExpr *new_string(Parser *p, const char *text) {
    AstExpr *expr = new_expr(p, AST_STRING);
    expr->literal = (Text){text, strlen(text)};
    return expr;
}

static void raise_height(Parser *p, AstExpr *parent, uint32_t child_height) {
    note_height(p, child_height + 1);
    parent->height = MAX(parent->height, MIN(child_height + 1, PARSER_MAX_HEIGHT));
}

void add_argument(Parser *p, AstExpr *parent, AstExpr *argument) {
    LIST_PUSH(p->arena, parent->args, argument);
    raise_height(p, parent, argument->height);
}

void add_query(Parser *p, AstExpr *parent) {
    uint32_t outside = p->tallest;
    p->tallest = 0;
    expect(p, "(");
    parent->query = read_nested_query(p);
    expect(p, ")");
    raise_height(p, parent, p->tallest);
    note_height(p, outside);
}

static AstExpr *as_value(Parser *p, AstExpr *expr) {
    if (ast_is_condition(expr))
        fail_at(p, expr->line, ERR_SYNTAX, "Syntax error: a condition stands where a value is expected.");
    return expr;
}

static AstExpr *as_condition(Parser *p, AstExpr *expr) {
    if (!ast_is_condition(expr))
        fail_at(p, expr->line, ERR_CONDITION_EXPECTED, "A value stands where a condition is expected.");
    return expr;
}

static AstExpr *above(Parser *p, AstExprKind kind, AstExpr *value) {
    AstExpr *expr = new_expr(p, kind);
    expr->line = value->line;
    add_argument(p, expr, as_value(p, value));
    return expr;
}

static AstExpr *binary(Parser *p, AstOperator op, AstExpr *left, AstExpr *right) {
    AstExpr *expr = above(p, AST_BINARY, left);
    expr->op = op;
    add_argument(p, expr, as_value(p, right));
    return expr;
}

static AstExpr *read_suffixed(Parser *p) {
    AstExpr *expr = read_operand(p);
    for (;;) {
        if (at(p, "COLLATE")) {
            expr = above(p, AST_COLLATE, expr);
            expr->name = read_collation(p);
        } else if (accept(p, "AT TIME ZONE")) {
            expr = above(p, AST_AT_TIME_ZONE, expr);
            add_argument(p, expr, as_value(p, read_operand(p)));
        } else {
            return expr;
        }
    }
}

static AstExpr *read_product(Parser *p);

/* A sign binds no tighter than + and - between operands, so 100 / -10 * 5 is 100 / -(10 * 5). */
static AstExpr *read_factor(Parser *p) {
    static const char *const prefixes[] = {"-", "+", "~"};
    static const AstOperator operators[] = {AST_OP_NEGATE, AST_OP_PLUS, AST_OP_BIT_NOT};
    int prefix = ACCEPT_ONE_OF(p, prefixes);
    if (prefix < 0)
        return read_suffixed(p);
    descend(p);
    AstExpr *expr = above(p, AST_UNARY, operators[prefix] == AST_OP_BIT_NOT ? read_factor(p) : read_product(p));
    expr->op = operators[prefix];
    ascend(p);
    return expr;
}

bool is_assignment_operator(const Token *token) {
    return token->initial == '=' ||
           (token->kind == TOKEN_SYMBOL && strchr("+-*/%&|^", token->initial) && token[1].initial == '=');
}

static int accept_product_operator(Parser *p) {
    return p->token->kind == TOKEN_SYMBOL ? ACCEPT_ONE_OF(p, products) : -1;
}

static int accept_sum_operator(Parser *p) {
    for (size_t i = 0; p->token->kind == TOKEN_SYMBOL && i < COUNT_OF(sums); i++)
        if (accept(p, sums[i].symbols))
            return sums[i].op;
    return -1;
}

static AstExpr *read_product(Parser *p) {
    AstExpr *expr = read_factor(p);
    for (int op; (op = accept_product_operator(p)) >= 0;)
        expr = binary(p, op, expr, read_factor(p));
    return expr;
}

static AstExpr *read_sum(Parser *p) {
    descend(p);
    AstExpr *expr = read_product(p);
    for (int op; (op = accept_sum_operator(p)) >= 0;)
        expr = binary(p, op, expr, read_product(p));
    ascend(p);
    return expr;
}

AstExpr *read_value(Parser *p) { return as_value(p, read_sum(p)); }

AstExpr *read_value_or_default(Parser *p) {
    if (accept(p, "DEFAULT"))
        return new_expr(p, AST_DEFAULT);
    bool stands_alone =
        p->token->kind == TOKEN_VARIABLE && (token_is(p->token + 1, ",") || token_is(p->token + 1, ")"));
    return stands_alone ? read_argument_value(p) : read_value(p); /* it may be a table for a function */
}

AstExprs read_values(Parser *p) {
    AstExprs values = {0};
    expect(p, "(");
    if (accept(p, ")"))
        return values;
    do
        LIST_PUSH(p->arena, values, read_value_or_default(p));
    while (accept(p, ","));
    expect(p, ")");
    return values;
}

AstExpr *read_assigned_value(Parser *p, AstExpr *target) {
    int op = accept_product_operator(p);
    if (op < 0)
        op = accept_sum_operator(p);
    expect(p, "=");
    return op < 0 ? read_value(p) : binary(p, op, target, read_value(p));
}

static AstExpr *read_comparison(Parser *p, AstExpr *left, AstOperator op) {
    bool all = accept(p, "ALL"), any = !all && (accept(p, "ANY") || accept(p, "SOME"));
    AstExpr *expr = above(p, all ? AST_ALL : any ? AST_ANY : AST_COMPARE, left);
    expr->op = op;
    if (all || any)
        add_query(p, expr);
    else
        add_argument(p, expr, read_value(p));
    return expr;
}

static AstExpr *read_is(Parser *p, AstExpr *left) {
    bool negated = accept(p, "NOT"), distinct = accept(p, "DISTINCT FROM");
    AstExpr *expr = above(p, distinct ? AST_DISTINCT_FROM : AST_IS_NULL, left);
    expr->negated = negated;
    if (distinct)
        add_argument(p, expr, read_value(p));
    else
        expect(p, "NULL");
    return expr;
}

static AstExpr *read_in(Parser *p, AstExpr *left) {
    AstExpr *expr = above(p, at_parenthesized_query(p) ? AST_IN_QUERY : AST_IN_LIST, left);
    if (expr->kind == AST_IN_QUERY) {
        add_query(p, expr);
        return expr;
    }
    expect(p, "(");
    do
        add_argument(p, expr, read_value(p));
    while (accept(p, ","));
    expect(p, ")");
    return expr;
}

/* IN, BETWEEN or LIKE, which NOT may precede. NULL if none is here. */
static AstExpr *read_negatable(Parser *p, AstExpr *left) {
    if (accept(p, "IN"))
        return read_in(p, left);
    bool between = accept(p, "BETWEEN");
    if (!between && !accept(p, "LIKE"))
        return NULL;
    AstExpr *expr = above(p, between ? AST_BETWEEN : AST_LIKE, left);
    add_argument(p, expr, read_value(p));
    if (between)
        expect(p, "AND");
    bool braced = !between && accept(p, "{");
    if (between || accept(p, "ESCAPE"))
        add_argument(p, expr, read_value(p));
    if (braced)
        expect(p, "}");
    return expr;
}

static AstExpr *read_predicate(Parser *p) {
    if (accept(p, "EXISTS")) {
        AstExpr *expr = new_expr(p, AST_EXISTS);
        add_query(p, expr);
        return expr;
    }
    AstExpr *left = read_sum(p);
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (accept(p, comparisons[i].symbols))
            return read_comparison(p, left, comparisons[i].op);
    if (accept(p, "IS"))
        return read_is(p, left);
    bool negated = accept(p, "NOT");
    AstExpr *expr = read_negatable(p, left);
    if (expr)
        expr->negated = negated;
    else if (negated)
        fail_expecting(p, "IN, BETWEEN or LIKE");
    return expr ? expr : left;
}

static AstExpr *read_negation(Parser *p) {
    if (!accept(p, "NOT"))
        return read_predicate(p);
    AstExpr *expr = new_expr(p, AST_NOT);
    descend(p);
    add_argument(p, expr, as_condition(p, read_negation(p)));
    ascend(p);
    return expr;
}

static AstExpr *read_chain(Parser *p, AstExprKind kind, const char *word, AstExpr *(*rule)(Parser *)) {
    AstExpr *first = rule(p);
    if (!at(p, word))
        return first;
    AstExpr *chain = new_expr(p, kind);
    add_argument(p, chain, as_condition(p, first));
    while (accept(p, word))
        add_argument(p, chain, as_condition(p, rule(p)));
    return chain;
}

static AstExpr *read_conjunction(Parser *p) { return read_chain(p, AST_AND, "AND", read_negation); }

AstExpr *read_value_or_condition(Parser *p) { return read_chain(p, AST_OR, "OR", read_conjunction); }

AstExpr *read_condition(Parser *p) { return as_condition(p, read_value_or_condition(p)); }

AstStoredExpr read_stored(Parser *p, AstExpr *(*rule)(Parser *)) {
    const Token *start = p->token;
    AstExpr *expr = rule(p);
    return (AstStoredExpr){expr, text_since(p, start)};
}
