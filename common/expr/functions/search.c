/* search.c: functions that look for text in text, and so follow a collation. */
#include "common/expr/build.h"
#include "common/expr/pattern.h"
#include "common/expr/strings.h"
#include "common/types/character.h"
#include "common/types/collation.h"

static Collation call_collation(const Call *call) {
    return type_is_text(call_type(call, 0)) ? call_type(call, 0).collation : COLLATION_BINARY;
}

static bool is_one_character(Text text) { return text_length(type_of(TYPE_VARCHAR), text) == 1; }

static bool like_is_safe(const Expr *call) {
    return call->arg_count == 2 || (expr_is_constant(call->args[2]) && !call->args[2]->value.is_null &&
                                    is_one_character(call->args[2]->value.text));
}

/* The pattern that is argument `index`, compiled once if it and its escape are constants. NULL on an error. */
static const Pattern *call_pattern(Call *call, uint32_t index, const Value *args) {
    if (*call->state)
        return *call->state;
    uint32_t escape = NO_ESCAPE;
    if (call_count(call) == 3) {
        Text text = args[2].text;
        if (!is_one_character(text)) {
            error_set(call->error, ERR_BAD_ESCAPE, "The escape \"%.*s\" of LIKE must be one character.",
                      text_shown(text), text.data);
            return NULL;
        }
        escape = utf8_next(&text.data, text_end(text));
    }
    bool lasts = expr_is_constant(call->expr->args[index]) && (escape == NO_ESCAPE || like_is_safe(call->expr));
    bool is_national = type_is_national(call_type(call, 0)) || type_is_national(call_type(call, 1));
    const Pattern *pattern = pattern_compile(lasts ? call->lasting : call->arena, call_collation(call),
                                             args[index].text, escape, !is_national);
    *call->state = lasts ? (void *)pattern : NULL;
    return pattern;
}

static bool like_row(Call *call, const Value *args, Value *result) {
    const Pattern *pattern = call_pattern(call, 1, args);
    result->integer = pattern && pattern_match(pattern, args[0].text);
    return pattern != NULL;
}

static Vector *like_kernel(Call *call) {
    if (!call_is_constant(call, 1) || !call_is_constant(call, call_count(call) - 1))
        return call_by_rows(call);
    Value args[] = {NULL_VALUE, vector_value(call->args[1], 0), vector_value(call->args[call_count(call) - 1], 0)};
    const Pattern *pattern = call_pattern(call, 1, args);
    if (!pattern)
        return NULL;
    int64_t *out;
    Vector *result = call_result(call, REP_INT, &out);
    pattern_match_all(call->arena, pattern, call->args[0]->texts, call->rows, out);
    return result;
}

static int64_t position_of(Type type, Text text, const char *at) {
    return at ? (int64_t)text_length(type, text_between(text.data, at)) + 1 : 0;
}

static bool patindex_row(Call *call, const Value *args, Value *result) {
    const char *start = pattern_match(call_pattern(call, 0, args), args[1].text);
    result->integer = position_of(call_type(call, 1), args[1].text, start);
    return true;
}

static bool bind_charindex(Binding *binding) {
    bool is_binary = type_is_binary(binding->args[0]->type);
    if (is_binary == type_is_binary(binding->args[1]->type))
        return true;
    Type text = binding->args[is_binary]->type;
    return binding_convert(binding, !is_binary,
                           type_text(TYPE_VARCHAR, binding->args[!is_binary]->type.length, text.collation));
}

static bool charindex_row(Call *call, const Value *args, Value *result) {
    Type type = call_type(call, 1);
    Text text = args[1].text;
    if (!args[0].text.size)
        return true;
    size_t skipped =
        call_count(call) > 2 && args[2].integer > 1 ? text_prefix(type, text, args[2].integer - 1).size : 0;
    Finder finder = finder_of(call_collation(call), args[0].text);
    result->integer = position_of(type, text, finder_find(&finder, text_skip(text, skipped)).data);
    return true;
}

static Vector *charindex_kernel(Call *call) {
    if (call_count(call) > 2 || !call_is_constant(call, 0) || !call->args[0]->texts->size)
        return call_by_rows(call);
    const Text *texts = call->args[1]->texts;
    const char **starts = RAW_ARRAY(call->arena, const char *, call->rows);
    Finder finder = finder_of(call_collation(call), *call->args[0]->texts);
    finder_find_all(&finder, texts, call->rows, starts);
    int64_t *out;
    Vector *result = call_result(call, REP_INT, &out);
    for (size_t i = 0; i < call->rows; i++)
        out[i] = position_of(call_type(call, 1), texts[i], starts[i]);
    return vector_tighten(call->arena, result);
}

