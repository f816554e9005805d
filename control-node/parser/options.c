/* options.c: lists of options and hints, which share one loose grammar. Whoever uses an option checks its value. */
#include "control-node/parser/grammar.h"

static const char query_hints[] =
    "LABEL,FORCE ORDER,HASH JOIN,LOOP JOIN,MERGE JOIN,HASH GROUP,ORDER GROUP,CONCAT UNION,HASH UNION,MERGE "
    "UNION,MAXDOP,"
    "MAXRECURSION,RECOMPILE,FAST,OPTIMIZE FOR,OPTIMIZE FOR UNKNOWN,KEEP PLAN,KEEPFIXED PLAN,ROBUST PLAN,EXPAND VIEWS,"
    "USE HINT,QUERYTRACEON,MAX_GRANT_PERCENT,MIN_GRANT_PERCENT,NO_PERFORMANCE_SPOOL,PARAMETERIZATION SIMPLE,"
    "PARAMETERIZATION FORCED,FORCE EXTERNALPUSHDOWN,DISABLE EXTERNALPUSHDOWN,IGNORE_NONCLUSTERED_COLUMNSTORE_INDEX,";

static const char table_hints[] =
    "NOLOCK,READUNCOMMITTED,READCOMMITTED,READCOMMITTEDLOCK,REPEATABLEREAD,SERIALIZABLE,HOLDLOCK,SNAPSHOT,READPAST,"
    "ROWLOCK,PAGLOCK,TABLOCK,TABLOCKX,UPDLOCK,XLOCK,NOWAIT,NOEXPAND,INDEX,FORCESEEK,FORCESCAN,";

static bool at_word(const Parser *p) { return p->token->kind == TOKEN_WORD || p->token->kind == TOKEN_KEYWORD; }

static const char *read_option_value(Parser *p) {
    if (p->token->kind == TOKEN_BINARY)
        return arena_string(p->arena, text_since(p, p->token++));
    bool negative = accept(p, "-");
    if (p->token->kind == TOKEN_SYMBOL || p->token->kind == TOKEN_END)
        fail_expecting(p, "an option's value");
    const char *value = take_value(p);
    return negative ? arena_printf(p->arena, "-%s", value) : value;
}

static const char *read_option_name(Parser *p) {
    enum { MOST_WORDS = 6 };
    const char *name = at_word(p) || p->token->kind == TOKEN_VARIABLE ? take_upper(p) : "";
    for (int words = 1; at_word(p) && words < MOST_WORDS; words++)
        name = arena_printf(p->arena, "%s %s", name, take_upper(p));
    return name;
}

AstOption read_option(Parser *p) {
    AstOption option = {.line = p->token->line};
    option.name = read_option_name(p);
    bool assigned = accept(p, "=");
    if (!at(p, "(") && (assigned || !*option.name || !(at(p, ",") || at(p, ")")))) {
        option.value = read_option_value(p);
        static const char *const units[] = {"KB", "MB", "GB", "TB", "%", "PERCENT", "MINUTES", "ROWS"};
        ACCEPT_ONE_OF(p, units);
    }
    if (at(p, "("))
        option.children = read_options(p);
    return option;
}

AstOptions read_options(Parser *p) {
    AstOptions options = {0};
    descend(p);
    expect(p, "(");
    do
        LIST_PUSH(p->arena, options, read_option(p));
    while (accept(p, ","));
    expect(p, ")");
    ascend(p);
    return options;
}

AstOptions read_bare_options(Parser *p) {
    AstOptions options = {0};
    do {
        AstOption option = {.line = p->token->line};
        if (!at_word(p))
            fail_expecting(p, "an option");
        option.name = take_upper(p);
        if (accept(p, "=") || token_is_literal(p->token) || at(p, "ON") || at(p, "OFF") || at(p, "FULL") ||
            (p->token->kind == TOKEN_WORD && !at_statement(p)))
            option.value = read_option_value(p);
        if (!accept(p, "PERCENT"))
            accept(p, "ROWS");
        if (at(p, "(") && !at_parenthesized_query(p))
            option.children = read_options(p);
        LIST_PUSH(p->arena, options, option);
    } while (accept(p, ","));
    return options;
}

static AstOptions read_hints(Parser *p, const char *known, int32_t number, const char *kind) {
    AstOptions hints = read_options(p);
    FOR_EACH (hint, hints)
        if (!name_listed(hint->name, known))
            fail_at(p, hint->line, number, "'%s' is not a %s hint that Sixty knows.", hint->name, kind);
    return hints;
}

AstOptions read_query_hints(Parser *p) {
    return accept(p, "OPTION") ? read_hints(p, query_hints, ERR_SYNTAX, "query") : (AstOptions){0};
}

AstOptions read_table_hints(Parser *p) {
    if (at(p, "WITH ("))
        p->token++;
    else if (!at(p, "(NOLOCK"))
        return (AstOptions){0};
    return read_hints(p, table_hints, ERR_NO_SUCH_HINT, "table");
}
