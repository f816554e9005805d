/* dynamic.c: see dynamic.h. */
#include "control-node/session/dynamic.h"

enum { MOST_HANDLES = 1 << 16, DYNAMIC_LEVELS = 2 /* the system procedure, and the text */ };

/* Only the text is kept for a handle. The program cache has the rest while it is in use. */
typedef struct {
    ProgramSource source;
    char bytes[];
} Handle;

static bool read_text(const Invocation *invocation, uint32_t position, const char *what, Text *text, Error *error) {
    *text = TEXT("");
    const Argument *argument = position < invocation->count ? &invocation->arguments[position] : NULL;
    if (!argument || argument->is_default || argument->type.id == TYPE_NULL)
        return true;
    if (argument->type.id != TYPE_NVARCHAR && argument->type.id != TYPE_NCHAR)
        return error_set(error, ERR_SEPARATOR, "The %s must be nvarchar. Write a literal as N'...'.", what);
    if (!argument->value.is_null)
        *text = argument->value.text;
    return true;
}

static bool read_source(const Invocation *invocation, uint32_t text_at, uint32_t parameters_at, ProgramSource *source,
                        Error *error) {
    *source = (ProgramSource){0};
    if (invocation->count <= text_at)
        return error_set(error, ERR_ARGUMENT_MISSING, "The procedure needs the text of a statement.");
    return read_text(invocation, text_at, "statement", &source->text, error) &&
           read_text(invocation, parameters_at, "list of parameters", &source->parameter_text, error);
}

static bool run_with_rest(Invocation *invocation, ProgramSource source, uint32_t leading, Error *error) {
    Invocation rest = *invocation;
    leading = MIN(leading, rest.count);
    rest.arguments += leading;
    rest.count -= leading;
    bool ok = invoke_text(&rest, source, DYNAMIC_LEVELS, error);
    invocation->returned = rest.returned;
    invocation->result = (Typed){type_of(TYPE_INT), integer_value(invocation->caller->session->last_error)};
    return ok;
}

static bool succeed(Invocation *invocation) {
    invocation->result = (Typed){type_of(TYPE_INT)};
    invocation->returned = true;
    return true;
}

bool execute_sql(Invocation *invocation, Error *error) {
    ProgramSource source;
    return read_source(invocation, 0, 1, &source, error) && run_with_rest(invocation, source, 2, error);
}

static gpointer handle_key(const Invocation *invocation) {
    const Argument *argument = invocation->count ? invocation->arguments : NULL;
    bool valid = argument && type_is_integer(argument->type) && !argument->value.is_null;
    return GINT_TO_POINTER(valid ? (int32_t)argument->value.integer : 0);
}

static const Handle *find_handle(const Invocation *invocation, Error *error) {
    GHashTable *handles = invocation->caller->session->handles;
    const Handle *handle = handles ? g_hash_table_lookup(handles, handle_key(invocation)) : NULL;
    if (!handle)
        error_set(error, ERR_NO_SUCH_HANDLE, "No statement is prepared under the handle %d.",
                  GPOINTER_TO_INT(handle_key(invocation)));
    return handle;
}

static Handle *new_handle(ProgramSource source) {
    Handle *handle = g_malloc(sizeof *handle + source.text.size + source.parameter_text.size);
    handle->source = source;
    handle->source.text.data = memcpy(handle->bytes, source.text.data, source.text.size);
    handle->source.parameter_text.data =
        memcpy(handle->bytes + source.text.size, source.parameter_text.data, source.parameter_text.size);
    return handle;
}

/* A handle that is passed in is given up. */
static bool make_handle(Invocation *invocation, ProgramSource *source, Error *error) {
    Session *session = invocation->caller->session;
    if (!read_source(invocation, 2, 1, source, error))
        return false;
    if (invocation->arguments[0].type.id != TYPE_INT)
        return error_set(error, ERR_SEPARATOR, "The handle must be an int.");
    Program *program = session_program(session, *source, error);
    if (!program)
        return false;
    program_release(program);
    if (!session->handles)
        session->handles = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_remove(session->handles, handle_key(invocation));
    if (g_hash_table_size(session->handles) >= MOST_HANDLES)
        return error_set(error, ERR_NO_MEMORY, "A session may hold %d prepared statements.", MOST_HANDLES);
    session->last_handle = session->last_handle % INT32_MAX + 1;
    g_hash_table_insert(session->handles, GINT_TO_POINTER(session->last_handle), new_handle(*source));
    invocation->arguments[0].value = integer_value(session->last_handle);
    return true;
}

bool prepare_sql(Invocation *invocation, Error *error) {
    ProgramSource source;
    return make_handle(invocation, &source, error) && succeed(invocation);
}

bool prepare_and_execute_sql(Invocation *invocation, Error *error) {
    ProgramSource source;
    return make_handle(invocation, &source, error) && run_with_rest(invocation, source, 3, error);
}

bool execute_prepared(Invocation *invocation, Error *error) {
    const Handle *handle = find_handle(invocation, error);
    return handle && run_with_rest(invocation, handle->source, 1, error);
}

bool unprepare_sql(Invocation *invocation, Error *error) {
    return find_handle(invocation, error) &&
           g_hash_table_remove(invocation->caller->session->handles, handle_key(invocation)) && succeed(invocation);
}
