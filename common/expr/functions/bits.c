/* bits.c: functions on the bits of an integer or a binary value. Bit 0 is the lowest of the last byte. */
#include "common/expr/function.h"
#include "common/types/convert.h"
#include "common/types/lookup.h"

static bool bind_bits(Binding *binding) {
    if (binding->args[0]->type.id == TYPE_NULL && !binding_convert(binding, 0, type_of(TYPE_INT)))
        return false;
    Type type = binding->args[0]->type;
    binding->type = binding->type.id == TYPE_NULL ? type : binding->type;
    return (type_is_integer(type) && type.id != TYPE_BIT) || type_is_binary(type) || binding_refuse(binding, 0);
}

static Type binary_type(Type type) {
    return type_is_binary(type) ? type : (Type){TYPE_BINARY, .length = type_max_bytes(type)};
}

/* An integer is taken as its bytes, high first. Neither conversion can fail. */
static Text bytes_of(const Call *call, Value value) {
    Conversion conversion = {call_type(call, 0), binary_type(call_type(call, 0)), STYLE_DEFAULT};
    return value_convert(call->arena, &conversion, value, &value, NULL) ? value.text : TEXT("");
}

static bool give_bytes(const Call *call, Text bytes, Value *result) {
    Conversion conversion = {binary_type(call->expr->type), call->expr->type, STYLE_DEFAULT};
    return value_convert(call->arena, &conversion, (Value){.text = bytes}, result, call->error);
}

static bool bit_count_row(Call *call, const Value *args, Value *result) {
    Text bytes = bytes_of(call, args[0]);
    for (size_t i = 0; i < bytes.size; i++)
        result->integer += __builtin_popcount((uint8_t)bytes.data[i]);
    return true;
}

static bool check_place(const Call *call, Text bytes, int64_t place) {
    return (uint64_t)place < 8 * bytes.size ||
           error_set(call->error, ERR_BIT_PLACE, "The bit offset passed to %s must be from 0 to %lld.",
                     call->expr->function->name, 8 * (long long)bytes.size - 1);
}

/* The byte that is `index` from the last, or 0 outside the value. */
static uint32_t low_byte(Text bytes, int64_t index) {
    return (uint64_t)index < bytes.size ? (uint8_t)bytes.data[bytes.size - 1 - (size_t)index] : 0;
}

static bool get_bit_row(Call *call, const Value *args, Value *result) {
    Text bytes = bytes_of(call, args[0]);
    result->integer = low_byte(bytes, args[1].integer / 8) >> (args[1].integer & 7) & 1;
    return check_place(call, bytes, args[1].integer);
}

static bool set_bit_row(Call *call, const Value *args, Value *result) {
    Text bytes = bytes_of(call, args[0]);
    int64_t place = args[1].integer, bit = call_count(call) > 2 ? args[2].integer : 1;
    if (!check_place(call, bytes, place))
        return false;
    if (bit != 0 && bit != 1)
        return error_set(call->error, ERR_BIT_VALUE, "The value passed to set_bit must be 0 or 1.");
    char *copy = arena_copy(call->arena, bytes.data, bytes.size), *byte = &copy[bytes.size - 1 - (size_t)place / 8];
    *byte = (char)((*byte & ~(1 << place % 8)) | bit << place % 8);
    return give_bytes(call, (Text){copy, bytes.size}, result);
}

/* The variant is 1 for left and -1 for right. Zeros come in at either end. */
static bool shift_row(Call *call, const Value *args, Value *result) {
    Text bytes = bytes_of(call, args[0]);
    int64_t bits = 8 * (int64_t)bytes.size, left = MAX(MIN(args[1].integer, bits), -bits) * call_variant(call);
    char *out = arena_alloc(call->arena, bytes.size);
    for (int64_t i = 0; i < (int64_t)bytes.size; i++) {
        int64_t from = 8 * i - left;
        out[bytes.size - 1 - (size_t)i] =
            (char)((low_byte(bytes, (from >> 3) + 1) << 8 | low_byte(bytes, from >> 3)) >> (from & 7));
    }
    return give_bytes(call, (Text){out, bytes.size}, result);
}

const Function BIT_FUNCTIONS[] = {
    {"bit_count", "a", {TYPE_BIGINT}, 0, bit_count_row, bind_bits},
    {"get_bit", "al", {TYPE_BIT}, FAILS, get_bit_row, bind_bits},
    {"set_bit", "al|l", {0}, FAILS, set_bit_row, bind_bits},
    {"left_shift", "al", {0}, 0, shift_row, bind_bits, .variant = 1},
    {"right_shift", "al", {0}, 0, shift_row, bind_bits, .variant = -1},
    {"<<", "al", {0}, 0, shift_row, bind_bits, .variant = 1},
    {">>", "al", {0}, 0, shift_row, bind_bits, .variant = -1},
    {0},
};
