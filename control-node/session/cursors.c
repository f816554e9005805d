/* cursors.c: see cursors.h. */
#include "control-node/session/cursors.h"

#include "control-node/session/results.h"
#include "control-node/session/rows.h"
#include "control-node/session/scalars.h"
#include "control-node/session/transactions.h"

struct Cursor {
    Program *program; /* holds the declaration, and may end before a global cursor does */
    const AstCursor *declaration;
    Arena arena;
    Variable *variables; /* as they were at the declaration */
    Actor actor;         /* likewise, so that a routine cannot be led to open a stranger's query with its own rights */
    bool is_open;
    HeldRows rows;
    /* If it can be written through, its rows end in these columns of its table, which tell the row. */
    AstIdentifiers key;
    uint32_t table_id;
    int64_t position; /* from 1; 0 before the first row */
};

static void free_cursor(gpointer pointer) {
    Cursor *cursor = pointer;
    rows_release(&cursor->rows);
    arena_free(&cursor->arena);
    program_release(cursor->program);
    g_free(cursor);
}

static Cursor *look_up(GHashTable *cursors, const char *name) {
    return cursors ? g_hash_table_lookup(cursors, name) : NULL;
}

/* A local cursor hides a global one. */
static GHashTable *table_of(Frame *frame, const AstCursor *ast) {
    return !ast->global && look_up(frame->cursors, ast->name) ? frame->cursors : frame->session->cursors;
}

static Cursor *find_cursor(Frame *frame, const AstCursor *ast, Error *error) {
    Cursor *cursor = look_up(table_of(frame, ast), ast->name);
    if (!cursor && *ast->name == '@')
        error_set(error, ERR_NO_CURSOR_VALUE, "The variable %s holds no cursor.", ast->name);
    else if (!cursor)
        error_set(error, ERR_NO_SUCH_CURSOR, "There is no cursor '%s'.", ast->name);
    return cursor;
}

static Cursor *find_open_cursor(Frame *frame, const AstCursor *ast, Error *error) {
    Cursor *cursor = find_cursor(frame, ast, error);
    if (!cursor || cursor->is_open)
        return cursor;
    error_set(error, ERR_CURSOR_NOT_OPEN, "The cursor '%s' is not open.", ast->name);
    return NULL;
}

bool run_declare_cursor(Frame *frame, const AstStatement *statement, Error *error) {
    const AstCursor *ast = statement->cursor;
    GHashTable **table = ast->local || frame->is_function ? &frame->cursors : &frame->session->cursors;
    if (*ast->name != '@' && look_up(*table, ast->name))
        return error_set(error, ERR_CURSOR_EXISTS, "There is already a cursor '%s'.", ast->name);
    Cursor *cursor = g_new(Cursor, 1);
    *cursor = (Cursor){frame->program, ast, .actor = *transaction_actor(frame->session->transaction),
                       .rows = rows_hold(frame->session)};
    frame->program->references++;
    cursor->variables = RAW_ARRAY(&cursor->arena, Variable, frame->program->slots.count);
    for (uint32_t i = 0; i < frame->program->slots.count; i++) {
        const Variable *variable = &frame->variables[i];
        cursor->variables[i] = (Variable){variable->type, value_copy(&cursor->arena, variable->type, variable->value),
                                          .is_table = variable->is_table};
    }
    if (!*table)
        *table = name_table_new(free_cursor);
    g_hash_table_replace(*table, (char *)ast->name, cursor);
    return true;
}

/* The table whose rows the cursor's are, or NULL. */
static const Object *underlying_table(Frame *frame, const Cursor *cursor) {
    const AstCursor *ast = cursor->declaration;
    const AstQuery *query = ast->select->select.query;
    if (ast->read_only || !(ast->for_update || frame->program->writes_at_cursors) || query->with.count ||
        query->from.count != 1 || query->from.items[0]->kind != AST_TABLE_NAMED || query->distinct ||
        query->group_by.count)
        return NULL;
    const Object *table = transaction_resolve(frame->session->transaction,
                                              command_full_name(&frame->command, query->from.items[0]->name));
    return table && table->kind == OBJECT_TABLE ? table : NULL;
}

/* With no key it takes all columns: rows that agree on those can stand in for each other. */
static AstIdentifiers identifying_columns(Arena *arena, const Table *table) {
    AstIdentifiers names = {0};
    FOR_EACH (index, table->indexes)
        if (index->unique && index->enforced && !index->filter_text && !names.count)
            FOR_EACH (column, index->columns)
                LIST_PUSH(arena, names, arena_string(arena, text_of(table->columns.items[column->position].name)));
    for (uint32_t i = 0, all = names.count ? 0 : table->columns.count; i < all; i++)
        LIST_PUSH(arena, names, arena_string(arena, text_of(table->columns.items[i].name)));
    return names;
}

