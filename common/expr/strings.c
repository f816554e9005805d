/* strings.c: see strings.h. */
#include "common/expr/strings.h"

#include "common/types/word.h"

bool string_is_affordable(const Call *call, Uint128 size) {
    enum { UNREMARKABLE_BYTES = 1 << 16 };
    if (size > MOST_STRING_BYTES)
        return error_set(call->error, ERR_TEXT_TOO_LONG, "A value would be longer than %d bytes.", MOST_STRING_BYTES);
    return size <= UNREMARKABLE_BYTES ||
           budget_could_hold(call->arena->budget, (uint64_t)size + call->arena->held_bytes) ||
           error_set(call->error, ERR_NO_MEMORY, "There is not enough memory for the results of %s.",
                     expr_function(call->expr)->name);
}

bool bind_longest(Binding *binding) {
    if (binding->type.length != LENGTH_MAX)
        binding->type.length = type_length_limit(binding->type);
    return true;
}

bool result_is_limited(const Expr *call) { return call->type.length != LENGTH_MAX; }

VECTORIZED bool bytes_are_ascii(Text bytes) {
    char seen = 0;
    for (size_t i = 0; i < bytes.size; i++)
        seen |= bytes.data[i];
    return !(seen & 0x80);
}

bool strings_are_plain(const Vector *vector) {
    enum { LONG_RUN = 128 };
    const Text *texts = vector->texts;
    for (size_t i = 0, run; i < vector->count && !type_is_binary(vector->type); i += run) {
        run = strings_adjacent(texts + i, vector->count - i);
        Text all = text_between(texts[i].data, text_end(texts[i + run - 1]));
        if (!(all.size < LONG_RUN ? text_is_ascii(all) : bytes_are_ascii(all)))
            return false;
    }
    return true;
}

/* Short texts are copied without a call. */
static inline char *append(char *out, Text text) {
    if (text.size > 16)
        return mempcpy(out, text.data, text.size);
    if (text.size >= 8) {
        memcpy(out, text.data, 8);
        memcpy(out + text.size - 8, text_end(text) - 8, 8);
    } else {
        uint64_t word = word_load_short(text.data, text.size);
        memcpy(out, &word, sizeof word);
    }
    return out + text.size;
}

static inline Text part_at(const Vector *vector, size_t row) {
    return vector_is_null(vector, (uint32_t)row) ? TEXT("") : string_at(vector, row);
}

Vector *strings_join(Call *call) {
    uint32_t count = call_count(call);
    Text *out;
    Vector *result = call_result(call, REP_TEXT, &out);
    size_t total = sizeof(uint64_t); /* `append` may write a word past its text */
    for (uint32_t i = 0; i < count; i++)
        for (size_t row = 0; row < call->rows; row++)
            total += part_at(call->args[i], row).size;
    char *next = string_room(call, total);
    if (!next)
        return NULL;
    for (size_t row = 0; row < call->rows; row++) {
        char *start = next;
        for (uint32_t i = 0; i < count; i++)
            next = append(next, part_at(call->args[i], row));
        Value value;
        give_string(call, text_between(start, next), &value);
        out[row] = value.text;
    }
    return result;
}

static char *builder_extend(Builder *builder, size_t size) {
    if (builder->size + size >= builder->capacity) {
        builder->capacity = 2 * (builder->size + size) + 32;
        char *grown = arena_alloc(builder->arena, builder->capacity);
        builder->data = builder->size ? memcpy(grown, builder->data, builder->size) : grown;
    }
    builder->size += size;
    return builder->data + builder->size - size;
}

void builder_add(Builder *builder, Text text) { memcpy(builder_extend(builder, text.size), text.data, text.size); }

void builder_repeat(Builder *builder, char byte, size_t count) { memset(builder_extend(builder, count), byte, count); }

void builder_add_character(Builder *builder, uint32_t character) {
    char bytes[4];
    builder_add(builder, (Text){bytes, utf8_put(bytes, character)});
}
