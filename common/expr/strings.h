/* strings.h: what functions that make text share. */
#pragma once
#include "common/expr/function.h"
#include "common/types/text.h"

enum { MOST_STRING_BYTES = 1 << 30 };

/* Whether so many bytes are within every limit, whatever else is held. */
static inline bool budget_could_hold(const Budget *budget, uint64_t size) {
    for (; budget; budget = budget->parent)
        if (size > (uint64_t)budget->limit_bytes)
            return false;
    return true;
}

/* Refuses a result that would be too long for a value or for the query's memory. */
MUST_CHECK bool string_is_affordable(const Call *call, Uint128 size);

static inline char *string_room(const Call *call, Uint128 size) {
    return string_is_affordable(call, size) ? arena_alloc(call->arena, (size_t)size) : NULL;
}

/* For `bind`, where the result may be longer than the first argument. */
bool bind_longest(Binding *binding);

/* Gives the text, cut to the length of the call's type. */
static inline bool give_string(const Call *call, Text text, Value *result) {
    Type type = call->expr->type;
    result->text = text.size > (uint32_t)type.length ? text_prefix(type, text, (size_t)type.length) : text;
    return true;
}

/* For `is_safe`, where only a result of unlimited length can fail. */
bool result_is_limited(const Expr *call);

static inline Text string_at(const Vector *vector, size_t row) {
    return vector->texts[vector->form == FORM_CONSTANT ? 0 : row];
}

/* How many of the texts lie one right after another, starting with the first. */
static inline size_t strings_adjacent(const Text *texts, size_t count) {
    size_t run = 1;
    while (run < count && texts[run].data == text_end(texts[run - 1]))
        run++;
    return run;
}

/* As text_is_ascii, for many bytes. */
bool bytes_are_ascii(Text bytes);

/* Whether each byte of the flat vector's values is one character. */
bool strings_are_plain(const Vector *vector);

/* All the call's arguments, end to end. A NULL one adds nothing. */
Vector *strings_join(Call *call);

/* Text that grows at its end, in an arena. */
typedef struct {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Builder;

void builder_add(Builder *builder, Text text);
void builder_repeat(Builder *builder, char byte, size_t count);
void builder_add_character(Builder *builder, uint32_t character);

static inline Text builder_text(const Builder *builder) {
    return builder->size ? (Text){builder->data, builder->size} : TEXT("");
}
