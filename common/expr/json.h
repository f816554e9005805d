/* json.h: finds values in JSON text. It builds no tree: values are slices, so numbers stay as they were written. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"
#include "common/expr/strings.h"

/* The numbers are those of OPENJSON's `type`. */
typedef enum { JSON_NULL, JSON_STRING, JSON_NUMBER, JSON_BOOLEAN, JSON_ARRAY, JSON_OBJECT } JsonKind;

/* The kind of a value that is known to be valid. */
JsonKind json_kind(Text value);
static inline bool json_is_container(Text value) { return json_kind(value) >= JSON_ARRAY; }

/* Checks a whole document, and gives its value without the space around it. `error` may be NULL. */
MUST_CHECK bool json_check(Text document, bool allows_scalar, Text *value, Error *error);

/* A string's characters, with no quotes or escapes. Any other value is returned as it is. */
Text json_unquote(Arena *arena, Text value);

/* Adds text with the escapes that a JSON string needs, and no quotes. */
void json_escape(Builder *builder, Text text);

typedef struct {
    Text key; /* in quotes; empty for an element of an array */
    Text value;
} JsonMember;

/* Steps through a valid array or object. Start with a zeroed member. False at the end. */
bool json_next(Text container, JsonMember *member);

typedef struct {
    bool is_index;
    Text key;
    uint64_t index;
} JsonStep;

typedef struct {
    bool is_strict, appends;
    LIST(JsonStep) steps;
} JsonPath;

MUST_CHECK bool json_path_parse(Arena *arena, Text text, bool may_append, JsonPath *path, Error *error);

/* Follows the first `step_count` steps. If they lead nowhere, `found->value.data` is NULL.
 * As in SQL Server, the text after the value that is found is not checked. `error` may be NULL. */
MUST_CHECK bool json_find(Arena *arena, Text document, const JsonPath *path, uint32_t step_count, JsonMember *found,
                          Error *error);

/* Says that a strict path leads nowhere. Returns false. */
bool error_json_missing(Error *error);
