/* names.c: functions on the names of objects and of people. */
#include "common/expr/strings.h"
#include "common/types/character.h"

enum { LONGEST_NAME = 128, NAME_PARTS = 4, SOUNDEX_SIZE = 4 };

static bool is_too_long(Text name) { return text_length(type_of(TYPE_NVARCHAR), name) > LONGEST_NAME; }

static bool quotename_row(Call *call, const Value *args, Value *result) {
    static const char PAIRS[] = "[]''\"\"()<>{}``";
    char quote = call_count(call) > 1 && args[1].text.size ? *args[1].text.data : '[';
    const char *pair = memchr(PAIRS, quote, sizeof PAIRS - 1);
    Text name = args[0].text;
    if (!pair || is_too_long(name))
        return give_null(result);
    pair -= (pair - PAIRS) % 2;
    Builder out = {call->arena};
    builder_repeat(&out, pair[0], 1);
    for (size_t i = 0; i < name.size; i++)
        builder_repeat(&out, name.data[i], name.data[i] == pair[1] ? 2 : 1);
    builder_repeat(&out, pair[1], 1);
    result->text = builder_text(&out);
    return true;
}

/* Reads up to a dot or the end. False if a quote is out of place. */
static bool read_name_part(const char **next, const char *end, Builder *part) {
    const char *at = *next;
    char closer = at == end ? '\0' : *at == '[' ? ']' : *at == '"' ? '"' : '\0';
    for (at += closer != '\0'; at < end && (closer || *at != '.'); at++) {
        if (closer && *at == closer && (++at == end || *at != closer)) {
            *next = at;
            return at == end || *at == '.';
        }
        if (!closer && (*at == '[' || *at == ']' || *at == '"'))
            return false;
        builder_repeat(part, *at, 1);
    }
    *next = at;
    return !closer;
}

static bool parsename_row(Call *call, const Value *args, Value *result) {
    Text parts[NAME_PARTS];
    int64_t count = 0, wanted = args[1].integer;
    for (const char *at = args[0].text.data, *end = text_end(args[0].text);; at++) {
        Builder part = {call->arena};
        if (count == NAME_PARTS || !read_name_part(&at, end, &part) || is_too_long(builder_text(&part)))
            return give_null(result);
        parts[count++] = builder_text(&part);
        if (at == end)
            break;
    }
    if (wanted < 1 || wanted > count || !parts[count - wanted].size || !parts[count - 1].size)
        return give_null(result);
    result->text = parts[count - wanted];
    return true;
}

/* Vowels part two consonants of one code, and H and W do not. */
static void soundex(Text text, char code[SOUNDEX_SIZE]) {
    static const char CODES[] = "0123012-02245501262301-202";
    memset(code, '0', SOUNDEX_SIZE);
    char last = 0;
    for (size_t i = 0, used = 0; i < text.size && used < SOUNDEX_SIZE && ascii_is_letter(text.data[i]); i++) {
        char digit = CODES[ascii_upper(text.data[i]) - 'A'];
        if (i == 0 || (digit > '0' && digit != last))
            code[used++] = i ? digit : ascii_upper(text.data[0]);
        last = digit == '-' ? last : digit;
    }
}

static bool soundex_row(Call *call, const Value *args, Value *result) {
    char *code = arena_alloc(call->arena, SOUNDEX_SIZE);
    soundex(args[0].text, code);
    result->text = (Text){code, SOUNDEX_SIZE};
    return true;
}

/* A point for the same initial, and one for each digit of the longest run of the second's that the first has too. */
static bool difference_row(Call *call UNUSED, const Value *args, Value *result) {
    char a[SOUNDEX_SIZE], b[SOUNDEX_SIZE];
    soundex(args[0].text, a);
    soundex(args[1].text, b);
    size_t shared = memcmp(a + 1, b + 1, 3) == 0 ? 3 : memmem(a + 1, 3, b + 1, 2) || memmem(a + 1, 3, b + 2, 2) ? 2 : 0;
    for (size_t i = 1, runs = shared; i < SOUNDEX_SIZE && !runs; i++)
        shared += memchr(a + 1, b[i], 3) != NULL;
    result->integer = (a[0] == b[0]) + (int64_t)shared;
    return true;
}

const Function NAME_FUNCTIONS[] = {
    {"quotename", "t|t", {TYPE_NVARCHAR, .length = 2 * LONGEST_NAME + 2}, GIVES_NULL, quotename_row},
    {"parsename", "ti", {TYPE_NVARCHAR, .length = LONGEST_NAME}, GIVES_NULL, parsename_row},
    {"soundex", "t", {TYPE_VARCHAR, .length = 5}, 0, soundex_row},
    {"difference", "tt", {TYPE_INT}, 0, difference_row},
    {0},
};
