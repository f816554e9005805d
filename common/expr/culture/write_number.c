/* write_number.c: .NET's format strings for numbers. It rounds decimal digits, so halves go away from zero. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/expr/culture/culture.h"
#include "common/types/character.h"
#include "common/types/collation.h"
#include "common/types/format.h"
#include "common/types/lookup.h"

/* 0.digits times 10^point. Zero has no digits. */
typedef struct {
    char digits[FORMAT_BYTES];
    int count, point;
    bool is_negative;
} Digits;

static void drop_zeros(Digits *number) {
    while (number->count && number->digits[number->count - 1] == '0')
        number->count--;
    if (!number->count)
        *number = (Digits){0};
}

static Digits digits_of(Type type, Value value, int significant) {
    Digits number = {0};
    if (type_is_float(type)) {
        char text[FORMAT_BYTES];
        snprintf(text, sizeof text, "%.*e", significant - 1, fabs(value.real));
        number = (Digits){{text[0]}, significant, (int)strtol(strchr(text, 'e') + 1, NULL, 10) + 1, value.real < 0};
        memcpy(number.digits + 1, text + 2, (size_t)significant - 1);
    } else {
        Int128 exact = value_exact(type, value);
        number.count = (int)format_decimal(number.digits, wide_abs(exact), 0);
        number.point = number.count - type.scale;
        number.is_negative = exact < 0;
    }
    drop_zeros(&number);
    return number;
}

static void keep_digits(Digits *number, int kept) {
    if (kept >= number->count)
        return;
    bool rounds_up = kept >= 0 && number->digits[kept] >= '5';
    number->count = MAX(kept, 0);
    while (rounds_up && number->count && number->digits[number->count - 1] == '9')
        number->count--;
    if (rounds_up && number->count) {
        number->digits[number->count - 1]++;
    } else if (rounds_up) {
        number->digits[number->count++] = '1';
        number->point++;
    }
    drop_zeros(number);
}

typedef struct {
    const Customs *customs;
    Digits number;
    Builder *out;
} Writer;

static void add(const Writer *writer, const char *text) { builder_add(writer->out, text_of(text)); }

/* The digit that counts 10^power. */
static void add_digit(const Writer *writer, int power, bool groups) {
    int index = writer->number.point - 1 - power;
    builder_repeat(writer->out, index >= 0 && index < writer->number.count ? writer->number.digits[index] : '0', 1);
    if (groups && power > 0 && power % 3 == 0)
        add(writer, writer->customs->group);
}

static void add_fixed(const Writer *writer, int least_whole, int places, bool groups) {
    for (int power = MAX(writer->number.point, least_whole) - 1; power >= -places; power--) {
        add(writer, power == -1 ? writer->customs->point : "");
        add_digit(writer, power, groups);
    }
}

static void add_exponent(const Writer *writer, char letter, int exponent, bool shows_plus, int width) {
    add(writer, arena_printf(writer->out->arena, "%c%s%0*d", letter,
                             exponent < 0 ? "-"
                             : shows_plus ? "+"
                                          : "",
                             width, abs(exponent)));
}

static void add_scientific(Writer *writer, char letter, int places, int width) {
    int exponent = writer->number.count ? writer->number.point - 1 : 0;
    writer->number.point = 1;
    add_fixed(writer, 1, places, false);
    add_exponent(writer, letter, exponent, true, width);
}

static void add_money(const Writer *writer, int places) {
    bool encloses = writer->number.is_negative && strcmp(writer->customs->name, "en-US") == 0;
    add(writer, encloses ? "(" : writer->number.is_negative ? "-" : "");
    for (const char *at = writer->customs->money; *at; at++)
        if (*at == 'n')
            add_fixed(writer, 1, places, true);
        else
            add(writer, *at == '$' ? writer->customs->currency : " ");
    add(writer, encloses ? ")" : "");
}