static AstExpr *new_node(Arena *arena, AstExprKind kind, const char *name) {
    AstExpr *node = NEW(arena, AstExpr);
    node->kind = kind;
    if (name)
        node->name = name;
    return node;
}

/* A name that no SQL text can have. */
static const char *key_variable(Arena *arena, uint32_t index) { return arena_printf(arena, "@ %u", index); }

static bool select_rows(Frame *frame, Cursor *cursor, Error *error) {
    const AstStatement *select = cursor->declaration->select;
    const Object *table = underlying_table(frame, cursor);
    AstQuery query = *select->select.query;
    if (table) {
        cursor->table_id = table->id;
        cursor->key = identifying_columns(&cursor->rows.arena, &table->table);
        LIST_OWN(&frame->scratch, query.items);
        for (uint32_t i = 0; i < cursor->key.count; i++)
            LIST_PUSH(&frame->scratch, query.items,
                      (AstItem){new_node(&frame->scratch, AST_COLUMN, cursor->key.items[i]),
                                key_variable(&frame->scratch, i)});
    }
    bool ok = rows_select(&cursor->rows, frame, &query, select->options, error);
    if (ok || !table || error->number != ERR_NOT_GROUPED)
        return ok;
    cursor->key.count = 0; /* it aggregates */
    return rows_select(&cursor->rows, frame, select->select.query, select->options, error);
}

static bool fill(Frame *frame, Cursor *cursor, Error *error) {
    Program *program = frame->program;
    Variable *variables = frame->variables;
    frame->program = cursor->program;
    frame->variables = cursor->variables;
    Actor *actor = transaction_actor(frame->session->transaction), opener = *actor;
    *actor = cursor->actor;
    bool ok = select_rows(frame, cursor, error);
    *actor = opener;
    frame->program = program;
    frame->variables = variables;
    return ok;
}

static void close_cursor(Cursor *cursor) {
    rows_release(&cursor->rows);
    cursor->is_open = false;
    cursor->position = 0;
    cursor->key = (AstIdentifiers){0};
}

bool run_open_cursor(Frame *frame, const AstStatement *statement, Error *error) {
    Cursor *cursor = find_cursor(frame, statement->cursor, error);
    if (!cursor)
        return false;
    if (cursor->is_open)
        return error_set(error, ERR_CURSOR_OPEN, "The cursor '%s' is already open.", statement->cursor->name);
    session_begin_implicitly(frame);
    statement_begin(frame);
    cursor->is_open = statement_end(frame, fill(frame, cursor, error), error);
    if (!cursor->is_open)
        close_cursor(cursor);
    frame->session->cursor_rows = (int32_t)cursor->rows.count;
    frame->session->row_count = 0;
    return cursor->is_open;
}

static int64_t position_after(const Cursor *cursor, AstFetchKind kind, int64_t offset) {
    int64_t end = (int64_t)cursor->rows.count + 1;
    const int64_t positions[] = {
        [AST_FETCH_NEXT] = cursor->position + 1,
        [AST_FETCH_PRIOR] = cursor->position - 1,
        [AST_FETCH_FIRST] = 1,
        [AST_FETCH_LAST] = end - 1,
        [AST_FETCH_ABSOLUTE] = offset < 0 ? end + offset : offset,
        [AST_FETCH_RELATIVE] = cursor->position + offset,
    };
    return CLAMP(positions[kind], 0, end);
}

static const Value *current_row(const Cursor *cursor) {
    bool on_row = cursor->position > 0 && cursor->position <= cursor->rows.count;
    return on_row ? cursor->rows.cells + (cursor->position - 1) * cursor->rows.columns.count : NULL;
}

