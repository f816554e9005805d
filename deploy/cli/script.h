/* script.h: gathers lines of SQL into batches. It knows just enough T-SQL to tell code from strings and comments. */
#pragma once
#include <glib.h>

#include "common/base/error.h"

typedef struct {
    GString *batch;
    uint32_t first_line; /* of the batch in the whole input, from 1 */
    uint32_t lines_read;
    char closing_quote; /* of the string or quoted name that is open, or 0 */
    int comment_depth;
    int block_depth;   /* parentheses, BEGIN and CASE */
    bool after_begin;  /* the next word says whether BEGIN opened a block or a transaction */
    bool after_create; /* the next word says what is being defined */
    bool needs_go;     /* it declares variables or defines a routine, so a semicolon does not end it */
    bool has_code, ends_with_semicolon;
} Script;

void script_init(Script *script);
void script_free(Script *script);

/* Takes a line without its end. If it is `GO [count]`, returns how often to run the batch; otherwise 0. */
uint32_t script_add_line(Script *script, const char *line);

/* Whether someone typing has finished: the last statement has its semicolon, and nothing is left open. */
bool script_looks_complete(const Script *script);

void script_next_batch(Script *script);

/* Whether the byte can be part of a keyword, a name or a number. */
bool script_is_in_word(char byte);

/* The text that -Q or -i name, else standard input, as UTF-8 for g_free. UTF-16 is known by its byte order mark. */
char *script_read(const char *query, const char *path, Error *error);

/* Calls `run` for each batch that holds code, until it returns false. Changes `text`. */
bool script_for_each_batch(char *text, bool (*run)(const Script *script, void *context), void *context);
