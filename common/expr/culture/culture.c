/* culture.c: the cultures, and reading values in them. Patterns are .NET's, and ICU gives the names. */
#include "common/expr/culture/culture.h"

#include <glib.h>
#include <unicode/udat.h>

#include "common/expr/finder.h"
#include "common/types/character.h"
#include "common/types/collation.h"
#include "common/types/moment.h"

#define NBSP "\u00A0"

/* The first culture of a language also serves for the bare language. */
static const Customs CUSTOMS[] = {
    {"iv", ".", ",", "¤", "$n", "MM/dd/yyyy", "dddd, dd MMMM yyyy", "MMMM dd", "yyyy MMMM"},
    {"en-US", ".", ",", "$", "$n", "M/d/yyyy", "dddd, MMMM d, yyyy", "MMMM d", "MMMM yyyy", true},
    {"en-GB", ".", ",", "£", "$n", "dd/MM/yyyy", "dd MMMM yyyy", "d MMMM", "MMMM yyyy"},
    {"en-AU", ".", ",", "$", "$n", "d/MM/yyyy", "dddd, d MMMM yyyy", "d MMMM", "MMMM yyyy", true},
    {"en-CA", ".", ",", "$", "$n", "yyyy-MM-dd", "MMMM d, yyyy", "MMMM d", "MMMM yyyy", true},
    {"de-DE", ",", ".", "€", "n $", "dd.MM.yyyy", "dddd, d. MMMM yyyy", "d. MMMM", "MMMM yyyy"},
    {"es-ES", ",", ".", "€", "n $", "dd/MM/yyyy", "dddd, d' de 'MMMM' de 'yyyy", "d' de 'MMMM", "MMMM' de 'yyyy"},
    {"fr-FR", ",", NBSP, "€", "n $", "dd/MM/yyyy", "dddd d MMMM yyyy", "d MMMM", "MMMM yyyy"},
    {"it-IT", ",", ".", "€", "n $", "dd/MM/yyyy", "dddd d MMMM yyyy", "d MMMM", "MMMM yyyy"},
    {"nl-NL", ",", ".", "€", "$ n", "d-M-yyyy", "dddd d MMMM yyyy", "d MMMM", "MMMM yyyy"},
    {"pt-BR", ",", ".", "R$", "$ n", "dd/MM/yyyy", "dddd, d' de 'MMMM' de 'yyyy", "d' de 'MMMM", "MMMM' de 'yyyy"},
    {"sv-SE", ",", NBSP, "kr", "n $", "yyyy-MM-dd", "'den 'd MMMM yyyy", "d MMMM", "MMMM yyyy"},
    {"ja-JP", ".", ",", "¥", "$n", "yyyy/MM/dd", "yyyy年M月d日", "M月d日", "yyyy年M月"},
    {"zh-CN", ".", ",", "¥", "$n", "yyyy/M/d", "yyyy年M月d日", "M月d日", "yyyy年M月"},
};

static const char *symbol_name(const UDateFormat *format, UDateFormatSymbolType kind, int32_t index) {
    UChar name[64];
    UErrorCode status = U_ZERO_ERROR;
    int32_t size = udat_getSymbols(format, kind, index, name, COUNT_OF(name), &status);
    char *converted = U_SUCCESS(status) ? g_utf16_to_utf8(name, size, NULL, NULL, NULL) : NULL;
    return converted ? converted : "?";
}

static void load_names(Culture *culture) {
    const char *name = culture->customs->name;
    UErrorCode status = U_ZERO_ERROR;
    /* All English cultures have the American names: ICU's British September is "Sept". */
    const char *locale = strcmp(name, "iv") == 0 || g_str_has_prefix(name, "en") ? "en-US" : name;
    UDateFormat *format = udat_open(UDAT_NONE, UDAT_LONG, locale, u"UTC", -1, NULL, 0, &status);
    for (int i = 0; i < 12; i++) {
        culture->months[0][i] = symbol_name(format, UDAT_STANDALONE_MONTHS, i);
        culture->months[1][i] = symbol_name(format, UDAT_STANDALONE_SHORT_MONTHS, i);
    }
    for (int i = 0; i < 7; i++) {
        culture->weekdays[0][i] = symbol_name(format, UDAT_STANDALONE_WEEKDAYS, (i + 1) % 7 + 1);
        culture->weekdays[1][i] = symbol_name(format, UDAT_STANDALONE_SHORT_WEEKDAYS, (i + 1) % 7 + 1);
    }
    udat_close(format);
}

static const Culture *culture_at(size_t index) {
    static Culture cultures[COUNT_OF(CUSTOMS)];
    static gsize loaded[COUNT_OF(CUSTOMS)];
    if (g_once_init_enter(&loaded[index])) {
        cultures[index].customs = &CUSTOMS[index];
        load_names(&cultures[index]);
        g_once_init_leave(&loaded[index], 1);
    }
    return &cultures[index];
}

const Culture *culture_invariant(void) { return culture_at(0); }

