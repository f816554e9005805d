/* node.h: an expression as the evaluator runs it. Equal subtrees are one node. */
#pragma once
#include "common/expr/evaluate.h"
#include "common/vector/gather.h"

/* A condition's outcome for one row. In this order AND is the least, and OR the greatest. */
typedef uint8_t Truth;
enum { IS_FALSE, IS_UNKNOWN, IS_TRUE };

enum { NO_COLUMN = UINT32_MAX, MANY_COLUMNS = UINT32_MAX - 1 };

/* From this cost up, it pays to spare a node rows. Arithmetic costs 1. */
enum { COSTLY = 10 };

typedef struct Memo Memo;
typedef struct Node Node;
struct Node {
    const Expr *expr;
    Node **args;     /* IN has only its value */
    uint32_t column; /* the only one on which it depends, or one of the two above */
    uint32_t cost;
    bool is_choosy;       /* it must see no row that does not reach it */
    bool was_memoized;    /* in its last run */
    const Vector *vector; /* its value in frame number `frame`, or a constant's */
    uint64_t frame;
    void *state; /* of its kind or function */
    Memo *memo;
    uint64_t hash;
    Node *next; /* with a like hash */
};

struct Evaluator {
    Arena *arena;
    Host *host;
    Node **roots;
    uint32_t root_count;
    uint64_t frame_count;
    Error *error;
};

/* The rows on which nodes run: a batch, or those rows of another frame that reach a branch. */
typedef struct Frame Frame;
struct Frame {
    Evaluator *evaluator;
    Batch *batch;
    uint64_t number;
    const Frame *parent;
    const uint32_t *rows; /* in the parent */
    bool fills_memo;
};

static inline Frame frame_of(Evaluator *evaluator, Batch *batch) {
    return (Frame){evaluator, batch, ++evaluator->frame_count};
}

/* The `count` rows of a frame whose byte in `mask` is 1. */
Frame frame_narrow(const Frame *frame, const uint8_t *mask, uint32_t count);

/* Whether to run the node on all rows of the frame, though only `count` reach it. If that fails, make it choosy. */
bool node_runs_on_all(const Node *node, const Frame *frame, uint32_t count);

/* These run on one row or more, and return NULL on an error. Truths are the caller's to change.
 * With `only_true`, the caller does not tell unknown from false. */
const Vector *node_value(Node *node, const Frame *frame);
Truth *node_truths(Node *node, const Frame *frame, bool only_true);

/* Right only in the `count` rows that `mask` marks. */
Truth *node_truths_where(Node *node, const Frame *frame, const uint8_t *mask, uint32_t count, bool only_true);

/* CASE and COALESCE. */
const Vector *choice_value(Node *node, const Frame *frame);

/* A node that depends on one column of few distinct values is computed once for each of them.
 * These give what it is for the frame's rows, or NULL if it has to be computed row by row. */
const Vector *memo_value(Node *node, const Frame *frame);
Truth *memo_truths(Node *node, const Frame *frame);

/* Fills `truths` for two vectors in any form. */
void vectors_compare(Arena *arena, Comparison comparison, const Vector *a, const Vector *b, Truth *truths);

typedef struct ValueSet ValueSet;
ValueSet *value_set_new(Arena *arena, const Expr *in);
void value_set_test(Arena *arena, const ValueSet *set, const Vector *vector, Truth *truths);