static bool replace_row(Call *call, const Value *args, Value *result) {
    Text rest = args[0].text, with = args[2].text;
    Finder finder = finder_of(call_collation(call), args[1].text);
    Text first = args[1].text.size ? finder_find(&finder, rest) : (Text){0};
    if (!first.data)
        return give_string(call, rest, result);
    Uint128 size = rest.size;
    for (Text found = first; found.data && (with.size > found.size || !finder.by_bytes);
         found = finder_find(&finder, text_between(text_end(found), text_end(rest))))
        size += with.size;
    char *start = string_room(call, size), *out = start;
    if (!start)
        return false;
    for (Text found = first; found.data; found = finder_find(&finder, rest)) {
        out = mempcpy(mempcpy(out, rest.data, (size_t)(found.data - rest.data)), with.data, with.size);
        rest = text_between(text_end(found), text_end(rest));
    }
    return give_string(call, text_between(start, mempcpy(out, rest.data, rest.size)), result);
}

/* The place of the character among those of `set`, or -1. */
static int64_t place_in(Collation collation, Text set, uint32_t c) {
    uint32_t key = character_key(collation, c);
    int64_t place = 0;
    for (const char *at = set.data; at < text_end(set); place++)
        if (character_key(collation, utf8_next(&at, text_end(set))) == key)
            return place;
    return -1;
}

static bool translate_row(Call *call, const Value *args, Value *result) {
    Type characters = type_of(TYPE_VARCHAR);
    Text text = args[0].text, to = args[2].text;
    if (text_length(characters, args[1].text) != text_length(characters, to))
        return error_set(call->error, ERR_TRANSLATE_LENGTHS,
                         "The second and third arguments of TRANSLATE must have the same number of characters.");
    Builder out = {call->arena};
    for (const char *at = text.data; at < text_end(text);) {
        uint32_t c = utf8_next(&at, text_end(text));
        int64_t place = place_in(call_collation(call), args[1].text, c);
        const char *other = place < 0 ? text_end(to) : text_end(text_prefix(characters, to, (size_t)place));
        builder_add_character(&out, other < text_end(to) ? utf8_next(&other, text_end(to)) : c);
    }
    return give_string(call, builder_text(&out), result);
}

enum { AT_START = 1, AT_END = 2 };

static bool trim_row(Call *call, const Value *args, Value *result) {
    const char *start = args[0].text.data, *end = text_end(args[0].text);
    if (call_count(call) == 1) {
        while (call_variant(call) & AT_START && start < end && *start == ' ')
            start++;
        result->text = call_variant(call) & AT_END ? text_trim_end(text_between(start, end)) : text_between(start, end);
        return true;
    }
    for (const char *at = start; call_variant(call) & AT_START && start < end; start = at)
        if (place_in(call_collation(call), args[1].text, utf8_next(&at, end)) < 0)
            break;
    while (call_variant(call) & AT_END && start < end) {
        const char *last = utf8_previous(start, end), *at = last;
        if (place_in(call_collation(call), args[1].text, utf8_next(&at, end)) < 0)
            break;
        end = last;
    }
    result->text = text_between(start, end);
    return true;
}

const Function SEARCH_FUNCTIONS[] = {
    {"like", "tt|t", {TYPE_BOOLEAN}, FAILS | COMPARES, like_row, NULL, like_kernel, like_is_safe},
    {"patindex", "tt", {TYPE_INT}, COMPARES | POSITION, patindex_row},
    {"charindex", "ss|l", {TYPE_INT}, COMPARES | POSITION, charindex_row, bind_charindex, charindex_kernel},
    {"replace", "ttt", {TYPE_VARCHAR}, FAILS | COMPARES, replace_row, bind_longest, NULL, result_is_limited},
    {"translate", "ttt", {TYPE_VARCHAR}, FAILS | COMPARES, translate_row, bind_longest},
    {"trim", "t|t", {TYPE_VARCHAR}, COMPARES, trim_row, .variant = AT_START | AT_END},
    {"ltrim", "t|t", {TYPE_VARCHAR}, COMPARES, trim_row, .variant = AT_START},
    {"rtrim", "t|t", {TYPE_VARCHAR}, COMPARES, trim_row, .variant = AT_END},
    {0},
};
