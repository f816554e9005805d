/* choice.c: CASE and COALESCE. Each branch is computed for the rows that take it, and the pieces are merged. */
#include "common/expr/build.h"
#include "common/expr/function.h"
#include "common/expr/node.h"

typedef struct {
    const Vector *vector;
    const uint32_t *rows; /* where its values go, or NULL if it has one for each row of the frame */
    const uint8_t *mask;  /* the rows that take it; those that an earlier piece takes may be marked too */
    uint32_t argument;
} Piece;

typedef struct {
    Node *node;
    const Frame *frame;
    Arena *arena;
    uint32_t rows;
    LIST(Piece) pieces;
} Choice;

static bool add_piece(Choice *choice, uint32_t argument, const uint8_t *mask, uint32_t count) {
    Node *node = choice->node->args[argument];
    Piece piece = {.mask = mask, .argument = argument};
    if (node_runs_on_all(node, choice->frame, count)) {
        piece.vector = node_value(node, choice->frame);
        node->is_choosy |= !piece.vector;
    }
    if (!piece.vector && count < choice->rows) {
        Frame narrow = frame_narrow(choice->frame, mask, count);
        piece.vector = node_value(node, &narrow);
        piece.rows = narrow.rows;
    }
    LIST_PUSH(choice->arena, choice->pieces, piece);
    return piece.vector != NULL;
}

/* Moves the rows whose byte is `wanted` from `left` to `taken`, and counts them. */
VECTORIZED static uint32_t take_rows(uint8_t *restrict taken, uint8_t *restrict left, const uint8_t *bytes,
                                     uint8_t wanted, size_t rows) {
    uint32_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        taken[i] = left[i] & (bytes[i] == wanted);
        left[i] ^= taken[i];
        count += taken[i];
    }
    return count;
}

static bool collect_case(Choice *choice, uint8_t *left) {
    uint32_t left_count = choice->rows, last = choice->node->expr->arg_count - 1;
    for (uint32_t i = 0; i < last && left_count; i += 2) {
        const Truth *truths = node_truths_where(choice->node->args[i], choice->frame, left, left_count, true);
        if (!truths)
            return false;
        uint8_t *taken = arena_alloc(choice->arena, choice->rows);
        uint32_t count = take_rows(taken, left, truths, IS_TRUE, choice->rows);
        if (count && !add_piece(choice, i + 1, taken, count))
            return false;
        left_count -= count;
    }
    return !left_count || add_piece(choice, last, left, left_count);
}

static bool collect_coalesce(Choice *choice, uint8_t *left) {
    uint32_t left_count = choice->rows, last = choice->node->expr->arg_count - 1;
    for (uint32_t i = 0; left_count; i++) {
        if (!add_piece(choice, i, left, left_count))
            return false;
        Piece *piece = &choice->pieces.items[choice->pieces.count - 1];
        const Vector *vector = piece->vector;
        if (i == last || !vector->nulls || (vector->form == FORM_CONSTANT && !vector->nulls[0]))
            break;
        if (vector->form == FORM_CONSTANT) {
            choice->pieces.count--;
            continue;
        }
        const uint8_t *nulls = vector->nulls;
        if (piece->rows) {
            uint8_t *spread = arena_zeroed(choice->arena, choice->rows);
            for (size_t j = 0; j < vector->count; j++)
                spread[piece->rows[j]] = nulls[j];
            nulls = spread;
        }
        uint8_t *taken = arena_alloc(choice->arena, choice->rows);
        left_count -= take_rows(taken, left, nulls, 0, choice->rows);
        piece->mask = taken;
    }
    return true;
}

/* Writes a piece's elements over `out`. The first piece to be written, which is the last, needs no mask. */
#define DEFINE_PLACE(name, T)                                                                                          \
    VECTORIZED static void name(T *restrict out, const T *values, bool is_constant, const Piece *piece, bool is_first, \
                                size_t rows) {                                                                         \
        const uint8_t *mask = piece->mask;                                                                             \
        T constant = *values;                                                                                          \
        if (is_constant && is_first) {                                                                                 \
            for (size_t i = 0; i < rows; i++)                                                                          \
                out[i] = constant;                                                                                     \
        } else if (is_constant) {                                                                                      \
            for (size_t i = 0; i < rows; i++)                                                                          \
                out[i] ^= (out[i] ^ constant) & -(T)mask[i];                                                           \
        } else if (piece->rows) {                                                                                      \
            if (is_first)                                                                                              \
                memset(out, 0, rows * sizeof(T));                                                                      \
            for (size_t i = 0, count = piece->vector->count; i < count; i++)                                           \
                out[piece->rows[i]] = mask[piece->rows[i]] ? values[i] : out[piece->rows[i]];                          \
        } else if (is_first) {                                                                                         \
            memcpy(out, values, rows * sizeof(T));                                                                     \
        } else {                                                                                                       \
            for (size_t i = 0; i < rows; i++)                                                                          \
                out[i] ^= (out[i] ^ values[i]) & -(T)mask[i];                                                          \
        }                                                                                                              \
    }
