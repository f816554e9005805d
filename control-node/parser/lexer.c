/* lexer.c: splits a whole batch at once, so that the parser can look ahead freely. */
#include "control-node/parser/lexer.h"

#include <string.h>

#include "common/types/text.h"
#include "control-node/parser/names.h"

enum { NAME_MAX_CHARACTERS = 128, LONGEST_KEYWORD = 17, NO_PARENTHESIS = UINT32_MAX };
enum { MOST_TOKENS = 8000000 }; /* bounds the syntax tree at about a gigabyte */

/* By first letter, each between spaces. */
static const char *const keywords[26] = {
    " ADD ALL ALTER AND ANY AS ASC AUTHORIZATION ",
    " BACKUP BEGIN BETWEEN BREAK BROWSE BULK BY ",
    (" CASCADE CASE CHECK CHECKPOINT CLOSE CLUSTERED COALESCE COLLATE COLUMN COMMIT COMPUTE CONSTRAINT CONTAINS"
     " CONTINUE CONVERT CREATE CROSS CURRENT CURRENT_DATE CURRENT_TIMESTAMP CURRENT_USER CURSOR "),
    " DATABASE DBCC DEALLOCATE DECLARE DEFAULT DELETE DENY DESC DISTINCT DISTRIBUTED DOUBLE DROP ",
    " ELSE END ESCAPE EXCEPT EXEC EXECUTE EXISTS EXTERNAL ",
    " FETCH FILLFACTOR FOR FOREIGN FREETEXT FROM FULL FUNCTION ",
    " GOTO GRANT GROUP ",
    " HAVING HOLDLOCK ",
    " IDENTITY IDENTITY_INSERT IF IN INDEX INNER INSERT INTERSECT INTO IS ",
    " JOIN ",
    " KEY KILL ",
    " LEFT LIKE ",
    " MERGE ",
    " NATIONAL NOCHECK NONCLUSTERED NOT NULL NULLIF ",
    " OF OFF ON OPEN OPENDATASOURCE OPENQUERY OPENROWSET OPENXML OPTION OR ORDER OUTER OVER ",
    " PERCENT PIVOT PLAN PRIMARY PRINT PROC PROCEDURE PUBLIC ",
    "",
    " RAISERROR READ RECONFIGURE REFERENCES RESTORE RETURN REVERT REVOKE RIGHT ROLLBACK ROWCOUNT ROWGUIDCOL ",
    " SAVE SCHEMA SELECT SESSION_USER SET SHUTDOWN SOME STATISTICS SYSTEM_USER ",
    " TABLE TABLESAMPLE TEXTSIZE THEN TO TOP TRAN TRANSACTION TRIGGER TRUNCATE TRY_CONVERT ",
    " UNION UNIQUE UNPIVOT UPDATE USE USER ",
    " VALUES VARYING VIEW ",
    " WAITFOR WHEN WHERE WHILE WITH ",
    "",
    "",
    "",
};

typedef struct {
    const char *at, *end;
    uint32_t line;
    bool quoted_identifier_off;
    Token *tokens;
    size_t count, capacity;
    uint32_t open; /* the innermost unclosed parenthesis; until it closes, its `span` is the next one out */
    Error *error;
} Lexer;

static char peek(const Lexer *lexer, size_t ahead) {
    return ahead < (size_t)(lexer->end - lexer->at) ? lexer->at[ahead] : 0;
}

/* The size of the no-break space or byte order mark here, or 0. Both arrive in pasted scripts. */
static size_t wide_space(const Lexer *lexer) {
    if (peek(lexer, 0) == '\xC2' && peek(lexer, 1) == '\xA0')
        return 2;
    return peek(lexer, 0) == '\xEF' && peek(lexer, 1) == '\xBB' && peek(lexer, 2) == '\xBF' ? 3 : 0;
}

