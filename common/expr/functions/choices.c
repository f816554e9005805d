/* choices.c: functions that pick one of their arguments. Most are another way to write CASE. */
#include "common/expr/build.h"
#include "common/expr/function.h"
#include "common/types/text.h"

static bool become(Binding *binding, const Expr *expr) {
    binding->instead = expr;
    return expr != NULL;
}

static bool bind_isnull(Binding *binding) {
    const Expr **args = binding->args;
    if (args[0]->type.id == TYPE_NULL)
        return become(binding, args[1]->type.id == TYPE_NULL ? expr_null(binding->arena, type_of(TYPE_INT)) : args[1]);
    if (!binding_convert(binding, 1, args[0]->type))
        return false;
    Expr draft = {EXPR_COALESCE, args[0]->type, .collation_label = args[0]->collation_label, .arg_count = 2};
    return become(binding, expr_with_args(binding->arena, &draft, args));
}

static bool bind_coalesce(Binding *binding) {
    return become(binding, expr_coalesce(binding->arena, binding->args, binding->count, binding->error));
}

static bool bind_iif(Binding *binding) {
    if (binding->args[0]->type.id != TYPE_BOOLEAN)
        return error_set(binding->error, ERR_CONDITION_EXPECTED, "The first argument of IIF must be a condition.");
    return become(binding, expr_case(binding->arena, binding->args, 3, binding->error));
}

static bool bind_nullif(Binding *binding) {
    const Expr *value = binding->args[0];
    if (value->type.id == TYPE_NULL)
        return error_set(binding->error, ERR_NULLIF_NULL, "The first argument of NULLIF cannot be the NULL constant.");
    const Expr *args[] = {expr_compare(binding->arena, COMPARE_EQ, value, binding->args[1], binding->error),
                          expr_null(binding->arena, type_of(TYPE_NULL)), value};
    return args[0] && become(binding, expr_case(binding->arena, args, 3, binding->error));
}

static bool bind_choose(Binding *binding) {
    uint32_t count = 0;
    const Expr **args = RAW_ARRAY(binding->arena, const Expr *, 2 * binding->count);
    for (uint32_t i = 1; i < binding->count; i++) {
        args[count] = expr_compare(binding->arena, COMPARE_EQ, binding->args[0],
                                   expr_integer(binding->arena, TYPE_INT, i), binding->error);
        if (!args[count++])
            return false;
        args[count++] = binding->args[i];
    }
    args[count++] = expr_null(binding->arena, type_of(TYPE_NULL));
    return become(binding, expr_case(binding->arena, args, count, binding->error));
}

static bool bind_extreme(Binding *binding) {
    if (!expr_common_type(binding->args, binding->count, &binding->type, binding->error))
        return false;
    for (uint32_t i = 0; i < binding->count; i++)
        binding->args[i] = expr_convert(binding->arena, binding->args[i], binding->type, CAST_IMPLICIT);
    return true;
}

static bool extreme_row(Call *call, const Value *args, Value *result) {
    *result = args[0];
    for (uint32_t i = 1; i < call_count(call); i++)
        if (!args[i].is_null &&
            (result->is_null || value_compare(call->expr->type, args[i], *result) * call_variant(call) > 0))
            *result = args[i];
    return true;
}

static bool raise_row(Call *call, const Value *args, Value *result UNUSED) {
    Text message = args[1].is_null ? TEXT("") : args[1].text;
    message = text_prefix(type_of(TYPE_VARCHAR), message, sizeof call->error->message);
    return error_set(call->error, (int32_t)args[0].integer, "%.*s", (int)message.size, message.data);
}

const Function CHOICE_FUNCTIONS[] = {
    {"isnull", "aa", .bind = bind_isnull},
    {"coalesce", "aa*", .bind = bind_coalesce},
    {"iif", "aaa", .bind = bind_iif},
    {"nullif", "aa", .bind = bind_nullif},
    {"choose", "ia*", .bind = bind_choose},
    {"greatest", "a*", {0}, TAKES_NULL, extreme_row, bind_extreme, .variant = 1},
    {"least", "a*", {0}, TAKES_NULL, extreme_row, bind_extreme, .variant = -1},
    {RAISE_NAME, "it", {TYPE_INT}, FAILS | TAKES_NULL | NEVER_NULL, raise_row},
    {0},
};