bool run_fetch(Frame *frame, const AstStatement *statement, Error *error) {
    const AstCursor *ast = statement->cursor;
    frame->session->fetch_status = -1; /* so that a loop ends if this fails */
    Value offset = {0};
    if (ast->offset && !frame_evaluate_as(frame, ast->offset, type_of(TYPE_INT), &offset, error))
        return false;
    Cursor *cursor = find_open_cursor(frame, ast, error);
    if (!cursor)
        return false;
    ResultColumnList columns = cursor->rows.columns;
    columns.count -= cursor->key.count;
    if (ast->fetch != AST_FETCH_NEXT && !cursor->declaration->scroll)
        return error_set(error, ERR_CURSOR_FORWARD_ONLY, "The cursor '%s' can only FETCH NEXT. Declare it SCROLL.",
                         ast->name);
    if (ast->into.count && ast->into.count != columns.count)
        return error_set(error, ERR_FETCH_COUNT, "FETCH names %u variables for the cursor's %u columns.",
                         ast->into.count, columns.count);
    cursor->position = position_after(cursor, ast->fetch, offset.is_null ? 0 : offset.integer);
    const Value *row = current_row(cursor);
    bool found = row != NULL;
    for (uint32_t i = 0; found && i < ast->into.count; i++)
        if (!variable_assign(frame, frame_variable(frame, ast->into.items[i]), (Typed){columns.items[i].type, row[i]},
                             error))
            return false;
    frame->session->fetch_status = found ? 0 : -1;
    frame->session->row_count = found;
    return ast->into.count || deliver_row(frame, columns, row, error);
}

const Expr *cursor_key_value(const Cursor *cursor, Arena *arena, const char *variable) {
    size_t column = cursor->rows.columns.count - cursor->key.count + strtoul(variable + 1, NULL, 10);
    return expr_constant(arena, cursor->rows.columns.items[column].type, current_row(cursor)[column]);
}

static AstExpr *match_of_key(Arena *arena, const Cursor *cursor) {
    AstExpr *all = new_node(arena, AST_AND, NULL);
    for (uint32_t i = 0; i < cursor->key.count; i++) {
        AstExpr *same = new_node(arena, AST_DISTINCT_FROM, NULL);
        same->negated = true;
        LIST_PUSH(arena, same->args, new_node(arena, AST_COLUMN, cursor->key.items[i]));
        LIST_PUSH(arena, same->args, new_node(arena, AST_VARIABLE, key_variable(arena, i)));
        LIST_PUSH(arena, all->args, same);
    }
    return all;
}

bool cursor_write(Frame *frame, const AstStatement *statement, Completion *completion, Error *error) {
    AstWrite write = *statement->write;
    const char *name = write.current_of->cursor->name;
    const Cursor *cursor = find_open_cursor(frame, write.current_of->cursor, error);
    if (!cursor)
        return false;
    if (!cursor->key.count)
        return error_set(error, ERR_CURSOR_READ_ONLY,
                         "The cursor '%s' is read-only. Declare it FOR UPDATE, over one table.", name);
    const Object *table =
        transaction_resolve(frame->session->transaction, command_full_name(&frame->command, write.target->name));
    if (!table || table->id != cursor->table_id || write.from.count)
        return error_set(error, ERR_CURSOR_OTHER_TABLE,
                         "Through the cursor '%s', only its own table can be changed, with no FROM.", name);
    if (!current_row(cursor))
        return error_set(error, ERR_CURSOR_OFF_ROW, "The cursor '%s' is not on a row.", name);
    write.where = match_of_key(&frame->scratch, cursor);
    write.top = (AstTop){&(AstExpr){AST_INTEGER, .literal = TEXT("1")}};
    AstStatement positioned = *statement;
    positioned.write = &write;
    frame->cursor = cursor;
    bool ok = command_run(&frame->command, &positioned, completion, error);
    frame->cursor = NULL;
    return ok && (completion->count ||
                  error_set(error, ERR_CURSOR_ROW_GONE, "The row of the cursor '%s' has changed or gone.", name));
}

bool run_close_cursor(Frame *frame, const AstStatement *statement, Error *error) {
    Cursor *cursor = find_open_cursor(frame, statement->cursor, error);
    if (cursor)
        close_cursor(cursor);
    frame->session->cursor_rows = 0;
    return cursor != NULL;
}

bool run_deallocate_cursor(Frame *frame, const AstStatement *statement, Error *error) {
    const AstCursor *ast = statement->cursor;
    return find_cursor(frame, ast, error) && g_hash_table_remove(table_of(frame, ast), ast->name);
}

static void close_entry(gpointer name UNUSED, gpointer cursor, gpointer unused UNUSED) { close_cursor(cursor); }

void cursors_close_all(Frame *frame) {
    if (frame->session->cursors)
        g_hash_table_foreach(frame->session->cursors, close_entry, NULL);
    for (; frame; frame = frame->caller)
        if (frame->cursors)
            g_hash_table_foreach(frame->cursors, close_entry, NULL);
}

int cursor_status(Frame *frame, const char *scope, const char *name) {
    const Cursor *cursor = look_up(names_equal(scope, "global") ? frame->session->cursors : frame->cursors, name);
    if (!cursor)
        return frame_variable(frame, name) ? -2 : -3;
    return cursor->is_open ? cursor->rows.count > 0 : -1;
}
