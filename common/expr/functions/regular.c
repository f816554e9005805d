/* regular.c: the REGEXP_ functions, over PCRE2. All its memory comes from arenas, so nothing needs freeing. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/expr/build.h"
#include "common/expr/strings.h"
#include "common/types/character.h"

/* PCRE2 backtracks, so a match gets only so many steps and so much memory. */
enum { MOST_STEPS = 10000000, MOST_HEAP_KIB = 16 << 10 };

typedef struct {
    pcre2_code *code;
    pcre2_match_data *groups;
    pcre2_match_context *limits;
} Regex;

static void *allocate(size_t size, void *arena) { return arena_alloc(arena, size); }
static void release(void *memory UNUSED, void *arena UNUSED) {}

static bool read_flags(const Call *call, Text flags, uint32_t *options) {
    for (size_t i = 0; i < flags.size; i++) {
        char flag = flags.data[i];
        if (flag == 'c')
            *options &= ~PCRE2_CASELESS;
        else if (flag == 'i' || flag == 'm' || flag == 's')
            *options |= flag == 'i' ? PCRE2_CASELESS : flag == 'm' ? PCRE2_MULTILINE : PCRE2_DOTALL;
        else if (flag != ' ')
            return error_set(call->error, ERR_REGEX_FLAG, "The flags '%.*s' are not valid. Use c, i, m and s.",
                             text_shown(flags), flags.data);
    }
    return true;
}

/* The function's variant is the place of its flags. NULL on an error. */
static const Regex *call_regex(Call *call, const Value *args) {
    if (*call->state)
        return *call->state;
    uint32_t flags = (uint32_t)call_variant(call);
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOLLAR_ENDONLY;
    if (flags < call_count(call) && !read_flags(call, args[flags].text, &options))
        return NULL;
    bool lasts = expr_is_constant(call->expr->args[1]) &&
                 (flags >= call_count(call) || expr_is_constant(call->expr->args[flags]));
    Arena *arena = lasts ? call->lasting : call->arena;
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, arena);
    int problem;
    size_t place;
    Text pattern = args[1].text;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options, &problem, &place,
                                     pcre2_compile_context_create(memory));
    if (!code) {
        PCRE2_UCHAR why[200];
        pcre2_get_error_message(problem, why, sizeof why);
        error_set(call->error, ERR_REGEX_PATTERN, "The pattern '%.*s' is not valid at byte %zu: %s.",
                  text_shown(pattern), pattern.data, place, why);
        return NULL;
    }
    Regex *regex = NEW(arena, Regex);
    *regex = (Regex){code, pcre2_match_data_create_from_pattern(code, memory), pcre2_match_context_create(memory)};
    pcre2_set_match_limit(regex->limits, MOST_STEPS);
    pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
    *call->state = lasts ? regex : NULL;
    return regex;
}

/* The matches in one text, in turn. */
typedef struct {
    Call *call;
    const Regex *regex;
    Text text;
    size_t next; /* past the text's end when there are no more */
    int64_t count;
    bool failed;
} Search;

static bool optional_number(const Call *call, const Value *args, uint32_t index, int64_t least, int64_t *number) {
    *number = index < call_count(call) ? args[index].integer : least;
    return *number >= least || error_set(call->error, ERR_REGEX_ARGUMENT, "Argument %u of %s must be at least %lld.",
                                         index + 1, call->expr->function->name, (long long)least);
}

/* `start` is the place of the argument that says where to begin. */
static bool search_begin(Search *search, Call *call, const Value *args, uint32_t start) {
    int64_t first;
    *search = (Search){call, call_regex(call, args), args[0].text};
    if (!search->regex || !optional_number(call, args, start, 1, &first))
        return false;
    search->next = text_prefix(call_type(call, 0), search->text, (size_t)first - 1).size;
    search->next += first > 1 && search->next == search->text.size;
    return true;
}

/* Its `data` is NULL if the group took no part in the last match. */
static Text search_group(const Search *search, int64_t group) {
    const size_t *places = pcre2_get_ovector_pointer(search->regex->groups);
    if (group >= pcre2_get_ovector_count(search->regex->groups) || places[2 * group] == PCRE2_UNSET)
        return (Text){0};
    return text_between(search->text.data + places[2 * group], search->text.data + places[2 * group + 1]);
}