/* `precision` is -1 if the format has none. */
static void add_general(Writer *writer, Type type, char letter, int precision) {
    Digits *number = &writer->number;
    bool is_plain = precision <= 0 && !type_is_float(type);
    precision = precision > 0 ? precision : type.id == TYPE_REAL ? 7 : 15;
    if (!is_plain)
        keep_digits(number, precision);
    add(writer, number->is_negative ? "-" : "");
    if (is_plain || (number->point <= precision && number->point > -4))
        add_fixed(writer, 1, is_plain ? type.scale : MAX(number->count - number->point, 0), false);
    else
        add_scientific(writer, letter == 'g' ? 'e' : 'E', number->count - 1, 2);
}

static bool add_standard(Writer *writer, Type type, Value value, char letter, int precision) {
    Digits *number = &writer->number;
    char kind = ascii_upper(letter);
    int places = precision >= 0 ? precision : kind == 'E' ? 6 : kind == 'C' && *writer->customs->name == 'j' ? 0 : 2;
    if (!strchr(type_is_integer(type) ? "CDEFGNPX" : type_is_float(type) ? "CEFGNPR" : "CEFGNP", kind))
        return false;
    if (kind == 'R' && strtod(arena_printf(writer->out->arena, "%.15g", value.real), NULL) != value.real)
        precision = type.id == TYPE_REAL ? 9 : 17;
    if (type_is_float(type) && strchr("EGR", kind) && precision >= (type.id == TYPE_REAL ? 8 : 16) - (kind == 'E'))
        *number = digits_of(type, value, type.id == TYPE_REAL ? 9 : 17);
    if (kind == 'G' || kind == 'R') {
        add_general(writer, type, letter, precision);
        return true;
    }
    if (kind == 'X') {
        unsigned long long bits = (uint64_t)value.integer & UINT64_MAX >> (64 - 8 * type_max_bytes(type));
        add(writer, arena_printf(writer->out->arena, letter == 'x' ? "%0*llx" : "%0*llX", MAX(precision, 1), bits));
        return true;
    }
    number->point += kind == 'P' && number->count ? 2 : 0;
    keep_digits(number, kind == 'E' ? places + 1 : number->point + places);
    add(writer, number->is_negative && kind != 'C' ? "-" : "");
    if (kind == 'C')
        add_money(writer, places);
    else if (kind == 'E')
        add_scientific(writer, letter, places, 3);
    else
        add_fixed(writer, kind == 'D' ? MAX(precision, 1) : 1, kind == 'D' ? 0 : places, kind == 'N' || kind == 'P');
    add(writer, kind != 'P' ? "" : writer->customs->money[0] == 'n' ? " %" : "%");
    return true;
}

/* One symbol of a custom format: a character, an escape, quoted text or an exponent. */
static Text next_symbol(const char **at, const char *end) {
    const char *start = (*at)++, *after = *at;
    if (*start == '\'' || *start == '"') {
        after = memchr(after, *start, (size_t)(end - after));
        *at = after ? after + 1 : end;
    } else if (*start == '\\') {
        *at += after < end;
    } else if (ascii_upper(*start) == 'E') {
        after += after < end && (*after == '+' || *after == '-');
        while (after < end && *after == '0')
            *at = ++after;
    }
    return text_between(start, *at);
}

static bool is_exponent(Text symbol) { return ascii_upper(*symbol.data) == 'E' && symbol.size > 1; }

/* The part between semicolons for positive numbers, negative ones or zero. Empty if there is none. */
static Text section_of(Text format, int index) {
    const char *start = format.data, *end = text_end(format);
    for (const char *at = start; at < end;)
        if (*next_symbol(&at, end).data == ';') {
            if (index-- == 0)
                return text_between(start, at - 1);
            start = at;
        }
    return text_between(index == 0 ? start : end, end);
}

typedef struct {
    int whole, places;             /* placeholders before and after the point */
    int least_whole, least_places; /* as far as the outermost 0 */
    int shift;                     /* the power of ten by which the number is multiplied */
    bool groups, is_scientific;
} Layout;

