/* memo.c: computes a node once for each entry of its column's dictionary, or each integer in its column's range.
 * The entries are computed only when about as many rows have gone by, so a memo never costs much more than it saves. */
#include "common/expr/function.h"
#include "common/expr/node.h"
#include "common/vector/gather.h"

enum { WIDEST_RANGE = 1 << 15, MOST_TEXT_BYTES = 4 << 20 };

typedef enum { MEMO_WAITING, MEMO_FILLED, MEMO_FAILED } MemoState;

struct Memo {
    MemoState state;
    uint64_t dictionary_id; /* or 0 for the range */
    int64_t min, max;
    uint64_t rows_seen;
    uint32_t count; /* of entries; one more follows them, for NULL */
    Vector entries;
    const uint8_t *nulls; /* of the entries, or NULL if at most the last is */
    bool keeps_null;      /* the last is */
    const Truth *truths;
    char *memory;
    size_t capacity;
};

/* Whether the memo is now about this column's values. */
static bool follow(Memo *memo, const Vector *column) {
    if (column->form == FORM_DICTIONARY) {
        const Vector *dictionary = column->dictionary;
        if (memo->dictionary_id != dictionary->dictionary_id)
            *memo = (Memo){.dictionary_id = dictionary->dictionary_id,
                           .count = dictionary->count,
                           .memory = memo->memory,
                           .capacity = memo->capacity};
        return dictionary->dictionary_id != 0;
    }
    bool has_range = !memo->dictionary_id && memo->count;
    if (has_range && column->min >= memo->min && column->max <= memo->max)
        return true;
    int64_t min = has_range ? MIN(memo->min, column->min) : column->min;
    int64_t max = has_range ? MAX(memo->max, column->max) : column->max;
    if (min > max || (Int128)max - min >= WIDEST_RANGE)
        return false;
    *memo = (Memo){.min = min,
                   .max = max,
                   .count = (uint32_t)(max - min) + 1,
                   .rows_seen = has_range && memo->state == MEMO_WAITING ? memo->rows_seen : 0,
                   .memory = memo->memory,
                   .capacity = memo->capacity};
    return true;
}

/* The column's values for some entries. */
static const Vector *entry_inputs(Arena *arena, const Memo *memo, const Vector *column, uint32_t first,
                                  uint32_t count) {
    if (first == memo->count)
        return vector_constant(arena, column->type, NULL_VALUE, 1);
    if (memo->dictionary_id)
        return vector_retype(arena, vector_slice(arena, column->dictionary, first, count), column->type);
    int64_t *values;
    Vector *inputs = vector_new(arena, column->type, REP_INT, count, &values);
    for (uint32_t i = 0; i < count; i++)
        values[i] = memo->min + first + i;
    return inputs;
}

/* Memory that is used again when the dictionary changes. */
static char *reserve(Memo *memo, Arena *arena, size_t size) {
    if (size > memo->capacity) {
        memo->capacity = MAX(size, 2 * memo->capacity);
        memo->memory = arena_alloc(arena, memo->capacity);
    }
    return memo->memory;
}

static void keep_values(Memo *memo, Arena *arena, const Vector *flat, size_t text_size) {
    size_t count = flat->count, size = rep_size(flat->rep) * count;
    char *memory = memcpy(reserve(memo, arena, size + count + text_size), flat->data, size);
    memo->entries = *flat;
    memo->entries.data = memory;
    memo->entries.nulls = NULL;
    memo->entries.dictionary_id = vector_new_dictionary_id();
    memo->keeps_null = vector_is_null(flat, memo->count);
    memo->nulls = flat->nulls && memchr(flat->nulls, 1, memo->count) ? memcpy(memory + size, flat->nulls, count) : NULL;
    char *next = memory + size + count;
    for (size_t i = 0; flat->rep == REP_TEXT && i < count; i++) {
        ((Text *)memory)[i].data = next;
        next = mempcpy(next, flat->texts[i].data, flat->texts[i].size);
    }
}

/* The entries are computed a batch at a time, so that they need no more memory than rows do. */
typedef struct {
    Arena arena, batch_arena;
    Truth *truths; /* one of these two is filled */
    Value *values;
    size_t text_size;
} Filling;

static bool fill_some(Filling *filling, Node *node, Evaluator *evaluator, const Vector *column, uint32_t first,
                      uint32_t count) {
    Arena *arena = &filling->batch_arena;
    arena_reset(arena);
    const Vector **columns = NEW_ARRAY(arena, const Vector *, node->column + 1);
    columns[node->column] = entry_inputs(arena, node->memo, column, first, count);
    Frame frame = frame_of(evaluator, batch_new(arena, columns, node->column + 1, count));
    frame.fills_memo = true;
    if (filling->truths) {
        const Truth *truths = node_truths(node, &frame, false);
        return truths && memcpy(filling->truths + first, truths, count);
    }
    const Vector *vector = node_value(node, &frame);
    for (uint32_t i = 0; vector && i < count; i++) {
        Value value = vector_value(vector, i);
        filling->text_size += vector->rep == REP_TEXT && !value.is_null ? value.text.size : 0;
        if (filling->text_size > MOST_TEXT_BYTES)
            return false;
        filling->values[first + i] = value_copy(&filling->arena, vector->type, value);
    }
    return vector != NULL;
}

