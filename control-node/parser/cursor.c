/* cursor.c: declaring and moving cursors. */
#include "control-node/parser/grammar.h"

void read_cursor_name(Parser *p, AstStatement *statement) {
    if (!statement->cursor)
        statement->cursor = NEW(p->arena, AstCursor);
    AstCursor *cursor = statement->cursor;
    cursor->global = at(p, "GLOBAL") && token_is_identifier(p->token + 1) && accept(p, "GLOBAL");
    cursor->name = p->token->kind == TOKEN_VARIABLE ? take_variable(p, VARIABLE_CURSOR) : take_identifier(p);
}

static bool accept_cursor_option(Parser *p, AstCursor *cursor) {
    static const char *const scrolling[] = {"SCROLL", "STATIC", "KEYSET", "DYNAMIC"};
    static const char *const others[] = {"INSENSITIVE",  "FAST_FORWARD", "FORWARD_ONLY", "READ_ONLY",
                                         "SCROLL_LOCKS", "OPTIMISTIC",   "TYPE_WARNING"};
    cursor->read_only |= at(p, "STATIC") || at(p, "INSENSITIVE") || at(p, "FAST_FORWARD") || at(p, "READ_ONLY");
    if (accept(p, "LOCAL"))
        return cursor->local = true;
    if (accept(p, "GLOBAL"))
        return cursor->global = true;
    if (ACCEPT_ONE_OF(p, scrolling) >= 0)
        return cursor->scroll = true;
    return ACCEPT_ONE_OF(p, others) >= 0;
}

void read_cursor_definition(Parser *p, AstStatement *statement) {
    statement->kind = AST_DECLARE_CURSOR;
    bool is_variable = p->token->kind == TOKEN_VARIABLE;
    read_cursor_name(p, statement);
    AstCursor *cursor = statement->cursor;
    if (is_variable)
        expect(p, "=");
    if (is_variable && !at(p, "CURSOR"))
        refuse(p, "giving a cursor a second name");
    while (accept_cursor_option(p, cursor))
        ;
    expect(p, "CURSOR");
    while (accept_cursor_option(p, cursor))
        ;
    cursor->local |= is_variable;
    expect(p, "FOR");
    cursor->select = read_cursor_select(p);
    cursor->for_update = at(p, "FOR UPDATE");
    if (accept(p, "FOR UPDATE OF"))
        do
            read_column(p);
        while (accept(p, ","));
    else if (!accept(p, "FOR UPDATE"))
        cursor->read_only |= accept(p, "FOR READ ONLY");
}

void read_fetch(Parser *p, AstStatement *statement) {
    static const char *const kinds[] = {
        [AST_FETCH_NEXT] = "NEXT FROM", [AST_FETCH_PRIOR] = "PRIOR FROM",  [AST_FETCH_FIRST] = "FIRST FROM",
        [AST_FETCH_LAST] = "LAST FROM", [AST_FETCH_ABSOLUTE] = "ABSOLUTE", [AST_FETCH_RELATIVE] = "RELATIVE"};
    AstCursor *cursor = statement->cursor = NEW(p->arena, AstCursor);
    int kind = ACCEPT_ONE_OF(p, kinds);
    cursor->fetch = kind < 0 ? AST_FETCH_NEXT : kind;
    if (kind >= AST_FETCH_ABSOLUTE)
        cursor->offset = read_argument_value(p);
    accept(p, "FROM");
    read_cursor_name(p, statement);
    if (accept(p, "INTO"))
        do
            LIST_PUSH(p->arena, cursor->into, take_variable(p, VARIABLE_SCALAR));
        while (accept(p, ","));
}
