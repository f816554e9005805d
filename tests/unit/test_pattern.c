/* LIKE and text search must agree with a matcher that simply tries everything. */
#include "common/expr/pattern.h"
#include "common/types/character.h"
#include "common/types/text.h"
#include "tests/unit/random_column.h"
#include "tests/unit/test.h"

/* The only set that it knows is [^a]. */
static bool backtrack(Collation collation, Text pattern, Text text, bool ignores_padding) {
    if (!pattern.size)
        return !(ignores_padding ? text_trim_end(text) : text).size;
    const char *after = pattern.data, *at = text.data;
    uint32_t wanted = utf8_next(&after, text_end(pattern));
    Text rest = text_between(after + (wanted == '[' ? 3 : 0), text_end(pattern));
    if (wanted == '%' && backtrack(collation, rest, text, ignores_padding))
        return true;
    if (!text.size)
        return false;
    uint32_t key = character_key(collation, utf8_next(&at, text_end(text)));
    bool matches = wanted == '%' || wanted == '_' ||
                   (wanted == '[' ? key != character_key(collation, 'a') : key == character_key(collation, wanted));
    return matches &&
           backtrack(collation, wanted == '%' ? pattern : rest, text_between(at, text_end(text)), ignores_padding);
}

static void add_pieces(GRand *random, GString *out, uint32_t count, uint32_t kinds) {
    static const char *const PIECES[] = {"a", "a", "A",        "b", " ", "é", "É", "e",
                                         "@", "`", "abababab", "%", "%", "%", "_", "[^a]"};
    for (; count; count--)
        g_string_append(out, PIECES[pick(random, kinds)]);
}

TEST(patterns_match_as_backtracking_does) {
    enum { ROWS = 24 };
    for (uint32_t seed = 0; seed < 5000; seed++) {
        SCOPED_ARENA(arena);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) written = g_string_new(seed % 2 ? "%" : ""), all = g_string_new("");
        add_pieces(random, written, pick(random, 6), 16);
        g_string_append(written, seed % 3 ? "%" : "");
        size_t ends[ROWS + 1] = {0};
        for (int i = 0; i < ROWS; i++) {
            add_pieces(random, all, pick(random, 12), 11);
            ends[i + 1] = all->len;
        }
        const char *buffer = arena_copy(&arena, all->str, all->len);
        Text texts[ROWS], source = {written->str, written->len};
        for (int i = 0; i < ROWS; i++) {
            texts[i] = text_between(buffer + ends[i], buffer + ends[i + 1]);
            if (pick(random, 8) == 0)
                texts[i].data = arena_copy(&arena, texts[i].data, texts[i].size);
        }
        Collation collation = pick(random, COLLATION_BINARY + 1);
        bool ignores_padding = pick(random, 2);
        int64_t outcomes[ROWS];
        pattern_match_all(&arena, pattern_compile(&arena, collation, source, NO_ESCAPE, ignores_padding), texts, ROWS,
                          outcomes);
        for (int i = 0; i < ROWS; i++)
            if (outcomes[i] != backtrack(collation, source, texts[i], ignores_padding))
                fail_msg("Seed %u: '%.*s' LIKE '%s'", seed, (int)texts[i].size, texts[i].data, written->str);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(patterns_match_as_backtracking_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
