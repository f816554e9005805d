/* external_tables.c: external tables: their definition, which may export a query, and the read that each query makes.
 * One is bound to its data source, and then to its file format. */
#include <glib.h>

#include "control-node/commands/draft.h"
#include "control-node/commands/external.h"
#include "control-node/parser/names.h"

static const Object *source_of(Job *job, const Object *table) {
    return transaction_object(job->transaction, table->bound_to.items[0]);
}

static const Object *format_of(Job *job, const Object *table) {
    return transaction_object(job->transaction, table->bound_to.items[1]);
}

static bool set_reject_limit(Job *job, AstOptions options, PlanFile *file) {
    const char *type = option_text(options, "REJECT_TYPE"), *limit = option_text(options, "REJECT_VALUE");
    const char *sample = option_text(options, "REJECT_SAMPLE_VALUE");
    bool by_share = type && names_equal(type, "PERCENTAGE");
    if (type && !name_listed(type, "VALUE,PERCENTAGE,"))
        return FAIL(job, ERR_BAD_LOAD_OPTION, "REJECT_TYPE must be VALUE or PERCENTAGE.");
    if (by_share != (sample && g_ascii_string_to_unsigned(sample, 10, 1, INT32_MAX, NULL, NULL)))
        return FAIL(job, ERR_BAD_LOAD_OPTION, "A REJECT_SAMPLE_VALUE from 1 goes with REJECT_TYPE = PERCENTAGE.");
    if (!by_share)
        return !limit || g_ascii_string_to_unsigned(limit, 10, 0, INT32_MAX, &file->most_rejects, NULL) ||
               FAIL(job, ERR_BAD_LOAD_OPTION, "REJECT_VALUE must be a whole number from 0.");
    char *end = "";
    file->most_reject_percent = limit ? g_ascii_strtod(limit, &end) : 0;
    file->most_rejects = file->most_reject_percent > 0 ? INT64_MAX : 0;
    return (!*end && file->most_reject_percent >= 0 && file->most_reject_percent <= 100) ||
           FAIL(job, ERR_BAD_LOAD_OPTION, "A REJECT_VALUE that is a percentage must be from 0 to 100.");
}

static bool uses_type_defaults(Job *job, const Object *table) {
    const char *value = option_text(format_of(job, table)->options, "USE_TYPE_DEFAULT");
    return value && names_equal(value, "TRUE");
}

/* The read without its files. */
static PlanFile *describe_read(Job *job, const Object *table) {
    PlanFile *file = file_read_of_format(job, format_of(job, table));
    if (!file || !set_reject_limit(job, table->options, file))
        return NULL;
    file->is_external_table = true;
    file->empty_is_type_default = file->format == FILE_TYPE__DELIMITED && uses_type_defaults(job, table);
    FOR_EACH (column, table->table.columns)
        file_read_add_column(job, file, column->name, column->type, column->nullable || file->empty_is_type_default,
                             file->n_columns);
    return file;
}

bool open_external_table(Job *job, const Object *table, BindFiles *files) {
    const char *rejects = option_text(table->options, "REJECTED_ROW_LOCATION");
    PlanFile *file = describe_read(job, table);
    Place place;
    *files = (BindFiles){file};
    return file && place_under(job, source_of(job, table), option_text(table->options, "LOCATION"), &place) &&
           file_read_add_files(job, file, place) && file_read_count_rows(job, file) &&
           (!rejects ||
            (place_under(job, source_of(job, table), rejects, &place) && file_read_keep_rejects(job, file, place)));
}

static bool bind_to(Job *job, Object *table, ObjectKind kind, const char *option) {
    const Object *object = require_external(job, kind, table->database_id, option_text(table->options, option));
    if (object)
        LIST_PUSH(job->arena, table->bound_to, object->id);
    return object;
}

static bool add_declared_columns(Job *job, Object *table, const AstTableDefinition *definition) {
    bool is_plain = !definition->constraints.count && !definition->indexes.count;
    FOR_EACH (declared, definition->columns)
        is_plain &= !declared->identity && !declared->computed.expr;
    if (!is_plain)
        return FAIL(job, ERR_EXTERNAL_FEATURE,
                    "An external table cannot have keys, checks, defaults, indexes, IDENTITY or computed columns.");
    FOR_EACH (declared, definition->columns) {
        TableColumn column;
        if (!column_of(job, table, declared, &column) || !draft_add_column(job, table, column))
            return false;
    }
    return true;
}

static bool export_query(Job *job, Object *table, const AstTableDefinition *definition) {
    BoundSelect select;
    if (!bind_new_table_query(job, table, definition->query, 0, &select))
        return false;
    select.identity_column = -1;
    if (!add_result_columns(job, table, &select, definition->query_columns))
        return false;
    PlanFile *file = describe_read(job, table);
    const char *compression = option_text(format_of(job, table)->options, "DATA_COMPRESSION");
    Place place;
    return file && place_under(job, source_of(job, table), option_text(table->options, "LOCATION"), &place) &&
           export_rows(job, select.query, file, compression, place);
}

bool create_external_table(Job *job) {
    static const char known[] = "LOCATION,DATA_SOURCE,FILE_FORMAT,REJECT_TYPE,REJECT_VALUE,REJECT_SAMPLE_VALUE,"
                                "REJECTED_ROW_LOCATION,";
    const AstExternal *external = job->statement->external;
    AstOptions options = external->options;
    if (!require_known_options(job, options, known, "an external table"))
        return false;
    if (!ast_option(options, "LOCATION") || !ast_option(options, "DATA_SOURCE") || !ast_option(options, "FILE_FORMAT"))
        return FAIL(job, ERR_BAD_LOAD_OPTION, "An external table needs a LOCATION, a DATA_SOURCE and a FILE_FORMAT.");
    Object table = {OBJECT_EXTERNAL_TABLE, .options = options};
    if (!place_new_object(job, external->name, &table) || !bind_to(job, &table, OBJECT_DATA_SOURCE, "DATA_SOURCE") ||
        !bind_to(job, &table, OBJECT_FILE_FORMAT, "FILE_FORMAT"))
        return false;
    LIST_PUSH(job->arena, table.table.indexes, (Index){.kind = INDEX_HEAP});
    bool described = external->table.query
                         ? export_query(job, &table, &external->table)
                         : add_declared_columns(job, &table, &external->table) && describe_read(job, &table);
    return described && transaction_define(job->transaction, &table);
}
