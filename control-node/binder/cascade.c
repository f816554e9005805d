/* cascade.c: ON DELETE and ON UPDATE with CASCADE, SET NULL or SET DEFAULT: a change of the child, joined from the
 * parent's changed rows. */
#include "control-node/binder/writing.h"

static bool follows_update(const Change *parent, const ForeignKeyRule *key) {
    return key->on_update != FOLLOW_NO_ACTION && any_assigned(parent->assigned, key->parent_columns);
}

static bool follows_delete(const Change *parent, const ForeignKeyRule *key) {
    return parent->removes_rows && key->on_delete != FOLLOW_NO_ACTION;
}

bool change_cascades(const Change *change) {
    FOR_EACH (key, change->rules->children)
        if (follows_update(change, key) || follows_delete(change, key))
            return true;
    return false;
}

/* The parent's removed rows, as the child reads them. */
typedef struct {
    Rel *rel;
    const Expr **old_key, **new_key;
    const Expr *updated; /* and not deleted */
} Removed;

static Removed read_removed(Change *parent, Tap *tap, const ForeignKeyRule *key) {
    uint32_t count = key->parent_columns.count;
    const Expr **values = RAW_ARRAY(parent->binder->arena, const Expr *, 2 * count + 1);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t position = key->parent_columns.items[i];
        values[i] = parent->old_row[position];
        values[count + i] = (parent->new_row ? parent->new_row : parent->old_row)[position];
    }
    values[2 * count] = parent->stores;
    Rel *rel = tap_read(parent->binder, tap, parent->removes, values, 2 * count + 1);
    return (Removed){rel, values, values + count, values[2 * count]};
}

static const Expr *followed_value(Change *child, FollowAction action, uint32_t position, const Expr *new_value) {
    if (action == FOLLOW_SET_DEFAULT)
        return default_value(child, position);
    return stored_value(child, position,
                        action == FOLLOW_SET_NULL ? expr_null(child->binder->arena, new_value->type) : new_value);
}

static bool follow_key(Change *child, const ForeignKeyRule *key, const Removed *removed) {
    Binder *binder = child->binder;
    uint32_t count = child->object->table->columns.count;
    child->new_row = arena_copy(binder->arena, child->old_row, count * sizeof *child->old_row);
    child->assigned = NEW_ARRAY(binder->arena, bool, count);
    for (uint32_t i = 0; i < key->child_columns.count; i++) {
        uint32_t position = key->child_columns.items[i];
        const Expr *on_delete = followed_value(child, key->on_delete, position, removed->old_key[i]);
        const Expr *on_update = followed_value(child, key->on_update, position, removed->new_key[i]);
        child->assigned[position] = true;
        if (!on_delete || !(child->new_row[position] = make_if(binder, removed->updated, on_update, on_delete)))
            return false;
    }
    return change_complete_row(child);
}

static bool emit_cascade(Change *parent, Tap *tap, const ForeignKeyRule *key) {
    Binder *binder = parent->binder;
    const BindObject *table = require_object(binder, key->child, ACCESS_CHANGE, 0);
    Change child;
    if (!table || !change_open(parent->writer, table, &child))
        return false;
    change_read_scan(&child, scan_table(binder, table->table).rel, false);
    Removed removed = read_removed(parent, tap, key);
    const Expr *matches = expr_boolean(binder->arena, true), *same_key = matches;
    for (uint32_t i = 0; i < key->child_columns.count; i++) {
        const Expr *reference = child.old_row[key->child_columns.items[i]];
        matches = make_and(binder, matches, make_compare(binder, COMPARE_EQ, reference, removed.old_key[i]));
        same_key =
            make_and(binder, same_key, make_compare(binder, COMPARE_SAME, removed.old_key[i], removed.new_key[i]));
    }
    bool on_update = follows_update(parent, key), on_delete = follows_delete(parent, key);
    const Expr *never = expr_boolean(binder->arena, false);
    const Expr *followed =
        make_or(binder, on_update ? make_and(binder, removed.updated, make_not(binder, same_key)) : never,
                on_delete ? make_not(binder, removed.updated) : never);
    if (!(matches = make_and(binder, matches, followed)))
        return false;
    child.rel = rel_join(binder->query, JOIN_KIND__INNER, child.scan, removed.rel, matches);
    child.removes = expr_boolean(binder->arena, true);
    child.removes_rows = on_delete && key->on_delete == FOLLOW_CASCADE;
    child.stores = !child.removes_rows ? child.removes : on_update ? removed.updated : never;
    return (child.stores == never || follow_key(&child, key, &removed)) &&
           change_emit(&child, NULL, NULL, (Scope){0}, (FieldList){0});
}

bool emit_cascades(Change *parent, Tap *tap) {
    FOR_EACH (key, parent->rules->children)
        if ((follows_update(parent, key) || follows_delete(parent, key)) && !emit_cascade(parent, tap, key))
            return false;
    return true;
}
