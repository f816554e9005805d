/* fields.c: see fields.h. Each type's loop takes the plainest spelling, and leaves all else to field_convert. */
#include "common/files/fields.h"

#include <glib.h>

#include "common/types/collation.h"
#include "common/types/convert.h"
#include "common/types/text.h"
#include "common/types/word.h"

enum { MOST_SPELLINGS = 255, LONGEST_SPELLING = 256 };

FieldReader field_reader_new(Arena *arena, const FileColumn *column, DateOrder order) {
    FieldReader reader = {column, type_unpack(column->type), order, arena};
    if (type_is_text(reader.type)) {
        reader.spellings = interner_new(arena, MOST_SPELLINGS);
        reader.entries = RAW_ARRAY(arena, Text, MOST_SPELLINGS);
    }
    return reader;
}

/* GLib takes a zero byte for the end, and text may hold one. */
static bool is_utf8(Text text) {
    for (const char *end; !g_utf8_validate_len(text.data, text.size, &end);
         text = text_between(end + 1, text_end(text)))
        if (*end)
            return false;
    return true;
}

static FieldFault convert_binary(Type type, Text text, Value *value, Arena *scratch) {
    if (text.size >= 2 && text.data[0] == '0' && (text.data[1] | 32) == 'x')
        text = text_skip(text, 2);
    char *bytes = arena_alloc(scratch, text.size / 2);
    if (!parse_hex(text, bytes))
        return FIELD_UNCONVERTIBLE;
    return text_fit(scratch, type, (Text){bytes, text.size / 2}, &value->text) ? FIELD_FINE : FIELD_TOO_LONG;
}

/* CAST reads a lone sign as 0 and drops every comma from money. In a file, those mean "none" and a decimal point. */
static bool is_misleading_number(Text text) {
    bool has_digit = false;
    for (size_t i = 0; i < text.size; i++) {
        has_digit |= g_ascii_isalnum(text.data[i]);
        size_t digits = 0;
        while (text.data[i] == ',' && i + digits + 1 < text.size && g_ascii_isdigit(text.data[i + digits + 1]))
            digits++;
        if (text.data[i] == ',' && digits != 3)
            return true;
    }
    return !has_digit;
}

FieldFault field_convert(const FieldReader *reader, const Splitter *splitter, Field field, Value *value,
                         Arena *scratch) {
    Type type = reader->type;
    Text text = splitter_text(splitter, field);
    *value = (Value){0};
    value->is_null =
        type_rep(type) == REP_TEXT ? !text.size && !splitter_was_quoted(splitter, field) : !text_trim_end(text).size;
    if (value->is_null)
        return reader->column->nullable ? FIELD_FINE : FIELD_MISSING;
    if (!splitter->ascii && !is_utf8(text))
        return FIELD_NOT_UTF8;
    if (type_is_text(type))
        return text_fit(scratch, type, text, &value->text) ? FIELD_FINE : FIELD_TOO_LONG;
    if (type_is_binary(type))
        return convert_binary(type, text, value, scratch);
    if (type.id == TYPE_VARIANT) {
        Conversion conversion = {type_text(TYPE_NVARCHAR, 4000, COLLATION_CI_AS), type, STYLE_DEFAULT, true};
        bool fits = text_length(conversion.from, text) <= 4000;
        return fits && value_convert(scratch, &conversion, (Value){.text = text}, value, NULL) ? FIELD_FINE
                                                                                               : FIELD_TOO_LONG;
    }
    if (type_is_exact(type) && is_misleading_number(text))
        return FIELD_UNCONVERTIBLE;
    return value_parse(type, text, reader->order, value, NULL) ? FIELD_FINE : FIELD_UNCONVERTIBLE;
}

/* One column of the split rows on its way into a vector. */
typedef struct {
    FieldReader *reader;
    const Splitter *splitter;
    const Field *fields;
    size_t stride, rows;
    uint8_t *bad, *nulls;
    Arena *scratch;
} Run;

static void set_null(Run *run, size_t row) {
    if (!run->nulls)
        run->nulls = arena_zeroed(run->scratch, run->rows);
    run->nulls[row] = 1;
}

