/* file_reads.c: describes a read of files. Each statement spells its options its own way; here they become COPY's. */
#include <glib.h>

#include "common/files/date_pattern.h"
#include "common/files/parquet/parquet.h"
#include "common/files/text_stream.h"
#include "control-node/commands/external.h"
#include "control-node/commands/locations.h"
#include "control-node/parser/names.h"

PlanFile *file_read_new(Job *job, const char *field_terminator, const char *quote) {
    PlanFile *file = NEW(job->arena, PlanFile);
    plan_file__init(file);
    file->field_terminator = delimiter_of(job->arena, field_terminator);
    file->quote = delimiter_of(job->arena, quote);
    file->first_row = 1;
    file->date_format = (char *)date_order_name(expr_date_order());
    return file;
}

FileColumn *file_read_add_column(Job *job, PlanFile *file, const char *name, Type type, bool nullable, uint32_t field) {
    FileColumn *column = NEW(job->arena, FileColumn);
    file_column__init(column);
    column->field = field;
    column->type = type_pack(type);
    column->nullable = nullable;
    column->name = (char *)name;
    /* The array is full whenever its count is a power of two. */
    if (!(file->n_columns & (file->n_columns - 1))) {
        FileColumn **grown = RAW_ARRAY(job->arena, FileColumn *, 2 * file->n_columns + 1);
        file->columns = file->n_columns ? memcpy(grown, file->columns, file->n_columns * sizeof *grown) : grown;
    }
    file->field_count = MAX(file->field_count, field + 1);
    return file->columns[file->n_columns++] = column;
}

bool file_read_add_files(Job *job, PlanFile *file, Place place) {
    FileEntries entries = {file->files, file->n_files, file->n_files};
    if (!location_expand(job->arena, job->context->warehouse->settings, place.location, place.credential, &entries,
                         job->error))
        return false;
    file->files = entries.items;
    file->n_files = entries.count;
    return true;
}

bool file_read_keep_rejects(Job *job, PlanFile *file, Place place) {
    file->reject_credential = place.credential;
    return apply_copy_option(job, &(AstOption){"ERRORFILE", place.location}, file);
}

bool file_read_count_rows(Job *job, PlanFile *file) {
    ParquetDescription first;
    if (file->format != FILE_TYPE__PARQUET)
        return true;
    if (!parquet_describe(job->arena, file->files[0], &first, job->error))
        return false;
    for (size_t i = 0; i < file->n_files; i++)
        file->estimated_rows += (double)first.rows * (double)file->files[i]->bytes / (double)file->files[0]->bytes;
    return true;
}

enum { MOST_WHOLE_BYTES = 256 << 20 };

static bool too_large(Job *job, const FileEntry *file) {
    return FAIL(job, ERR_NOT_SUPPORTED, "'%s' has more than the %d MB that can be read as one value.", file->path,
                MOST_WHOLE_BYTES >> 20);
}

static bool read_whole_text(Job *job, const FileEntry *file, Text *contents) {
    TextStream *stream = text_stream_open(file, FILE_ENCODING__UTF8, job->error);
    g_autoptr(GString) text = g_string_new("");
    char piece[16 << 10];
    size_t size = 1;
    bool ok = stream;
    while (ok && size) {
        ok = text_stream_read(stream, piece, sizeof piece, &size, job->error) &&
             (g_string_append_len(text, piece, (gssize)size)->len <= MOST_WHOLE_BYTES || too_large(job, file));
    }
    text_stream_close(stream);
    *contents = (Text){arena_string(job->arena, (Text){text->str, text->len}), text->len};
    return ok &&
           (g_utf8_validate_len(text->str, text->len, NULL) ||
            FAIL(job, ERR_BAD_FIELD, "'%s' is not text in UTF-8, or in UTF-16 with a byte order mark.", file->path));
}

bool read_whole_file(Job *job, Place place, bool is_text, Text *contents) {
    PlanFile listed = PLAN_FILE__INIT;
    if (!file_read_add_files(job, &listed, place))
        return false;
    const FileEntry *file = listed.files[0];
    if (listed.n_files > 1)
        return FAIL(job, ERR_BAD_LOAD_OPTION, "'%s' must name one file, and names %zu.", place.location,
                    listed.n_files);
    if (file->bytes > MOST_WHOLE_BYTES)
        return too_large(job, file);
    if (is_text)
        return read_whole_text(job, file, contents);
    char *bytes = arena_alloc(job->arena, file->bytes + 1);
    *contents = (Text){bytes, file->bytes};
    InputFile *input = input_open(file, job->error);
    bool ok = input && input_read(input, 0, file->bytes, bytes, job->error);
    if (input)
        input_close(input);
    return ok;
}

static bool bad_value(Job *job, const AstOption *option, const char *expected) {
    return error_set_at(job->error, option->line, ERR_BAD_LOAD_OPTION, "The option %s must be %s.", option->name,
                        expected);
}

static bool unsupported(Job *job, const AstOption *option) {
    return error_set_at(job->error, option->line, ERR_NOT_SUPPORTED, "%s = %s is not supported.", option->name,
                        option->value);
}

