/* json_functions.c: functions that read, change and make JSON. */
#include "common/expr/build.h"
#include "common/expr/json.h"
#include "common/types/collation.h"
#include "common/types/format.h"
#include "common/types/variant.h"

#include <glib.h>

#define JSON_TYPE                                                                                                      \
    { TYPE_NVARCHAR, .length = LENGTH_MAX }

/* The second argument as a path, parsed once if it is a constant. NULL on an error. */
static const JsonPath *call_path(Call *call, const Value *args, bool may_append) {
    static const JsonPath WHOLE = {0};
    if (call_count(call) < 2)
        return &WHOLE;
    if (*call->state)
        return *call->state;
    bool lasts = expr_is_constant(call->expr->args[1]);
    JsonPath path;
    if (!json_path_parse(lasts ? call->lasting : call->arena, args[1].text, may_append, &path, call->error))
        return NULL;
    JsonPath *kept = arena_copy(lasts ? call->lasting : call->arena, &path, sizeof path);
    *call->state = lasts ? kept : NULL;
    return kept;
}

enum { WANTS_SCALAR, WANTS_CONTAINER };

static bool extract_row(Call *call, const Value *args, Value *result) {
    const JsonPath *path = call_path(call, args, false);
    JsonMember found;
    if (!path || !json_find(call->arena, args[0].text, path, path->steps.count, &found, call->error))
        return false;
    if (!found.value.data)
        return path->is_strict ? error_json_missing(call->error) : give_null(result);
    if (json_kind(found.value) == JSON_NULL)
        return give_null(result);
    bool wants_container = call_variant(call) == WANTS_CONTAINER;
    if (json_is_container(found.value) != wants_container)
        return !path->is_strict ? give_null(result)
                                : error_set(call->error, wants_container ? ERR_JSON_NOT_CONTAINER : ERR_JSON_NOT_SCALAR,
                                            "%s cannot be found in the specified JSON path.",
                                            wants_container ? "Object or array" : "Scalar value");
    Text text = json_unquote(call->arena, found.value);
    if (give_string(call, text, result) && result->text.size == text.size)
        return true;
    return !path->is_strict ? give_null(result)
                            : error_set(call->error, ERR_JSON_TRUNCATED,
                                        "The string value in the specified JSON path would be truncated.");
}

static bool path_exists_row(Call *call, const Value *args, Value *result) {
    const JsonPath *path = call_path(call, args, false);
    JsonMember found;
    result->integer =
        path && json_find(call->arena, args[0].text, path, path->steps.count, &found, NULL) && found.value.data;
    return path != NULL;
}

/* A bit for each kind of value that ISJSON's second argument accepts. */
static uint32_t accepted_kinds(Text name) {
    if (text_is_word(name, "scalar"))
        return 1 << JSON_STRING | 1 << JSON_NUMBER;
    if (text_is_word(name, "value"))
        return UINT32_MAX;
    return text_is_word(name, "array") ? 1 << JSON_ARRAY : text_is_word(name, "object") ? 1 << JSON_OBJECT : 0;
}

static bool bind_isjson(Binding *binding) {
    const Expr *kind = binding->args[binding->count - 1];
    return binding->count == 1 ||
           (expr_is_constant(kind) && !kind->value.is_null && accepted_kinds(kind->value.text)) ||
           error_set(binding->error, ERR_BAD_DATE_PART, "The type in ISJSON must be VALUE, ARRAY, OBJECT or SCALAR.");
}

static bool isjson_row(Call *call, const Value *args, Value *result) {
    Text value;
    result->integer = json_check(args[0].text, call_count(call) > 1, &value, NULL) &&
                      (call_count(call) == 1 || accepted_kinds(args[1].text) >> json_kind(value) & 1);
    return true;
}

static void add_quoted(Builder *out, Text text) {
    builder_add(out, TEXT("\""));
    json_escape(out, text);
    builder_add(out, TEXT("\""));
}