/* An error here may come from a value that no row has, so it only means that the rows must be computed one by one. */
static bool fill(Node *node, const Frame *frame, const Vector *column, bool wants_truths) {
    Memo *memo = node->memo;
    Arena *lasting = frame->evaluator->arena;
    Filling filling = {{.budget = lasting->budget}, {.budget = frame->batch->arena->budget}};
    if (wants_truths)
        memo->truths = filling.truths = (Truth *)reserve(memo, lasting, memo->count + 1);
    else
        filling.values = RAW_ARRAY(&filling.arena, Value, memo->count + 1);
    bool filled = fill_some(&filling, node, frame->evaluator, column, memo->count, 1);
    for (uint32_t first = 0; filled && first < memo->count; first += BATCH_ROWS)
        filled = fill_some(&filling, node, frame->evaluator, column, first, MIN(memo->count - first, BATCH_ROWS));
    if (filled && !wants_truths)
        keep_values(memo, lasting,
                    vector_from_values(&filling.arena, node->expr->type, filling.values, memo->count + 1),
                    filling.text_size);
    arena_free(&filling.arena);
    arena_free(&filling.batch_arena);
    return filled;
}

VECTORIZED static const uint32_t *entry_numbers(Arena *arena, const Memo *memo, const Vector *column) {
    const uint8_t *nulls = column->nulls;
    if (memo->dictionary_id && !nulls)
        return column->codes;
    size_t rows = column->count;
    uint32_t *restrict codes = RAW_ARRAY(arena, uint32_t, rows), min = (uint32_t)memo->min, last = memo->count;
    const int64_t *values = column->integers;
    if (memo->dictionary_id)
        memcpy(codes, column->codes, rows * sizeof *codes);
    else
        for (size_t i = 0; i < rows; i++)
            codes[i] = (uint32_t)values[i] - min;
    for (size_t i = 0; nulls && i < rows; i++)
        codes[i] = nulls[i] ? last : codes[i];
    return codes;
}

/* The node's column if the memo has an entry for each of its values, or else NULL. */
static const Vector *consult(Node *node, const Frame *frame, bool wants_truths) {
    if (frame->fills_memo || node->column >= MANY_COLUMNS || node->cost < COSTLY)
        return NULL;
    node->was_memoized = false;
    const Vector *column = batch_column(frame->batch, node->column);
    if (column->form != FORM_DICTIONARY && !(column->form == FORM_FLAT && column->rep == REP_INT && column->bounded))
        return NULL;
    Memo *memo = node->memo = node->memo ? node->memo : NEW(frame->evaluator->arena, Memo);
    if (!follow(memo, column) || !memo->count)
        return NULL;
    memo->rows_seen += column->count;
    if (memo->state == MEMO_WAITING && memo->rows_seen > memo->count)
        memo->state = fill(node, frame, column, wants_truths) ? MEMO_FILLED : MEMO_FAILED;
    node->was_memoized = memo->state == MEMO_FILLED;
    return node->was_memoized ? column : NULL;
}

/* The commonest case, such as the years of dates, in one pass. */
static const Vector *look_up_integers(Arena *arena, const Memo *memo, const Vector *column) {
    const int64_t *entries = memo->entries.integers, *values = column->integers, min = memo->min;
    int64_t *restrict out = RAW_ARRAY(arena, int64_t, column->count);
#pragma GCC unroll 4
    for (size_t i = 0, count = column->count; i < count; i++)
        out[i] = entries[values[i] - min];
    Vector *vector = vector_retype(arena, &memo->entries, memo->entries.type);
    vector->count = column->count;
    vector->integers = out;
    return vector;
}

const Vector *memo_value(Node *node, const Frame *frame) {
    const Vector *column = consult(node, frame, false);
    if (!column)
        return NULL;
    const Memo *memo = node->memo;
    Arena *arena = frame->batch->arena;
    uint32_t rows = frame->batch->rows;
    if (!memo->dictionary_id && memo->entries.rep == REP_INT && !memo->nulls && !column->nulls)
        return look_up_integers(arena, memo, column);
    const uint32_t *codes = entry_numbers(arena, memo, column);
    Vector *vector = NEW(arena, Vector);
    *vector = (Vector){node->expr->type, memo->entries.rep, FORM_DICTIONARY,
                       .count = rows,    .codes = codes,    .dictionary = &memo->entries};
    if (memo->nulls) {
        uint8_t *nulls = arena_alloc(arena, rows);
        gather(nulls, memo->nulls, 1, codes, rows);
        vector->nulls = nulls;
    } else if (memo->keeps_null) {
        vector->nulls = column->nulls;
    }
    return vector->rep == REP_TEXT ? vector : vector_flatten(arena, vector);
}

Truth *memo_truths(Node *node, const Frame *frame) {
    const Vector *column = consult(node, frame, true);
    if (!column)
        return NULL;
    Truth *truths = arena_alloc(frame->batch->arena, frame->batch->rows);
    gather(truths, node->memo->truths, 1, entry_numbers(frame->batch->arena, node->memo, column), frame->batch->rows);
    return truths;
}
