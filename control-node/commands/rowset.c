/* rowset.c: OPENROWSET(BULK ...): works out the files, and the columns that they are read as. */
#include <glib.h>

#include "common/files/infer.h"
#include "common/files/parquet/parquet.h"
#include "common/types/lookup.h"
#include "control-node/commands/external.h"
#include "control-node/commands/locations.h"

typedef struct {
    Job *job;
    const AstTable *syntax;
    const Object *source; /* or NULL */
    PlanFile *file;
    Collation collation;
} Rowset;

static bool open_whole(Rowset *rowset, const char *form, BindFiles *files) {
    Job *job = rowset->job;
    bool is_text = strcmp(form, "SINGLE_BLOB") != 0;
    TypeId id = !is_text ? TYPE_VARBINARY : strcmp(form, "SINGLE_CLOB") == 0 ? TYPE_VARCHAR : TYPE_NVARCHAR;
    const char *known = arena_printf(job->arena, "DATA_SOURCE,%s,", form);
    Value *contents = NEW(job->arena, Value);
    Place place;
    if (rowset->syntax->locations.count > 1 || rowset->syntax->schema.count)
        return FAIL(job, ERR_BAD_LOAD_OPTION, "%s takes one file, and no WITH list.", form);
    if (!require_known_options(job, rowset->syntax->hints, known, form) ||
        !place_under(job, rowset->source, rowset->syntax->locations.items[0], &place) ||
        !read_whole_file(job, place, is_text, &contents->text))
        return false;
    ResultColumn column = {"BulkColumn", type_text(id, LENGTH_MAX, is_text ? rowset->collation : 0)};
    BindObject whole = {BIND_SYSTEM_VIEW, .columns = arena_copy(job->arena, &column, sizeof column), .column_count = 1,
                        .row_count = 1, .cells = contents};
    files->whole = arena_copy(job->arena, &whole, sizeof whole);
    return true;
}