/* Any value as FOR JSON writes it. */
static bool encode_row(Call *call, const Value *args, Value *result) {
    enum { ISO_STYLE = 126, ALL_PLACES_STYLE = 2 };
    Type type = call_type(call, 0);
    Value value = type.id == TYPE_VARIANT ? variant_value(args[0].text, &type) : args[0];
    Builder out = {call->arena};
    char plain[FORMAT_BYTES];
    if (type.id == TYPE_BIT || type.id == TYPE_BOOLEAN) {
        builder_add(&out, value.integer ? TEXT("true") : TEXT("false"));
    } else if (type_is_number(type)) {
        int style = type_is_integer(type) || type.id == TYPE_DECIMAL ? STYLE_DEFAULT : ALL_PLACES_STYLE;
        builder_add(&out, (Text){plain, format_value(plain, type, value, type.id == TYPE_REAL ? 1 : style)});
    } else if (type_is_binary(type)) {
        g_autofree char *encoded = g_base64_encode((const guchar *)value.text.data, value.text.size);
        add_quoted(&out, text_of(encoded));
    } else if (type_is_text(type)) {
        add_quoted(&out, value.text);
    } else {
        add_quoted(&out,
                   (Text){plain, format_value(plain, type, value, type_is_temporal(type) ? ISO_STYLE : STYLE_DEFAULT)});
    }
    result->text = builder_text(&out);
    return true;
}

static bool encode_argument(Binding *binding, uint32_t index) {
    if (!binding->args[index]->is_json)
        binding->args[index] = expr_call(binding->arena, "json text", &binding->args[index], 1, binding->error);
    return binding->args[index] != NULL;
}

static bool bind_modify(Binding *binding) { return encode_argument(binding, 2); }

static bool give_spliced(const Call *call, Text document, Text old, Text new, Value *result) {
    Builder out = {call->arena};
    builder_add(&out, text_between(document.data, old.data));
    builder_add(&out, new);
    builder_add(&out, text_between(text_end(old), text_end(document)));
    result->text = builder_text(&out);
    return true;
}

/* `key` is NULL for an array. */
static bool give_extended(const Call *call, Text document, Text container, const Text *key, Text value, Value *result) {
    Builder added = {call->arena};
    builder_add(&added, json_next(container, &(JsonMember){0}) ? TEXT(",") : TEXT(""));
    if (key) {
        add_quoted(&added, *key);
        builder_add(&added, TEXT(":"));
    }
    builder_add(&added, value);
    return give_spliced(call, document, (Text){text_end(container) - 1, 0}, builder_text(&added), result);
}

/* A member, with the comma before it, or else the one after it. */
static Text member_with_comma(Text object, JsonMember member) {
    const char *start = member.key.data, *end = text_end(member.value);
    const char *before = memrchr(object.data, ',', (size_t)(start - object.data));
    const char *after = memchr(end, ',', (size_t)(text_end(object) - end));
    return before ? text_between(before, end) : text_between(start, after ? after + 1 : end);
}

static bool modify_row(Call *call, const Value *args, Value *result) {
    if (args[0].is_null || args[1].is_null)
        return give_null(result);
    const JsonPath *path = call_path(call, args, true);
    Text document = result->text = args[0].text, value = args[2].is_null ? TEXT("null") : args[2].text, whole;
    if (!path || !json_check(document, false, &whole, call->error))
        return false;
    uint32_t count = path->steps.count;
    if (count == 0 && !path->appends)
        return error_set(call->error, ERR_JSON_PATH, "The path of JSON_MODIFY must name a property or an element.");
    JsonMember found, parent;
    if (!json_find(call->arena, document, path, count, &found, call->error) ||
        !json_find(call->arena, document, path, count - (count > 0), &parent, call->error))
        return false;
    if (found.value.data && path->appends) {
        if (json_kind(found.value) == JSON_ARRAY)
            return give_extended(call, document, found.value, NULL, value, result);
        return !path->is_strict ||
               error_set(call->error, ERR_JSON_NOT_ARRAY, "Array cannot be found in the specified JSON path.");
    }
    bool deletes = args[2].is_null && !path->is_strict && !path->appends;
    if (found.value.data)
        return deletes && found.key.size
                   ? give_spliced(call, document, member_with_comma(parent.value, found), TEXT(""), result)
                   : give_spliced(call, document, found.value, value, result);
    if (path->is_strict)
        return error_json_missing(call->error);
    const JsonStep *last = &path->steps.items[count - 1];
    if (deletes || last->is_index || !parent.value.data || json_kind(parent.value) != JSON_OBJECT)
        return true;
    if (path->appends)
        value = text_of(arena_printf(call->arena, "[%.*s]", (int)value.size, value.data));
    return give_extended(call, document, parent.value, &last->key, value, result);
}