/* A bad value comes back as NULL. */
static Value convert_slowly(Run *run, size_t row) {
    Value value;
    Field field = run->fields[row * run->stride];
    FieldFault fault = field_convert(run->reader, run->splitter, field, &value, run->scratch);
    run->bad[row] |= fault != FIELD_FINE;
    if (fault == FIELD_FINE && !value.is_null)
        return value;
    set_null(run, row);
    return type_rep(run->reader->type) == REP_TEXT ? (Value){true, .text = TEXT("")} : (Value){true, .wide = 0};
}

/* The number that eight digits spell, each given as its value, with the first in the lowest byte. */
static inline uint64_t digits_value(uint64_t digits) {
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FFU;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFFU;
    return (digits * ((uint64_t)10000 << 32 | 1)) >> 32;
}

static inline bool are_digits(uint64_t digits) { return !(((digits + EVERY_BYTE(0x76)) | digits) & EVERY_BYTE(0x80)); }

/* As parse_plain_decimal, with no branch on the length of a number of up to eight characters that has either no point
 * or `scale` digits after it. It reads before `text`. */
static inline bool parse_short_decimal(Text text, int scale, int64_t unit, int64_t *result) {
    bool negative = text.data[0] == '-';
    size_t size = text.size - negative;
    if (size - 1 >= 8 || scale > 6)
        return parse_plain_decimal(text, scale, result);
    uint64_t digits = (word_load(text_end(text) - 8) ^ EVERY_BYTE('0')) & UINT64_MAX << (64 - 8 * size);
    if (scale && (uint8_t)(digits >> (56 - 8 * scale)) == ('.' ^ '0')) {
        uint64_t fraction = UINT64_MAX << (64 - 8 * scale);
        digits = (digits & fraction) | (digits << 8 & ~fraction);
        unit = 1;
    }
    if (!are_digits(digits))
        return parse_plain_decimal(text, scale, result);
    int64_t value = (int64_t)digits_value(digits) * unit;
    *result = negative ? -value : value;
    return true;
}

/* False if a value needs more than 64 bits. */
VECTORIZED static bool read_exact(Run *run, int64_t *restrict values) {
    Type type = run->reader->type;
    int64_t least = (int64_t)MAX(exact_min(type), INT64_MIN), most = (int64_t)MIN(exact_max(type), INT64_MAX);
    int64_t unit = (int64_t)POWERS_OF_TEN[MIN(type.scale, 18)];
    const char *text = run->splitter->text;
    const Field *field = run->fields;
    for (size_t row = 0, rows = run->rows, stride = run->stride; row < rows; row++, field += stride) {
        int64_t number;
        if (field->size && parse_short_decimal((Text){text + field->start, field->size}, type.scale, unit, &number) &&
            number >= least && number <= most) {
            values[row] = number;
        } else if (!field->size && run->reader->column->nullable) {
            values[row] = 0;
            set_null(run, row);
        } else {
            Value value = convert_slowly(run, row);
            if (type_rep(type) == REP_WIDE && !wide_fits_64(value.wide))
                return false;
            values[row] = value.integer;
        }
    }
    return true;
}

/* The dates of a file fall in few months, so the first day of each is looked up by its "yyyy-mm-". */
static void read_dates(Run *run, int64_t *restrict values) {
    struct {
        uint64_t spelling;
        int32_t day_before;
        uint32_t days;
    } months[256] = {0};
    const char *text = run->splitter->text;
    const Field *field = run->fields;
    for (size_t row = 0, rows = run->rows, stride = run->stride; row < rows; row++, field += stride) {
        const char *date = text + field->start;
        uint64_t spelling = word_load(date);
        uint32_t tens = (uint8_t)(date[8] - '0'), ones = (uint8_t)(date[9] - '0'), day = tens * 10 + ones;
        __auto_type month = &months[(uint8_t)((date[2] * 10 + date[3]) * 12 + date[5] * 10 + date[6])];
        if (field->size == 10 && month->spelling == spelling && ones <= 9 && day - 1 < month->days) {
            values[row] = month->day_before + day;
        } else if (parse_plain_date((Text){date, field->size}, &values[row])) {
            CivilDate civil = civil_from_days(values[row]);
            month->spelling = spelling;
            month->day_before = (int32_t)values[row] - civil.day;
            month->days = (uint32_t)days_in_month(civil.year, civil.month);
        } else {
            values[row] = convert_slowly(run, row).integer;
        }
    }
}

