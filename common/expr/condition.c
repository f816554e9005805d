/* condition.c: computes conditions, as a byte for each row. */
#include "common/expr/node.h"
#include "common/types/word.h"

Truth *node_truths_where(Node *node, const Frame *frame, const uint8_t *mask, uint32_t count, bool only_true) {
    if (node_runs_on_all(node, frame, count)) {
        Truth *truths = node_truths(node, frame, only_true);
        if (truths || count == frame->batch->rows)
            return truths;
        node->is_choosy = true;
    }
    Frame narrow = frame_narrow(frame, mask, count);
    const Truth *some = node_truths(node, &narrow, only_true);
    if (!some)
        return NULL;
    Truth *restrict truths = arena_zeroed(frame->batch->arena, frame->batch->rows);
    for (size_t i = 0; i < count; i++)
        truths[narrow.rows[i]] = some[i];
    return truths;
}

/* Marks and counts the rows whose truth is from `low` to `high`. */
VECTORIZED static uint32_t mark_between(uint8_t *restrict mask, const Truth *truths, Truth low, Truth high,
                                        size_t count) {
    uint32_t marked = 0;
    for (size_t i = 0; i < count; i++) {
        mask[i] = (uint8_t)(truths[i] - low) <= (uint8_t)(high - low);
        marked += mask[i];
    }
    return marked;
}

VECTORIZED static void combine(Truth *restrict truths, const Truth *more, bool is_and, size_t count) {
    if (is_and)
        for (size_t i = 0; i < count; i++)
            truths[i] = MIN(truths[i], more[i]);
    else
        for (size_t i = 0; i < count; i++)
            truths[i] = MAX(truths[i], more[i]);
}

static Truth *connected_truths(Node *node, const Frame *frame, bool only_true) {
    uint32_t rows = frame->batch->rows;
    bool is_and = node->expr->kind == EXPR_AND;
    Truth low = !is_and ? IS_FALSE : only_true ? IS_TRUE : IS_UNKNOWN, high = is_and ? IS_TRUE : IS_UNKNOWN;
    Truth *truths = node_truths(node->args[0], frame, only_true);
    uint8_t *undecided = arena_alloc(frame->batch->arena, rows);
    for (uint32_t i = 1; truths && i < node->expr->arg_count; i++) {
        uint32_t count = mark_between(undecided, truths, low, high, rows);
        if (!count)
            break;
        const Truth *more = node_truths_where(node->args[i], frame, undecided, count, only_true);
        if (!more)
            return NULL;
        combine(truths, more, is_and, rows);
    }
    return truths;
}

VECTORIZED static Truth *negate(Truth *truths, size_t count) {
    for (size_t i = 0; truths && i < count; i++)
        truths[i] = IS_TRUE - truths[i];
    return truths;
}

VECTORIZED static void test_nulls(const Vector *vector, Truth *restrict truths, size_t count) {
    const uint8_t *nulls = vector->nulls;
    if (!nulls || vector->form == FORM_CONSTANT)
        memset(truths, vector_is_null(vector, 0) ? IS_TRUE : IS_FALSE, count);
    else
        for (size_t i = 0; i < count; i++)
            truths[i] = nulls[i] * IS_TRUE;
}

VECTORIZED static void test_booleans(const Vector *flat, Truth *restrict truths, size_t count) {
    const int64_t *values = flat->integers;
    const uint8_t *nulls = flat->nulls;
    for (size_t i = 0; i < count; i++)
        truths[i] = (values[i] & 1) * IS_TRUE;
    for (size_t i = 0; nulls && i < count; i++)
        truths[i] = nulls[i] ? IS_UNKNOWN : truths[i];
}

static Truth *tested_truths(Node *node, const Frame *frame) {
    const Expr *expr = node->expr;
    Arena *arena = frame->batch->arena;
    bool tests_argument = expr->kind == EXPR_COMPARE || expr->kind == EXPR_IN || expr->kind == EXPR_IS_NULL;
    const Vector *first = node_value(tests_argument ? node->args[0] : node, frame);
    const Vector *second = first && expr->kind == EXPR_COMPARE ? node_value(node->args[1], frame) : first;
    if (!second)
        return NULL;
    Truth *truths = arena_alloc(arena, frame->batch->rows);
    if (expr->kind == EXPR_COMPARE) {
        vectors_compare(arena, expr->comparison, first, second, truths);
    } else if (expr->kind == EXPR_IN) {
        node->state = node->state ? node->state : value_set_new(frame->evaluator->arena, expr);
        value_set_test(arena, node->state, first, truths);
    } else if (expr->kind == EXPR_IS_NULL) {
        test_nulls(first, truths, frame->batch->rows);
    } else {
        test_booleans(vector_flatten(arena, first), truths, frame->batch->rows);
    }
    return truths;
}

Truth *node_truths(Node *node, const Frame *frame, bool only_true) {
    ExprKind kind = node->expr->kind;
    bool is_test = kind >= EXPR_COMPARE && kind <= EXPR_IN;
    Truth *truths = is_test && kind != EXPR_NOT ? memo_truths(node, frame) : NULL;
    if (truths)
        return truths;
    if (kind == EXPR_AND || kind == EXPR_OR)
        return connected_truths(node, frame, only_true);
    if (kind == EXPR_NOT)
        return negate(node_truths(node->args[0], frame, false), frame->batch->rows);
    return tested_truths(node, frame);
}