static bool at_name_character(const Lexer *lexer) {
    char c = peek(lexer, 0);
    return g_ascii_isalnum(c) || c == '_' || c == '@' || c == '#' || c == '$' || ((c & 0x80) && !wide_space(lexer));
}

static bool skip_block_comment(Lexer *lexer) {
    uint32_t line = lexer->line;
    size_t depth = 0;
    do {
        if (lexer->at == lexer->end)
            return error_set_at(lexer->error, line, ERR_UNCLOSED_COMMENT, "This comment has no closing */.");
        bool opens = *lexer->at == '/' && peek(lexer, 1) == '*', closes = *lexer->at == '*' && peek(lexer, 1) == '/';
        depth = depth + opens - closes;
        lexer->line += *lexer->at == '\n';
        lexer->at += opens || closes ? 2 : 1;
    } while (depth);
    return true;
}

static bool skip_space(Lexer *lexer) {
    while (lexer->at < lexer->end) {
        char c = *lexer->at;
        if ((unsigned char)c <= ' ') {
            lexer->line += c == '\n';
            lexer->at++;
        } else if (c == '-' && peek(lexer, 1) == '-') {
            const char *newline = memchr(lexer->at, '\n', lexer->end - lexer->at);
            lexer->at = newline ? newline : lexer->end;
        } else if (c == '/' && peek(lexer, 1) == '*') {
            if (!skip_block_comment(lexer))
                return false;
        } else if (wide_space(lexer)) {
            lexer->at += wide_space(lexer);
        } else {
            break;
        }
    }
    return true;
}

static bool scan_quoted(Lexer *lexer, Token *token, TokenKind kind) {
    char closing = *lexer->at == '[' ? ']' : *lexer->at;
    token->kind = kind;
    for (lexer->at++; lexer->at < lexer->end; lexer->at++) {
        lexer->line += *lexer->at == '\n';
        if (*lexer->at != closing)
            continue;
        lexer->at++;
        if (peek(lexer, 0) != closing)
            return true;
    }
    return error_set_at(lexer->error, token->line, ERR_UNCLOSED_STRING, "The text that starts here has no closing %c.",
                        closing);
}

static void skip_digits(Lexer *lexer) {
    while (g_ascii_isdigit(peek(lexer, 0)))
        lexer->at++;
}

/* The size of the currency sign here, or 0. */
static size_t currency_size(const char *at, const char *end) {
    if (!(*at & 0x80))
        return *at == '$';
    const char *next = at;
    uint32_t character = utf8_next(&next, end);
    return next > at + 1 && g_unichar_type(character) == G_UNICODE_CURRENCY_SYMBOL ? next - at : 0;
}

static TokenKind scan_number(Lexer *lexer) {
    if (*lexer->at == '0' && g_ascii_toupper(peek(lexer, 1)) == 'X') {
        for (lexer->at += 2; g_ascii_isxdigit(peek(lexer, 0));)
            lexer->at++;
        return TOKEN_BINARY;
    }
    size_t money = currency_size(lexer->at, lexer->end);
    lexer->at += money;
    skip_digits(lexer);
    bool point = peek(lexer, 0) == '.';
    lexer->at += point;
    skip_digits(lexer);
    if (money)
        return TOKEN_MONEY;
    size_t sign = peek(lexer, 1) == '+' || peek(lexer, 1) == '-';
    if (g_ascii_toupper(peek(lexer, 0)) != 'E' || !g_ascii_isdigit(peek(lexer, 1 + sign)))
        return point ? TOKEN_DECIMAL : TOKEN_INTEGER;
    lexer->at += 1 + sign;
    skip_digits(lexer);
    return TOKEN_FLOAT;
}

static bool is_keyword(const char *word, size_t size) {
    if (size < 2 || size > LONGEST_KEYWORD || !g_ascii_isalpha(*word))
        return false;
    char spaced[LONGEST_KEYWORD + 3] = " ";
    for (size_t i = 0; i < size; i++)
        spaced[i + 1] = upper_case(word[i]);
    spaced[size + 1] = ' ';
    return strstr(keywords[spaced[1] - 'A'], spaced) != NULL;
}

