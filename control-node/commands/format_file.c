/* format_file.c: bcp's format files, in their plain form: a version, a count, then a line for each field. */
#include <glib.h>

#include "control-node/commands/external.h"
#include "control-node/parser/names.h"

enum { MOST_FIELDS = 4096 };

static bool damaged(Job *job, const Place *place, uint32_t line) {
    return FAIL(job, ERR_BAD_FORMAT_FILE, "Line %u of the format file '%s' cannot be read.", line, place->location);
}

static bool unsupported(Job *job, const char *what) {
    return FAIL(job, ERR_NOT_SUPPORTED, "A format file with %s is not supported.", what);
}

typedef struct {
    FormatField field;
    const char *terminator;
} Line;

static bool read_line(Job *job, const Place *place, const char *text, uint32_t number, Line *line) {
    g_autoptr(GRegex) form = g_regex_new(
        "^(\\d{1,4})\\s+(\\w+)\\s+(\\d)\\s+(\\d{1,9})\\s+\"((?:[^\"\\\\]|\\\\.)*)\"\\s+(\\d{1,4})\\s+(\\S+)", 0, 0,
        NULL);
    g_auto(GStrv) parts = g_regex_split(form, text, 0);
    if (g_strv_length(parts) < 8 || g_ascii_strtoull(parts[1], NULL, 10) != number)
        return damaged(job, place, number + 2);
    if (!name_listed(parts[2], "SQLCHAR,") || *parts[3] != '0' || !*parts[5])
        return unsupported(job, "fields other than terminated SQLCHAR ones");
    *line = (Line){{arena_printf(job->arena, "%s", parts[7]), number - 1, g_ascii_strtoull(parts[6], NULL, 10),
                    (int32_t)g_ascii_strtoull(parts[4], NULL, 10)},
                   arena_printf(job->arena, "%s", parts[5])};
    return !strchr(line->terminator, '"') || unsupported(job, "a quote in a terminator (use FORMAT = 'CSV')");
}

static bool read_format_file(Job *job, Place place, PlanFile *file, FormatFields *fields) {
    Text contents;
    if (!read_whole_file(job, place, true, &contents))
        return false;
    g_auto(GStrv) lines = g_strsplit(arena_string(job->arena, contents), "\n", MOST_FIELDS + 3);
    uint64_t count;
    if (lines[0] && *lines[0] == '<')
        return unsupported(job, "XML");
    if (g_strv_length(lines) < 3 ||
        !g_ascii_string_to_unsigned(g_strstrip(lines[1]), 10, 1, g_strv_length(lines) - 2, &count, NULL))
        return damaged(job, &place, 2);
    const char *separator = NULL;
    for (uint32_t number = 1; number <= count; number++) {
        Line line;
        if (!read_line(job, &place, g_strstrip(lines[number + 1]), number, &line))
            return false;
        if (number < count && separator && strcmp(separator, line.terminator) != 0)
            return unsupported(job, "several field terminators");
        separator = line.terminator;
        if (!apply_copy_option(job, &(AstOption){number < count ? "FIELDTERMINATOR" : "ROWTERMINATOR", separator},
                               file))
            return false;
        if (line.field.column)
            LIST_PUSH(job->arena, *fields, line.field);
    }
    file->field_count = (uint32_t)count;
    return fields->count || damaged(job, &place, 3);
}

bool read_format_option(Job *job, AstOptions options, PlanFile *file, FormatFields *fields) {
    const char *path = option_text(options, "FORMATFILE");
    const Object *source;
    Place place;
    if (!path)
        return FAIL(job, ERR_BAD_LOAD_OPTION, "The option FORMATFILE must be given a value.");
    return source_of_option(job, options, "FORMATFILE_DATA_SOURCE", &source) &&
           place_under(job, source, path, &place) && read_format_file(job, place, file, fields);
}
