/* stand_ins.c: sp_use_stand_in. */
#include "control-node/commands/job.h"

static const Object *table_named(CommandContext *context, const char *text) {
    AstName name;
    const Object *object =
        parse_name(context->arena, text_of(text), &name) ? transaction_find(context->transaction, name) : NULL;
    return object && object->kind == OBJECT_TABLE ? object : NULL;
}

static bool same_columns(const Table *a, const Table *b) {
    for (uint32_t i = 0; i < a->columns.count && a->columns.count == b->columns.count; i++)
        if (!type_equal(a->columns.items[i].type, b->columns.items[i].type) ||
            !names_equal(a->columns.items[i].name, b->columns.items[i].name))
            return false;
    return a->columns.count == b->columns.count;
}

bool command_use_stand_in(CommandContext *context, const char *table_name, const char *copy_name, Error *error) {
    const Object *table = table_named(context, table_name), *copy = table_named(context, copy_name);
    if (!table || object_is_temporary(table) || !copy || !object_is_temporary(copy) || *copy->name != '#' ||
        !same_columns(&table->table, &copy->table))
        return error_set(error, ERR_BAD_PROCEDURE_ARGUMENT,
                         "sp_use_stand_in needs a table, and a #temp table with the same columns.");
    if (!access_require(context->transaction, PERMISSION_CONTROL, table, error))
        return false;
    transaction_use_stand_in(context->transaction, table->id, copy->name);
    return true;
}