const Culture *culture_find(Text name, Error *error) {
    for (size_t i = 0; i < COUNT_OF(CUSTOMS); i++)
        if (text_is_word(name, CUSTOMS[i].name) ||
            (name.size == 2 && g_ascii_strncasecmp(name.data, CUSTOMS[i].name, 2) == 0))
            return culture_at(i);
    error_set(error, ERR_BAD_CULTURE, "The culture '%.*s' is not supported.", text_shown(name), name.data);
    return NULL;
}

static bool skip_word(Text *text, const char *word) {
    Finder finder = finder_of(COLLATION_CI_AS, text_of(word));
    const char *after = finder_skip(&finder, *text);
    if (after)
        *text = text_between(after, text_end(*text));
    return after != NULL;
}

static void move_byte(Text *from, Builder *to) {
    builder_add(to, (Text){from->data, 1});
    *from = text_skip(*from, 1);
}

/* The number as CAST reads it, or nothing if it has no digit. */
static Text plain_number(Arena *arena, const Customs *customs, Type type, Text text) {
    bool is_enclosed = type_is_money(type) && text.size > 2 && *text.data == '(' && text_end(text)[-1] == ')';
    bool is_negative = is_enclosed || text_end(text)[-1] == '-', has_digit = false;
    text = (Text){text.data + is_enclosed, text.size - is_enclosed - is_negative};
    Builder out = {arena};
    builder_repeat(&out, '-', is_negative);
    while (text.size) {
        has_digit |= ascii_is_digit(*text.data);
        bool spaces_group = type_is_money(type) || strcmp(customs->group, NBSP) == 0;
        if (skip_word(&text, customs->point))
            builder_add(&out, TEXT("."));
        else if (*text.data == '.' && strcmp(customs->group, ".") != 0)
            return TEXT("");
        else if (!(has_digit && skip_word(&text, customs->group)) && !(spaces_group && skip_word(&text, " ")) &&
                 !(type_is_money(type) && skip_word(&text, customs->currency)))
            move_byte(&text, &out);
    }
    Text plain = builder_text(&out);
    const char *point = type_is_integer(type) ? memchr(plain.data, '.', plain.size) : NULL;
    while (point && text_end(plain) > point && (text_end(plain)[-1] == '0' || text_end(plain) == point + 1))
        plain.size--;
    return has_digit ? plain : TEXT("");
}

/* Skips a whole word that is one of the names, and returns its place among them, or -1. */
static int skip_name(Text *text, const char *const *names, int count) {
    for (int i = 0; i < count; i++) {
        Text rest = *text;
        if (skip_word(&rest, names[i]) && !(rest.size && ascii_is_letter(*rest.data))) {
            *text = rest;
            return i;
        }
    }
    return -1;
}

/* The date with its month in English, and without its weekday. */
static Text plain_date(Arena *arena, const Culture *culture, Text text) {
    static const char *const FILLERS[] = {"de", "den", "日"}, *const DIVIDERS[] = {"年", "月"};
    bool numbers_months = ascii_is_digit(*culture->months[1][0]), is_named = false;
    Builder out = {arena};
    while (text.size) {
        int month = numbers_months ? -1 : skip_name(&text, culture->months[0], 12);
        month = month >= 0 || numbers_months ? month : skip_name(&text, culture->months[1], 12);
        if (month >= 0) {
            builder_add(&out, text_of(MONTH_NAMES[month]));
            is_named = true;
        } else if (skip_name(&text, culture->weekdays[0], 7) >= 0 ||
                   skip_name(&text, FILLERS, COUNT_OF(FILLERS)) >= 0 ||
                   skip_name(&text, culture->weekdays[1], 7) >= 0) {
            skip_word(&text, ",");
        } else if (skip_name(&text, DIVIDERS, COUNT_OF(DIVIDERS)) >= 0) {
            builder_add(&out, TEXT("/"));
        } else if (!is_named && skip_word(&text, ". ")) {
            builder_add(&out, TEXT(" "));
        } else {
            bool in_word = ascii_is_letter(*text.data);
            do
                move_byte(&text, &out);
            while (in_word && text.size && ascii_is_letter(*text.data));
        }
    }
    return text_trim(builder_text(&out));
}

bool culture_read(Arena *arena, const Culture *culture, Type type, Text text, Value *value) {
    text = text_trim(text);
    if (!text.size)
        return false;
    if (type_is_number(type)) {
        text = plain_number(arena, culture->customs, type, text);
        return text.size && value_parse(type, text, ORDER_MDY, value, NULL);
    }
    char first = *culture->customs->short_date;
    Type finest = {TYPE_DATETIMEOFFSET, .scale = 7};
    text = plain_date(arena, culture, text);
    return text.size &&
           value_parse(finest, text,
                       first == 'd'   ? ORDER_DMY
                       : first == 'y' ? ORDER_YMD
                                      : ORDER_MDY,
                       value, NULL) &&
           moment_to_value(moment_of(finest, *value), type, value);
}