/* Any other name that starts with @@ is a variable's. */
static bool is_global(const char *word, size_t size) {
    static const char globals[] =
        "CONNECTIONS,CPU_BUSY,CURSOR_ROWS,DATEFIRST,DBTS,ERROR,FETCH_STATUS,IDENTITY,IDLE,IO_BUSY,LANGID,LANGUAGE,"
        "LOCK_TIMEOUT,MAX_CONNECTIONS,MAX_PRECISION,MICROSOFTVERSION,NESTLEVEL,OPTIONS,PACK_RECEIVED,PACK_SENT,"
        "PACKET_ERRORS,PROCID,REMSERVER,ROWCOUNT,SERVERNAME,SERVICENAME,SPID,TEXTSIZE,TIMETICKS,TOTAL_ERRORS,TOTAL_"
        "READ,"
        "TOTAL_WRITE,TRANCOUNT,VERSION,";
    char name[LONGEST_KEYWORD + 1] = "";
    if (size < 3 || size - 2 > LONGEST_KEYWORD || word[1] != '@')
        return false;
    return name_listed(memcpy(name, word + 2, size - 2), globals);
}

static void scan_word(Lexer *lexer, Token *token) {
    while (at_name_character(lexer))
        lexer->at++;
    size_t size = lexer->at - token->start;
    if (*token->start == '@') {
        token->kind = is_global(token->start, size) ? TOKEN_GLOBAL : TOKEN_VARIABLE;
        return;
    }
    token->kind = is_keyword(token->start, size) ? TOKEN_KEYWORD : TOKEN_WORD;
    token->initial = upper_case(*token->start);
}

static bool check_name(Lexer *lexer, const Token *token) {
    size_t quotes = token->kind == TOKEN_QUOTED ? 2 : 0, size = lexer->at - token->start;
    if (size == quotes || (quotes && memchr(token->start, 0, size)))
        return error_set_at(lexer->error, token->line, ERR_EMPTY_NAME, "A name cannot be empty or hold a NUL.");
    if (size - quotes <= NAME_MAX_CHARACTERS || g_utf8_strlen(token->start, size) - quotes <= NAME_MAX_CHARACTERS)
        return true;
    return error_set_at(lexer->error, token->line, ERR_NAME_TOO_LONG, "A name has more than %d characters.",
                        NAME_MAX_CHARACTERS);
}

static void pair_parentheses(Lexer *lexer, Token *token) {
    if (token->initial == '(') {
        token->span = lexer->open;
        lexer->open = lexer->count;
    } else if (token->initial == ')' && lexer->open != NO_PARENTHESIS) {
        Token *opening = &lexer->tokens[lexer->open];
        lexer->open = opening->span;
        opening->span = token - opening;
    }
}

static bool scan_token(Lexer *lexer, Token *token) {
    char c = *lexer->at;
    size_t currency = currency_size(lexer->at, lexer->end), point = peek(lexer, currency) == '.';
    if (g_ascii_isdigit(peek(lexer, currency + point))) {
        token->kind = scan_number(lexer);
        return true;
    }
    if (c == '\'' || (c == '"' && lexer->quoted_identifier_off))
        return scan_quoted(lexer, token, TOKEN_STRING);
    if (c == '[' || c == '"')
        return scan_quoted(lexer, token, TOKEN_QUOTED) && check_name(lexer, token);
    if (upper_case(c) == 'N' && peek(lexer, 1) == '\'') {
        lexer->at++;
        return scan_quoted(lexer, token, TOKEN_NATIONAL_STRING);
    }
    if (at_name_character(lexer)) {
        scan_word(lexer, token);
        return check_name(lexer, token);
    }
    token->kind = TOKEN_SYMBOL;
    token->initial = *lexer->at++;
    pair_parentheses(lexer, token);
    return true;
}