static void read_reals(Run *run, double *values) {
    for (size_t row = 0; row < run->rows; row++)
        if (!parse_plain_real(splitter_text(run->splitter, run->fields[row * run->stride]), &values[row]))
            values[row] = convert_slowly(run, row).real;
}

static void read_texts(Run *run, Text *restrict texts) {
    Type type = run->reader->type;
    uint32_t longest = (uint32_t)type.length, shortest = type_is_padded(type) ? longest : 1;
    bool ascii = run->splitter->ascii;
    const char *bytes = run->splitter->text;
    const Field *field = run->fields;
    for (size_t row = 0, rows = run->rows, stride = run->stride; row < rows; row++, field += stride) {
        Text text = {bytes + field->start, field->size};
        bool plain = text.size >= shortest && text.size <= longest && (ascii || text_is_ascii(text));
        texts[row] = plain ? text : convert_slowly(run, row).text;
    }
}

/* Checks a spelling that was just numbered, and keeps a copy. False if it cannot be an entry. */
static bool add_entry(Run *run, size_t row) {
    FieldReader *reader = run->reader;
    Text *spelling = &reader->spellings.texts[reader->entry_count];
    Value value = convert_slowly(run, row);
    if (value.is_null || spelling->size > LONGEST_SPELLING)
        return false;
    spelling->data = arena_copy(reader->arena, spelling->data, spelling->size);
    reader->entries[reader->entry_count++] = value_copy(reader->arena, reader->type, value).text;
    reader->dictionary_id = vector_new_dictionary_id();
    return true;
}

/* NULL if the values have stopped fitting a dictionary. */
static Vector *read_codes(Run *run) {
    FieldReader *reader = run->reader;
    uint32_t *restrict codes = RAW_ARRAY(run->scratch, uint32_t, run->rows);
    const char *text = run->splitter->text;
    const Field *field = run->fields;
    for (size_t row = 0, rows = run->rows, stride = run->stride; row < rows; row++, field += stride) {
        if (!field->size && !splitter_was_quoted(run->splitter, *field)) {
            codes[row] = 0;
            run->bad[row] |= !reader->column->nullable;
            set_null(run, row);
            continue;
        }
        codes[row] = interner_add(&reader->spellings, (Text){text + field->start, field->size});
        if (codes[row] >= reader->entry_count && (codes[row] == INTERNER_FULL || !add_entry(run, row)))
            return reader->entries = NULL, NULL;
    }
    if (reader->entry_count == 0)
        return NULL;
    Vector *vectors = RAW_ARRAY(run->scratch, Vector, 2);
    vectors[1] = (Vector){reader->type, REP_TEXT, .count = reader->entry_count, .texts = reader->entries,
                          .dictionary_id = reader->dictionary_id};
    vectors[0] = (Vector){reader->type,    REP_TEXT,
                          FORM_DICTIONARY, .count = (uint32_t)run->rows,
                          .codes = codes,  .dictionary = &vectors[1]};
    return vectors;
}

static Vector *read_values(Run *run) {
    Type type = run->reader->type;
    Rep rep = type_rep(type);
    Vector *vector = run->reader->entries ? read_codes(run) : NULL;
    if (vector)
        return vector;
    void *values;
    vector = vector_new(run->scratch, type, rep, (uint32_t)run->rows, &values);
    if (type_is_exact(type) && read_exact(run, values)) {
        vector->rep = REP_INT;
    } else if (type.id == TYPE_DATE && run->reader->order != ORDER_YDM) {
        read_dates(run, values);
    } else if (type.id == TYPE_FLOAT) {
        read_reals(run, values);
    } else if (type_is_text(type)) {
        read_texts(run, values);
    } else {
        for (size_t row = 0; row < run->rows; row++) {
            Value value = convert_slowly(run, row);
            memcpy((char *)values + row * rep_size(rep), &value.wide, rep_size(rep));
        }
    }
    return vector;
}

const Vector *field_reader_run(FieldReader *reader, const Splitter *splitter, uint8_t *bad, Arena *scratch) {
    Run run = {reader,
               splitter,
               splitter->fields.items + reader->column->field,
               splitter->dialect->fields,
               splitter->row_count,
               bad,
               .scratch = scratch};
    Vector *vector = read_values(&run);
    vector->nulls = run.nulls;
    return vector;
}