enum { HAS_KEYS = 1, KEEPS_NULLS = 2 };

static bool bind_container(Binding *binding) {
    bool has_keys = binding->function->variant & HAS_KEYS;
    if (has_keys && binding->count % 2)
        return error_set(binding->error, ERR_ARGUMENT_COUNT, "JSON_OBJECT requires a value for each key.");
    for (uint32_t i = 0; i < binding->count; i++)
        if (!(has_keys && i % 2 == 0 ? binding_convert(binding, i, binding->type) : encode_argument(binding, i)))
            return false;
    return true;
}

static bool container_row(Call *call, const Value *args, Value *result) {
    bool has_keys = call_variant(call) & HAS_KEYS;
    Builder out = {call->arena};
    builder_add(&out, has_keys ? TEXT("{") : TEXT("["));
    for (uint32_t i = has_keys; i < call_count(call); i += 1 + has_keys) {
        if (has_keys && args[i - 1].is_null)
            return error_set(call->error, ERR_JSON_NULL_KEY, "A key of JSON_OBJECT cannot be NULL.");
        if (args[i].is_null && !(call_variant(call) & KEEPS_NULLS))
            continue;
        builder_add(&out, out.size > 1 ? TEXT(",") : TEXT(""));
        if (has_keys) {
            add_quoted(&out, args[i - 1].text);
            builder_add(&out, TEXT(":"));
        }
        builder_add(&out, args[i].is_null ? TEXT("null") : args[i].text);
    }
    builder_add(&out, has_keys ? TEXT("}") : TEXT("]"));
    result->text = builder_text(&out);
    return true;
}

static bool string_escape_row(Call *call, const Value *args, Value *result) {
    if (!text_is_word(args[1].text, "json"))
        return error_set(call->error, ERR_BAD_ESCAPE_TYPE, "The second argument of STRING_ESCAPE must be 'json'.");
    Builder out = {call->arena};
    json_escape(&out, args[0].text);
    result->text = builder_text(&out);
    return true;
}

enum { READS = FAILS | GIVES_NULL, MAKES = MAKES_JSON | TAKES_NULL | NEVER_NULL };

const Function JSON_FUNCTIONS[] = {
    {"json_value", "tt", {TYPE_NVARCHAR, .length = 4000}, READS, extract_row, .variant = WANTS_SCALAR},
    {"json_field", "tt", JSON_TYPE, READS, extract_row, .variant = WANTS_SCALAR},
    {"json_query", "t|t", JSON_TYPE, READS | MAKES_JSON, extract_row, .variant = WANTS_CONTAINER},
    {"json_path_exists", "tt", {TYPE_INT}, FAILS, path_exists_row},
    {"isjson", "t|t", {TYPE_INT}, 0, isjson_row, bind_isjson},
    {"json_modify", "tta", JSON_TYPE, FAILS | TAKES_NULL | MAKES_JSON, modify_row, bind_modify},
    {"json_object", "|a*", JSON_TYPE, FAILS | MAKES, container_row, bind_container, .variant = HAS_KEYS | KEEPS_NULLS},
    {"json_object absent", "|a*", JSON_TYPE, FAILS | MAKES, container_row, bind_container, .variant = HAS_KEYS},
    {"json_array", "|a*", JSON_TYPE, MAKES, container_row, bind_container},
    {"json_array null", "|a*", JSON_TYPE, MAKES, container_row, bind_container, .variant = KEEPS_NULLS},
    {"json text", "a", JSON_TYPE, MAKES_JSON, encode_row},
    {"string_escape", "tt", JSON_TYPE, FAILS, string_escape_row},
    {0},
};
