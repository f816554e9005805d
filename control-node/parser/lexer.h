/* lexer.h: T-SQL text to tokens. */
#pragma once
#include "common/base/arena.h"
#include "common/base/error.h"

typedef enum {
    TOKEN_END,
    TOKEN_SYMBOL,  /* always one character: T-SQL allows a space inside <= */
    TOKEN_KEYWORD, /* a reserved word */
    TOKEN_WORD,
    TOKEN_QUOTED, /* [name] or "name" */
    TOKEN_VARIABLE,
    TOKEN_GLOBAL, /* @@name */
    TOKEN_INTEGER,
    TOKEN_DECIMAL,
    TOKEN_FLOAT,
    TOKEN_MONEY,
    TOKEN_STRING,
    TOKEN_NATIONAL_STRING,
    TOKEN_BINARY,
} TokenKind;

typedef struct {
    const char *start;
    uint32_t size, line;
    uint32_t span; /* from an opening parenthesis to its closing one, in tokens; 0 if it has none */
    uint8_t kind;
    char initial; /* in upper case, for a symbol, keyword or word; else 0 */
} Token;

/* The last of the `*count` tokens is a TOKEN_END. Free them with g_free. NULL on an error. */
Token *tokenize(Text source, bool quoted_identifier_off, size_t *count, Error *error);

/* What the token stands for, terminated: without quotes or a $, and a binary literal as its bytes. */
Text token_value(Arena *arena, const Token *token);

static inline char upper_case(char c) { return c >= 'a' && c <= 'z' ? (char)(c - 'a' + 'A') : c; }