static bool is_word(const Token *token, const char *word) {
    return token->initial == *word && token->size == strlen(word) &&
           !g_ascii_strncasecmp(token->start, word, token->size);
}

/* SET QUOTED_IDENTIFIER takes effect where it is read, whether or not it runs. */
static void follow_quoted_identifier(Lexer *lexer, const Token *token) {
    if (token->initial == 'O' && lexer->count > 1 && is_word(token - 1, "QUOTED_IDENTIFIER") &&
        is_word(token - 2, "SET"))
        lexer->quoted_identifier_off = is_word(token, "OFF");
}

static bool scan_all(Lexer *lexer) {
    for (;; lexer->count++) {
        if (!skip_space(lexer))
            return false;
        if (lexer->count > MOST_TOKENS)
            return error_set_at(lexer->error, lexer->line, ERR_PLAN_TOO_COMPLEX,
                                "The batch has more than %d words, values and symbols. Split it.", MOST_TOKENS);
        if (lexer->count == lexer->capacity) {
            lexer->capacity = MAX(256, lexer->capacity * 2);
            lexer->tokens = g_renew(Token, lexer->tokens, lexer->capacity);
        }
        Token *token = &lexer->tokens[lexer->count];
        *token = (Token){.start = lexer->at, .line = lexer->line};
        if (lexer->at == lexer->end)
            return true;
        if (!scan_token(lexer, token))
            return false;
        token->size = lexer->at - token->start;
        follow_quoted_identifier(lexer, token);
    }
}

Token *tokenize(Text source, bool quoted_identifier_off, size_t *count, Error *error) {
    Lexer lexer = {source.data,           source.data + source.size, 1,
                   quoted_identifier_off, .open = NO_PARENTHESIS,    .error = error};
    if (!scan_all(&lexer)) {
        g_free(lexer.tokens);
        return NULL;
    }
    while (lexer.open != NO_PARENTHESIS) {
        Token *unclosed = &lexer.tokens[lexer.open];
        lexer.open = unclosed->span;
        unclosed->span = 0;
    }
    *count = lexer.count + 1;
    return lexer.tokens;
}

static Text unquote(Arena *arena, const char *start, size_t size, bool is_string) {
    const char *end = start + size - 1;
    char *value = arena_alloc(arena, size), *out = value;
    for (const char *at = start + 1; at < end; at++) {
        /* A backslash at the end of a line joins it to the next. */
        if (is_string && *at == '\\' && at[1 + (at[1] == '\r')] == '\n') {
            at += 1 + (at[1] == '\r');
            continue;
        }
        *out++ = *at;
        at += *at == *end;
    }
    *out = 0;
    return (Text){value, out - value};
}

static Text decode_hex(Arena *arena, const char *digits, size_t count) {
    size_t size = (count + 1) / 2;
    char *bytes = arena_zeroed(arena, size + 1);
    for (size_t i = 0, place = count % 2; i < count; i++, place++)
        bytes[place / 2] |= g_ascii_xdigit_value(digits[i]) << (place % 2 ? 0 : 4);
    return (Text){bytes, size};
}

Text token_value(Arena *arena, const Token *token) {
    size_t prefix = token->kind == TOKEN_MONEY ? currency_size(token->start, token->start + token->size)
                                               : token->kind == TOKEN_NATIONAL_STRING;
    Text text = {token->start + prefix, token->size - prefix};
    if (token->kind == TOKEN_QUOTED || token->kind == TOKEN_STRING || token->kind == TOKEN_NATIONAL_STRING)
        return unquote(arena, text.data, text.size, token->kind != TOKEN_QUOTED);
    if (token->kind == TOKEN_BINARY)
        return decode_hex(arena, text.data + 2, text.size - 2);
    return (Text){arena_string(arena, text), text.size};
}