/* 0x7E0x7E is 0x7E7E. */
static const char *with_one_prefix(Job *job, const char *text) {
    if (!g_regex_match_simple("^(0x[0-9a-f]{2})+$", text, G_REGEX_CASELESS, 0))
        return text;
    char *joined = arena_printf(job->arena, "%s", text), *end = joined + 2;
    for (const char *at = text; *at; at += 4, end += 2)
        memcpy(end, at + 2, 2);
    *end = 0;
    return joined;
}

static bool set_code_page(Job *job, PlanFile *file, const AstOption *option) {
    if (name_listed(option->value, "ACP,1252,"))
        file->encoding = FILE_ENCODING__CP1252;
    return name_listed(option->value, "ACP,1252,65001,RAW,") || unsupported(job, option);
}

static bool set_data_file_type(Job *job, PlanFile *file, const AstOption *option) {
    if (names_equal(option->value, "widechar"))
        file->encoding = FILE_ENCODING__UTF16;
    return name_listed(option->value, "char,widechar,") || unsupported(job, option);
}

static bool set_last_row(Job *job, PlanFile *file, const AstOption *option) {
    return g_ascii_string_to_unsigned(option->value, 10, 0, INT64_MAX, &file->last_row, NULL) ||
           bad_value(job, option, "a number from 0");
}

static bool set_date_pattern(Job *job, PlanFile *file, const AstOption *option) {
    file->date_pattern = (char *)option->value;
    return date_pattern_is_valid(option->value) ||
           bad_value(job, option, "a pattern with a year, a month and a day, such as 'MM/dd/yyyy HH:mm:ss'");
}

static bool set_format(Job *job, PlanFile *file, const AstOption *option) {
    file->format = names_equal(option->value, "PARQUET") ? FILE_TYPE__PARQUET : FILE_TYPE__DELIMITED;
    return name_listed(option->value, "CSV,DELIMITEDTEXT,PARQUET,") || unsupported(job, option);
}

/* What a file holds says how it is compressed. */
static bool check_compression(Job *job, PlanFile *file UNUSED, const AstOption *option) {
    return name_listed(option->value,
                       "org.apache.hadoop.io.compress.GzipCodec,org.apache.hadoop.io.compress.SnappyCodec,"
                       "GZIP,") ||
           unsupported(job, option);
}

static bool check_switch(Job *job, PlanFile *file UNUSED, const AstOption *option) {
    return name_listed(option->value, "TRUE,FALSE,") || bad_value(job, option, "TRUE or FALSE");
}

static const struct {
    const char *name, *copy_name;
    bool (*apply)(Job *job, PlanFile *file, const AstOption *option);
} reading_options[] = {
    {"FIELD_TERMINATOR", "FIELDTERMINATOR"},
    {"FIELDTERMINATOR", "FIELDTERMINATOR"},
    {"ROWTERMINATOR", "ROWTERMINATOR"},
    {"STRING_DELIMITER", "FIELDQUOTE"},
    {"FIELDQUOTE", "FIELDQUOTE"},
    {"FIRST_ROW", "FIRSTROW"},
    {"FIRSTROW", "FIRSTROW"},
    {"MAXERRORS", "MAXERRORS"},
    {"ENCODING", "ENCODING"},
    {"CODEPAGE", .apply = set_code_page},
    {"DATAFILETYPE", .apply = set_data_file_type},
    {"LASTROW", .apply = set_last_row},
    {"DATE_FORMAT", .apply = set_date_pattern},
    {"FORMAT", .apply = set_format},
    {"FORMAT_TYPE", .apply = set_format},
    {"DATA_COMPRESSION", .apply = check_compression},
    {"USE_TYPE_DEFAULT", .apply = check_switch},
    {"HEADER_ROW", .apply = check_switch},
};

static bool configure(Job *job, PlanFile *file, const AstOption *option) {
    if (!option->value && name_listed(option->name, "ERRORFILE,DATA_SOURCE,FORMATFILE_DATA_SOURCE,"))
        return bad_value(job, option, "given a value");
    for (size_t i = 0; i < COUNT_OF(reading_options); i++) {
        if (strcmp(reading_options[i].name, option->name) != 0)
            continue;
        if (!option->value)
            return bad_value(job, option, "given a value");
        AstOption renamed = {reading_options[i].copy_name, with_one_prefix(job, option->value), .line = option->line};
        return renamed.name ? apply_copy_option(job, &renamed, file) : reading_options[i].apply(job, file, option);
    }
    return true;
}

bool file_read_configure(Job *job, PlanFile *file, AstOptions options) {
    FOR_EACH (option, options)
        if (!configure(job, file, option))
            return false;
    return file->field_terminator.len || FAIL(job, ERR_BAD_LOAD_OPTION, "The field terminator cannot be empty.");
}

PlanFile *file_read_of_format(Job *job, const Object *format) {
    PlanFile *file = file_read_new(job, "|", "");
    return file_read_configure(job, file, format->options) ? file : NULL;
}
