/* join_graph.h: a tree of joins taken apart into leaves and the conditions between them, so that any order can be
 * tried. A set of leaves is a bit mask. */
#pragma once
#include "control-node/optimizer/join_paths.h"

enum { MOST_LEAVES = 64 };

typedef struct {
    Rel *rel;
    Relation *relation;
    ColumnSet columns;
    uint64_t neighbours;
    /* The right side of a join that is not inner. It is joined alone, to any set that has the leaves it `needs`. */
    Rel *attached_by;
    uint64_t needs;
    JoinSpec attachment;
} Leaf;

typedef struct {
    const Expr *column;
    uint32_t leaf;
} Member;

/* Columns that inner joins make equal. Any two of them can serve as a join key. */
typedef struct {
    LIST(Member) members;
    uint64_t leaves;
} EqualColumns;

typedef struct {
    const Expr *condition;
    uint64_t leaves;
    double selectivity;
    uint64_t key_leaves[2]; /* of each side of an equality, which is a key when they lie on opposite sides; or 0 */
    KeyPair key;
} Link;

/* The link's key, with the side that reads `left` first. */
static inline KeyPair oriented_key(const Link *link, uint64_t left) {
    KeyPair key = link->key;
    if (link->key_leaves[0] & left)
        return key;
    return (KeyPair){{key.sides[1], key.sides[0]}, {key.ids[1], key.ids[0]}, key.nulls_match};
}

/* A column that travels until all the leaves that want it are joined. */
typedef struct {
    ColumnId column;
    uint64_t leaf, wanted_by;
    const EqualColumns *class; /* or NULL. Its leaves want one of its members. */
    bool is_output;
    double bytes;
} Cargo;

typedef struct {
    Planner *planner;
    LIST(Leaf) leaves;
    LIST(EqualColumns) classes;
    LIST(Link) links;
    LIST(Cargo) cargo;
    RelList projections; /* taken out from between the joins, top first, to run above them all */
    JoinHint hint;
} JoinGraph;

/* The member that stands for the class in joins of these leaves, or NULL. */
const Member *class_member(const JoinGraph *graph, const EqualColumns *class, uint64_t leaves);

/* Whether a join that is still to come after these leaves reads the column. */
bool cargo_is_wanted(const JoinGraph *graph, const Cargo *cargo, uint64_t leaves);

uint64_t leaves_read(const JoinGraph *graph, const Expr *expr);

/* Plans the leaves too. */
JoinGraph join_graph_new(Planner *planner, Rel *root);

/* Leaves that are already joined. */
typedef struct {
    uint64_t leaves, neighbours;
    Relation *relation;
    Relation *grouped; /* the same rows grouped early, where that may pay; or NULL */
} Unit;

typedef struct {
    JoinSpec spec;
    ExprList afterwards; /* conditions on the result of a join that is not inner */
    double rows;         /* before those */
} JoinChoice;

/* The attached leaf that the unit is, or NULL. */
const Leaf *lone_attached(const JoinGraph *graph, const Unit *unit);

JoinChoice describe_join(const JoinGraph *graph, const Unit *left, const Unit *right);
