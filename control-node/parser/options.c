/* options.c: lists of options and hints, which share one loose grammar. Whoever uses an option checks its value. */
#include "control-node/parser/grammar.h"

static const char query_hints[] =
    "LABEL,FORCE ORDER,HASH JOIN,LOOP JOIN,MERGE JOIN,HASH GROUP,ORDER GROUP,CONCAT UNION,HASH UNION,MERGE "
    "UNION,MAXDOP,"
    "MAXRECURSION,RECOMPILE,FAST,OPTIMIZE FOR,OPTIMIZE FOR UNKNOWN,KEEP PLAN,KEEPFIXED PLAN,ROBUST PLAN,EXPAND VIEWS,"
    "USE HINT,QUERYTRACEON,MAX_GRANT_PERCENT,MIN_GRANT_PERCENT,NO_PERFORMANCE_SPOOL,PARAMETERIZATION SIMPLE,"
    "FORCE DISTRIBUTED PLAN,FORCE SINGLE NODE PLAN,"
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
        if (at(p, "ON PARTITIONS (")) /* DATA_COMPRESSION, which is the same everywhere */
            skip_parenthesized(p, 2);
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
        static const char *const units[] = {"PERCENT", "ROWS", "SECONDS", "MINUTES"};
        ACCEPT_ONE_OF(p, units);
        if (at(p, "(") && !at_parenthesized_query(p))
            option.children = read_options(p);
        LIST_PUSH(p->arena, options, option);
    } while (accept(p, ","));
    return options;
}

AstOptions read_query_hints(Parser *p) {
    AstOptions hints = accept(p, "OPTION") ? read_options(p) : (AstOptions){0};
    FOR_EACH (hint, hints)
        if (!name_listed(hint->name, query_hints))
            fail_at(p, hint->line, ERR_SYNTAX, "'%s' is not a query hint that Sixty knows.", hint->name);
    return hints;
}

bool at_bare_table_hints(const Parser *p) {
    const Token *word = ahead(p, 1);
    return at(p, "(") && word->initial && name_listed(token_value(p->arena, word).data, table_hints);
}

static void read_table_hint(Parser *p, AstOptions *hints) {
    AstOption hint = {.line = p->token->line};
    if (!at_word(p))
        fail_expecting(p, "a table hint");
    hint.name = take_upper(p);
    if (!name_listed(hint.name, table_hints))
        fail_at(p, hint.line, ERR_NO_SUCH_HINT, "'%s' is not a table hint that Sixty knows.", hint.name);
    if (accept(p, "=") && !at(p, "("))
        hint.value = read_option_value(p);
    else if (at(p, "(") && strcmp(hint.name, "HOLDLOCK") != 0)
        hint.children = read_options(p);
    LIST_PUSH(p->arena, *hints, hint);
}

/* Older scripts leave out WITH, and the commas. */
AstOptions read_table_hints(Parser *p) {
    AstOptions hints = {0};
    if (at(p, "HOLDLOCK"))
        read_table_hint(p, &hints);
    if (!accept(p, "WITH (") && !(at_bare_table_hints(p) && accept(p, "(")))
        return hints;
    do
        read_table_hint(p, &hints);
    while (accept(p, ",") || at_word(p));
    expect(p, ")");
    return hints;
}