static Layout layout_of(Text section) {
    Layout layout = {0};
    bool after_point = false;
    int commas = 0;
    for (const char *at = section.data, *end = text_end(section); at < end;) {
        Text symbol = next_symbol(&at, end);
        char c = *symbol.data;
        if ((c == '0' || c == '#') && after_point) {
            layout.places++;
            layout.least_places = c == '0' ? layout.places : layout.least_places;
        } else if (c == '0' || c == '#') {
            layout.whole++;
            layout.least_whole += c == '0' || layout.least_whole;
            layout.groups |= commas > 0;
            commas = 0;
        }
        commas += c == ',' && layout.whole && !after_point;
        after_point |= c == '.';
        layout.shift += c == '%' ? 2 : 0;
        layout.is_scientific |= is_exponent(symbol);
    }
    layout.shift -= 3 * commas;
    return layout;
}

/* Scales and rounds the number for the layout, and returns its exponent. */
static int fit_to_layout(Digits *number, Layout layout) {
    number->point += number->count ? layout.shift : 0;
    keep_digits(number, layout.places + (layout.is_scientific ? layout.whole : number->point));
    int exponent = layout.is_scientific && number->count ? number->point - layout.whole : 0;
    number->point -= exponent;
    return exponent;
}

static void add_section(const Writer *writer, Text section, Layout layout, int exponent) {
    const Digits *number = &writer->number;
    int top = MAX(number->point, layout.least_whole) - 1, power = layout.whole - 1;
    int places = MAX(number->count - number->point, layout.least_places);
    bool has_point = false;
    for (const char *at = section.data, *end = text_end(section); at < end;) {
        Text symbol = next_symbol(&at, end);
        char c = *symbol.data;
        /* The first placeholder takes all the digits that have none. */
        for (; (c == '0' || c == '#' || c == '.') && top > power; top--)
            add_digit(writer, top, layout.groups);
        if (c == '0' || c == '#') {
            if (power >= 0 ? power == top : -power <= places)
                add_digit(writer, power, layout.groups);
            power--;
            top = MIN(top, power);
        } else if (c == '.') {
            add(writer, places > 0 && !has_point ? writer->customs->point : "");
            has_point = true;
        } else if (is_exponent(symbol)) {
            add_exponent(writer, c, exponent, symbol.data[1] == '+', (int)symbol.size - 1 - (symbol.data[1] != '0'));
        } else if (c == '\'' || c == '"' || c == '\\') {
            bool is_closed = c != '\\' && symbol.size > 1 && text_end(symbol)[-1] == c;
            builder_add(writer->out, (Text){symbol.data + 1, symbol.size - 1 - is_closed});
        } else if (c != ',') {
            builder_add(writer->out, symbol);
        }
    }
}

static void add_custom(Writer *writer, Text format) {
    Digits *number = &writer->number;
    Text section = section_of(format, number->is_negative);
    bool shows_sign = !section.size;
    section = section.size ? section : section_of(format, 0);
    Layout layout = layout_of(section);
    int exponent = fit_to_layout(number, layout);
    if (!number->count) {
        section = section_of(format, section_of(format, 2).size ? 2 : 0);
        layout = layout_of(section);
    }
    add(writer, number->is_negative && shows_sign ? "-" : "");
    add_section(writer, section, layout, exponent);
}

bool culture_write_number(const Culture *culture, Type type, Value value, Text format, Builder *out) {
    Writer writer = {culture->customs, digits_of(type, value, type.id == TYPE_REAL ? 7 : 15), out};
    format = format.size ? format : TEXT("G");
    int64_t precision = -1;
    if (ascii_is_letter(*format.data) && format.size <= 3 &&
        (format.size == 1 || (ascii_is_digit(format.data[1]) && parse_plain_integer(text_skip(format, 1), &precision))))
        return add_standard(&writer, type, value, *format.data, (int)precision);
    add_custom(&writer, format);
    return true;
}