/* Here a * stays within one folder, and only a closing ** goes below it. Each is a group of the expression. */
static GRegex *pattern_of(const char *tail) {
    g_autoptr(GString) pattern = g_string_new("^");
    for (const char *at = *tail ? tail : "*"; *at; at++) {
        at += at[0] == '\\' && at[1] == '*';
        if (*at != '*' || (at > tail && at[-1] == '\\')) {
            g_autofree char *plain = g_regex_escape_string(at, 1);
            g_string_append(pattern, (uint8_t)*at < 0x80 ? plain : (char[]){*at, 0});
        } else {
            g_string_append(pattern, strcmp(at, "**") == 0 ? "(.*)" : "([^/]*)");
            at += at[1] == '*';
        }
    }
    g_string_append(pattern, g_str_has_suffix(tail, "/") ? "[^/]*$" : "$");
    return g_regex_new(pattern->str, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
}

static bool keep_if_matching(Job *job, FileEntry *entry, const char *root, const GRegex *pattern) {
    size_t length = strlen(root);
    /* A link, or a file that was named outright. */
    if (strncmp(entry->path, root, length) != 0 || entry->path[length] != '/')
        return true;
    g_autoptr(GMatchInfo) match = NULL;
    if (!pattern || !g_regex_match(pattern, entry->path + length + 1, 0, &match))
        return false;
    entry->matched = RAW_ARRAY(job->arena, char *, entry->n_matched = g_match_info_get_match_count(match) - 1);
    for (size_t i = 0; i < entry->n_matched; i++) {
        g_autofree char *text = g_match_info_fetch(match, (int)i + 1);
        entry->matched[i] = arena_printf(job->arena, "%s", text);
    }
    return true;
}

static bool add_location(Rowset *rowset, const char *location) {
    Job *job = rowset->job;
    PlanFile *file = rowset->file;
    Place place;
    size_t kept = file->n_files, first = kept;
    if (!place_under(job, rowset->source, location, &place))
        return false;
    const char *written = place.location, *star = strchr(written, '*'), *tail = star ? star : strchr(written, 0);
    while (star && tail > written && tail[-1] != '/')
        tail--;
    if (star && g_str_has_suffix(written, "/"))
        place.location = arena_printf(job->arena, "%s*", written);
    if (!file_read_add_files(job, file, place))
        return false;
    place.location = arena_string(job->arena, (Text){written, tail - written});
    char *root = place_resolved(job, place);
    if (!root)
        return false;
    g_autoptr(GRegex) pattern = pattern_of(tail);
    for (size_t i = first; i < file->n_files; i++)
        if (keep_if_matching(job, file->files[i], root, pattern))
            file->files[kept++] = file->files[i];
    file->n_files = kept;
    return kept > first ||
           FAIL(job, ERR_NO_SUCH_FILE, "There is no file at '%s'. End it with /** to read the folders below.", written);
}

static Type with_collation(const Rowset *rowset, Type type) {
    type.collation = type_is_text(type) ? rowset->collation : 0;
    return type;
}

static int32_t position_of_name(ColumnNames names, const char *name) {
    for (uint32_t i = 0; i < names.count; i++)
        if (names_equal(names.items[i], name))
            return (int32_t)i;
    return -1;
}

/* The WITH list. A column is the field of its number, or else the one that has its name in `heading`, if any. */
static bool add_listed_columns(Rowset *rowset, ColumnNames heading) {
    Job *job = rowset->job;
    FOR_EACH (column, rowset->syntax->schema) {
        Type type;
        Collation collation = rowset->collation;
        if (!bind_type(command_bind_context(job->context), &column->type, DECLARED_DEFAULT_LENGTH, &type, job->error))
            return false;
        if (column->collation && !collation_find(column->collation, &collation))
            return FAIL(job, ERR_NO_SUCH_COLLATION, "Invalid collation '%s'.", column->collation);
        if (column->path || column->as_json || (column->field && rowset->file->format == FILE_TYPE__PARQUET))
            return FAIL(job, ERR_NOT_SUPPORTED,
                        "A path, or for Parquet a number, after the column '%s' is not supported.", column->name);
        int32_t field = column->field   ? (int32_t)column->field - 1
                        : heading.count ? position_of_name(heading, column->name)
                                        : (int32_t)rowset->file->n_columns;
        if (field < 0)
            return FAIL(job, ERR_NO_SUCH_COLUMN, "The file's heading has no column '%s'.", column->name);
        type.collation = type_is_text(type) ? collation : 0;
        file_read_add_column(job, rowset->file, column->name, type, true, field);
    }
    rowset->file->skips_extra_fields = true;
    return true;
}

static bool describe_parquet(Rowset *rowset) {
    Job *job = rowset->job;
    PlanFile *file = rowset->file;
    ParquetDescription description;
    file->matches_names = true;
    if (rowset->syntax->schema.count)
        return add_listed_columns(rowset, (ColumnNames){0});
    if (!parquet_describe(job->arena, file->files[0], &description, job->error))
        return false;
    for (uint32_t i = 0; i < description.column_count; i++) {
        const ParquetColumn *column = &description.columns[i];
        Type type = column->flaw ? type_text(TYPE_VARCHAR, LENGTH_MAX, 0) : column->type;
        file_read_add_column(job, file, column->name, with_collation(rowset, type), true, i);
    }
    return true;
}

static bool describe_by_format_file(Rowset *rowset) {
    FormatFields fields = {0};
    if (!read_format_option(rowset->job, rowset->syntax->hints, rowset->file, &fields))
        return false;
    for (uint32_t last = 0; rowset->file->n_columns < fields.count;) {
        const FormatField *next = NULL;
        FOR_EACH (field, fields)
            if (field->column > last && (!next || field->column < next->column))
                next = field;
        if (!next)
            return FAIL(rowset->job, ERR_BAD_FORMAT_FILE, "Two fields of the format file have one column number.");
        int32_t length = next->length && next->length <= 8000 ? next->length : LENGTH_MAX;
        file_read_add_column(rowset->job, rowset->file, next->name, type_text(TYPE_VARCHAR, length, rowset->collation),
                             true, next->field);
        last = next->column;
    }
    return true;
}

static bool is_wanted(void *cancelled) { return !cancelled || !*(const atomic_bool *)cancelled; }

static bool describe_text(Rowset *rowset) {
    Job *job = rowset->job;
    PlanFile *file = rowset->file;
    const char *heading = option_text(rowset->syntax->hints, "HEADER_ROW");
    Sniff sniff = {heading && names_equal(heading, "TRUE") ? HEADING_PRESENT : HEADING_ABSENT};
    bool is_listed = rowset->syntax->schema.count;
    if (ast_option(rowset->syntax->hints, "FORMATFILE"))
        return describe_by_format_file(rowset);
    if ((!is_listed || sniff.heading == HEADING_PRESENT) && !csv_sniff(job->arena, file, &sniff, job->error))
        return false;
    if (is_listed)
        return add_listed_columns(rowset, sniff.names);
    Inference inference = {sniff.names, 1, DECIMALS_POINT, .goes_on = is_wanted,
                           .context = (void *)job->context->cancelled};
    if (!csv_infer(job->arena, file, &inference, job->error))
        return false;
    for (size_t i = 0; i < file->n_columns; i++)
        file->columns[i]->type = type_pack(with_collation(rowset, type_unpack(file->columns[i]->type)));
    return true;
}

bool open_bulk_rowset(Job *job, const AstTable *syntax, BindFiles *files) {
    static const char *const whole_forms[] = {"SINGLE_BLOB", "SINGLE_CLOB", "SINGLE_NCLOB"};
    static const char known[] =
        "FORMAT,DATA_SOURCE,PARSER_VERSION,HEADER_ROW,FIELDTERMINATOR,ROWTERMINATOR,FIELDQUOTE,"
        "FIRSTROW,LASTROW,CODEPAGE,DATAFILETYPE,DATA_COMPRESSION,MAXERRORS,ERRORFILE,FORMATFILE,"
        "FORMATFILE_DATA_SOURCE,ROWS_PER_BATCH,ORDER,";
    AstOptions options = syntax->hints;
    Rowset rowset = {job, syntax, .collation = transaction_database(job->transaction)->collation};
    *files = (BindFiles){0};
    if (!access_require(job->transaction, PERMISSION_BULK, NULL, job->error) ||
        !source_of_option(job, options, "DATA_SOURCE", &rowset.source))
        return false;
    for (size_t i = 0; i < COUNT_OF(whole_forms); i++)
        if (ast_option(options, whole_forms[i]))
            return open_whole(&rowset, whole_forms[i], files);
    bool has_format = ast_option(options, "FORMAT");
    if (!has_format && !ast_option(options, "FORMATFILE"))
        return FAIL(job, ERR_BAD_LOAD_OPTION,
                    "OPENROWSET(BULK ...) needs FORMAT = 'CSV', FORMAT = 'PARQUET', a FORMATFILE or SINGLE_BLOB.");
    PlanFile *file = files->file = rowset.file = file_read_new(job, ",", has_format ? "\"" : "");
    const char *rejects = option_text(options, "ERRORFILE");
    if (!require_known_options(job, options, known, "OPENROWSET") || !file_read_configure(job, file, options) ||
        (rejects && !file_read_keep_rejects(job, file, (Place){rejects})))
        return false;
    FOR_EACH (location, syntax->locations)
        if (!add_location(&rowset, *location))
            return false;
    return file->format == FILE_TYPE__PARQUET ? describe_parquet(&rowset) && file_read_count_rows(job, file)
                                              : describe_text(&rowset);
}