DEFINE_PLACE(place_8, uint8_t)
DEFINE_PLACE(place_32, uint32_t)
DEFINE_PLACE(place_64, uint64_t)
DEFINE_PLACE(place_128, Uint128)

static const uint8_t *merge_nulls(const Choice *choice) {
    bool any = false;
    FOR_EACH (piece, choice->pieces)
        any |= piece->vector->nulls != NULL;
    if (!any)
        return NULL;
    uint8_t *nulls = arena_alloc(choice->arena, choice->rows), none = 0;
    for (uint32_t count = choice->pieces.count, i = count; i-- > 0;) {
        const Vector *vector = choice->pieces.items[i].vector;
        place_8(nulls, vector->nulls ? vector->nulls : &none, !vector->nulls || vector->form == FORM_CONSTANT,
                &choice->pieces.items[i], i == count - 1, choice->rows);
    }
    return memchr(nulls, 1, choice->rows) ? nulls : NULL;
}

/* A CASE whose results are all constant text has a dictionary, with an entry for each result. */
static const Vector *results_dictionary(Arena *arena, const Expr *expr) {
    if (expr->kind != EXPR_CASE || type_rep(expr->type) != REP_TEXT)
        return NULL;
    uint32_t count = expr->arg_count / 2 + 1;
    for (uint32_t i = 0; i < count; i++)
        if (!expr_is_constant(expr->args[MIN(2 * i + 1, expr->arg_count - 1)]))
            return NULL;
    Text *texts;
    Vector *entries = vector_new(arena, expr->type, REP_TEXT, count, &texts);
    for (uint32_t i = 0; i < count; i++) {
        Value value = expr->args[MIN(2 * i + 1, expr->arg_count - 1)]->value;
        texts[i] = value.is_null ? TEXT("") : value.text;
    }
    entries->dictionary_id = vector_new_dictionary_id();
    return entries;
}

static Vector *merge_codes(const Choice *choice, const Vector *dictionary) {
    uint32_t *codes = RAW_ARRAY(choice->arena, uint32_t, choice->rows);
    for (uint32_t count = choice->pieces.count, i = count; i-- > 0;) {
        uint32_t code = choice->pieces.items[i].argument / 2;
        place_32(codes, &code, true, &choice->pieces.items[i], i == count - 1, choice->rows);
    }
    Vector *vector = NEW(choice->arena, Vector);
    *vector = (Vector){dictionary->type,      REP_TEXT,       FORM_DICTIONARY,
                       .count = choice->rows, .codes = codes, .dictionary = dictionary};
    return vector;
}

static Vector *merge_values(const Choice *choice) {
    Rep rep = REP_INT;
    bool bounded = true;
    Bounds bounds = {INT64_MAX, INT64_MIN};
    FOR_EACH (piece, choice->pieces) {
        if (piece->vector->form == FORM_DICTIONARY)
            piece->vector = vector_flatten(choice->arena, piece->vector);
        rep = MAX(rep, piece->vector->rep);
        bounded &= piece->vector->bounded;
        bounds = (Bounds){MIN(bounds.min, piece->vector->min), MAX(bounds.max, piece->vector->max)};
    }
    void *out;
    Vector *merged = vector_new(choice->arena, choice->node->expr->type, rep, choice->rows, &out);
    for (uint32_t count = choice->pieces.count, i = count; i-- > 0;) {
        const Piece *piece = &choice->pieces.items[i];
        const Vector *vector = piece->vector->rep == rep ? piece->vector : vector_widen(choice->arena, piece->vector);
        if (rep_size(rep) == 8)
            place_64(out, vector->data, vector->form == FORM_CONSTANT, piece, i == count - 1, choice->rows);
        else
            place_128(out, vector->data, vector->form == FORM_CONSTANT, piece, i == count - 1, choice->rows);
    }
    return bounded && rep == REP_INT ? vector_bound(merged, bounds) : merged;
}

const Vector *choice_value(Node *node, const Frame *frame) {
    Choice choice = {node, frame, frame->batch->arena, frame->batch->rows};
    uint8_t *left = memset(arena_alloc(choice.arena, choice.rows), 1, choice.rows);
    if (!(node->expr->kind == EXPR_CASE ? collect_case : collect_coalesce)(&choice, left))
        return NULL;
    if (!node->state)
        node->state = (void *)results_dictionary(frame->evaluator->arena, node->expr);
    if (choice.pieces.count == 1 && !node->state)
        return choice.pieces.items[0].vector;
    Vector *merged = node->state ? merge_codes(&choice, node->state) : merge_values(&choice);
    merged->nulls = merge_nulls(&choice);
    return merged;
}