static bool search_next(Search *search) {
    Text text = search->text;
    if (search->next > text.size)
        return false;
    int outcome = pcre2_match(search->regex->code, (PCRE2_SPTR)text.data, text.size, search->next, 0,
                              search->regex->groups, search->regex->limits);
    search->failed = outcome < PCRE2_ERROR_NOMATCH;
    if (outcome < 0)
        return search->failed &&
               error_set(search->call->error, ERR_REGEX_PATTERN, "The pattern of %s takes too long to match.",
                         search->call->expr->function->name);
    Text match = search_group(search, 0);
    search->next = (size_t)(text_end(match) - text.data) + !match.size;
    while (search->next < text.size && utf8_is_continuation(text.data[search->next]))
        search->next++;
    search->count++;
    return true;
}

static bool like_row(Call *call, const Value *args, Value *result) {
    Search search;
    if (!search_begin(&search, call, args, MOST_ARGUMENTS))
        return false;
    result->integer = search_next(&search);
    return !search.failed;
}

static bool count_row(Call *call, const Value *args, Value *result) {
    Search search;
    if (!search_begin(&search, call, args, 2))
        return false;
    while (search_next(&search))
        result->integer++;
    return !search.failed;
}

/* For REGEXP_SUBSTR and REGEXP_INSTR, whose group follows their flags. */
static bool find_occurrence(Call *call, const Value *args, Text *found) {
    Search search;
    int64_t occurrence, group;
    if (!search_begin(&search, call, args, 2) || !optional_number(call, args, 3, 1, &occurrence) ||
        !optional_number(call, args, (uint32_t)call_variant(call) + 1, 0, &group))
        return false;
    while (search.count < occurrence && search_next(&search))
        continue;
    *found = search.count == occurrence ? search_group(&search, group) : (Text){0};
    return !search.failed;
}

static bool substr_row(Call *call, const Value *args, Value *result) {
    return find_occurrence(call, args, &result->text) && (result->text.data || give_null(result));
}

static bool instr_row(Call *call, const Value *args, Value *result) {
    Text found;
    int64_t at_end = call_count(call) > 4 ? args[4].integer : 0;
    if (at_end != 0 && at_end != 1)
        return error_set(call->error, ERR_REGEX_ARGUMENT, "Argument 5 of regexp_instr must be 0 or 1.");
    if (!find_occurrence(call, args, &found))
        return false;
    if (found.data)
        result->integer =
            1 + (int64_t)text_length(call_type(call, 0),
                                     text_between(args[0].text.data, at_end ? text_end(found) : found.data));
    return true;
}

/* A backslash and a digit stand for that group. */
static void add_replacement(Builder *out, const Search *search, Text with) {
    for (const char *at = with.data, *end = text_end(with); at < end && out->size < MOST_STRING_BYTES; at++) {
        bool escapes = *at == '\\' && at + 1 < end && (ascii_is_digit(at[1]) || at[1] == '\\');
        at += escapes;
        Text piece = escapes && *at != '\\' ? search_group(search, *at - '0') : (Text){at, 1};
        if (piece.data)
            builder_add(out, piece);
    }
}

static bool replace_row(Call *call, const Value *args, Value *result) {
    Search search;
    int64_t occurrence;
    if (!search_begin(&search, call, args, 3) || !optional_number(call, args, 4, 0, &occurrence))
        return false;
    Builder out = {call->arena};
    const char *kept = search.text.data;
    while ((!occurrence || search.count < occurrence) && search_next(&search)) {
        if (search.count < occurrence)
            continue;
        Text match = search_group(&search, 0);
        builder_add(&out, text_between(kept, match.data));
        add_replacement(&out, &search, call_count(call) > 2 ? args[2].text : TEXT(""));
        kept = text_end(match);
        if (!string_is_affordable(call, out.size))
            return false;
    }
    builder_add(&out, text_between(kept, text_end(search.text)));
    return !search.failed && give_string(call, builder_text(&out), result);
}

const Function REGULAR_FUNCTIONS[] = {
    {"regexp_like", "tt|t", {TYPE_BOOLEAN}, FAILS, like_row, .variant = 2},
    {"regexp_count", "tt|lt", {TYPE_INT}, FAILS, count_row, .variant = 3},
    {"regexp_substr", "tt|llti", {TYPE_VARCHAR}, FAILS | GIVES_NULL, substr_row, .variant = 4},
    {"regexp_instr", "tt|lliti", {TYPE_INT}, FAILS, instr_row, .variant = 5},
    {"regexp_replace", "tt|tllt", {TYPE_VARCHAR}, FAILS, replace_row, bind_longest, .variant = 5},
    {0},
};
