/* group_table.c: see group_table.h. */
#include "common/exec/group_table.h"

#include <string.h>

#include "common/exec/keys.h"
#include "common/vector/gather.h"

enum { MOST_TEXT_CODES = 1 << 17, MOST_TEXT_BYTES = 4 << 20, ENTRIES_PER_ROW = 256, FREE_FLAT_ROWS = 4096 };

/* Numbers the values of one text key, so that they can be packed. */
struct TextCodes {
    GroupTable values;
    uint64_t dictionary_id;
    BUFFER(int64_t) entry_codes; /* for that dictionary; negative until a row has named the entry */
    bool codes_are_same;         /* as the dictionary's own */
    uint64_t rows, looked_up;    /* all that were seen, and the texts that were hashed for them */
};

typedef struct {
    GroupTable *table;
    const Vector *const *keys;
} Adding;

GroupTable group_table_new(Arena *arena, const Type *types, uint32_t key_count) {
    return (GroupTable){.keys = row_store_new(arena, types, key_count),
                        .index = {.budget = arena->budget},
                        .fields = NEW_ARRAY(arena, KeyField, key_count),
                        .codes = NEW_ARRAY(arena, TextCodes *, key_count),
                        .arena = arena};
}

void group_table_reset(GroupTable *table) {
    table->expected = table->keys.rows;
    row_store_reset(&table->keys);
}

static void release_codes(GroupTable *table) {
    for (uint32_t i = 0; i < table->keys.column_count; i++) {
        TextCodes *codes = table->codes[i];
        if (!codes)
            continue;
        row_store_release(&codes->values.keys);
        word_index_free(&codes->values.index);
        BUFFER_FREE(codes->entry_codes, table->arena->budget);
        *codes = (TextCodes){.values = codes->values};
    }
}

void group_table_release(GroupTable *table) {
    release_codes(table);
    row_store_release(&table->keys);
    word_index_free(&table->index);
    table->expected = 0;
}

size_t group_table_bytes(const GroupTable *table) {
    return row_store_bytes(&table->keys) + word_index_bytes(&table->index);
}

static StoredKeys stored_keys(GroupTable *table) {
    return (StoredKeys){row_store_seal(&table->keys), table->keys.column_count};
}

static StoredKeys store_fresh(void *owner, const uint32_t *fresh, uint32_t count) {
    Adding *adding = owner;
    row_store_append_vectors(&adding->table->keys, adding->keys, fresh, count);
    return stored_keys(adding->table);
}

static void start_index(GroupTable *table, uint32_t rows) {
    word_index_start(&table->index, table->hashed ? ANY_WORD : table->highest,
                     MAX(MAX(table->expected, table->keys.rows), rows));
}

/* Groups often have keys that follow from others, as a name does from an id, and text is slow to hash. So the hash
 * takes in only as many text keys as have been needed to tell groups apart. Returns whether that is all. */
static bool hash_keys(const GroupTable *table, const Vector *const *keys, uint32_t rows, HashedKeys *hashed,
                      Arena *scratch) {
    uint32_t key_count = table->keys.column_count, count = 0, texts = 0;
    const Vector **chosen = RAW_ARRAY(scratch, const Vector *, key_count);
    for (uint32_t i = 0; i < key_count; i++)
        if (keys[i]->rep != REP_TEXT || texts++ < table->hashed_texts || (i + 1 == key_count && !count))
            chosen[count++] = keys[i];
    *hashed = (HashedKeys){keys, keys_hash(scratch, chosen, count, rows), rows};
    return count == key_count;
}

static void hash_more_texts(GroupTable *table) { table->hashed_texts += 1 + table->hashed_texts / 2; }

static void index_again(GroupTable *table, uint32_t rows, Arena *scratch);

static uint32_t *add_hashed(GroupTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch) {
    uint32_t *ids = RAW_ARRAY(scratch, uint32_t, rows);
    if (!table->keys.rows)
        start_index(table, rows);
    for (;;) {
        HashedKeys hashed;
        bool all = hash_keys(table, keys, rows, &hashed, scratch);
        if (hashed_keys_add(&table->index, hashed, !all, store_fresh, &(Adding){table, keys}, ids, scratch))
            return ids;
        hash_more_texts(table);
        index_again(table, rows, scratch);
    }
}

static void look_up_texts(TextCodes *codes, const Vector *texts, int64_t *out, Arena *scratch) {
    const uint32_t *ids = add_hashed(&codes->values, &texts, texts->count, scratch);
    for (size_t i = 0; i < texts->count; i++)
        out[i] = ids[i];
    codes->looked_up += texts->count;
}

/* A small dictionary is looked up whole. */
static void start_dictionary(TextCodes *codes, const Vector *entries, uint32_t rows, Arena *scratch) {
    int64_t *known = BUFFER_RESERVE(codes->entry_codes, entries->count, codes->values.arena->budget);
    codes->dictionary_id = entries->dictionary_id;
    codes->codes_are_same = entries->count <= rows;
    if (codes->codes_are_same)
        look_up_texts(codes, entries, known, scratch);
    else
        memset(known, 0xFF, entries->count * sizeof *known);
    for (int64_t i = 0; codes->codes_are_same && i < entries->count; i++)
        codes->codes_are_same = known[i] == i;
}

static void look_up_entries(TextCodes *codes, const Vector *key, Arena *scratch) {
    int64_t *known = codes->entry_codes.items, *found = RAW_ARRAY(scratch, int64_t, key->count);
    uint32_t *wanted = RAW_ARRAY(scratch, uint32_t, key->count), count = 0;
    for (size_t i = 0; i < key->count; i++) {
        int64_t *code = &known[wanted[count] = key->codes[i]];
        count += *code < 0;
        *code = MAX(*code, 0);
    }
    look_up_texts(codes, vector_gather(scratch, key->dictionary, wanted, count), found, scratch);
    for (size_t i = 0; i < count; i++)
        known[wanted[i]] = found[i];
    codes->looked_up -= count - count / 2; /* a large dictionary repays its first rows later */
}

VECTORIZED static void translate_codes(TextCodes *codes, const Vector *key, int64_t *restrict out, Arena *scratch) {
    const uint32_t *entries = key->codes;
    const int64_t *known = codes->entry_codes.items;
    size_t count = key->count;
    int64_t all = 0;
    if (codes->codes_are_same)
        for (size_t i = 0; i < count; i++)
            out[i] = entries[i];
    else
        for (size_t i = 0; i < count; i++)
            all |= out[i] = known[entries[i]];
    if (all >= 0)
        return;
    look_up_entries(codes, key, scratch);
    gather(out, known, sizeof *out, entries, key->count);
}

static TextCodes *codes_of(GroupTable *table, uint32_t key) {
    if (!table->codes[key]) {
        table->codes[key] = NEW(table->arena, TextCodes);
        table->codes[key]->values = group_table_new(table->arena, &table->keys.columns[key].vector.type, 1);
        table->codes[key]->values.hashed = true;
    }
    return table->codes[key];
}

static const Vector *coded_text(TextCodes *codes, const Vector *key, Arena *scratch) {
    const Vector *entries = key->form == FORM_DICTIONARY ? key->dictionary : NULL;
    bool known = entries && entries->dictionary_id && entries->dictionary_id == codes->dictionary_id;
    if (entries && !known && entries->count / ENTRIES_PER_ROW <= key->count) {
        start_dictionary(codes, entries, key->count, scratch);
        known = true;
    }
    int64_t *values;
    Vector *coded = vector_new(scratch, type_of(TYPE_BIGINT), REP_INT, key->count, &values);
    coded->nulls = key->nulls;
    if (known) {
        translate_codes(codes, key, values, scratch);
    } else if (key->form == FORM_CONSTANT) {
        look_up_texts(codes, vector_slice(scratch, key, 0, 1), values, scratch);
        coded->form = FORM_CONSTANT;
    } else {
        look_up_texts(codes, key, values, scratch);
    }
    codes->rows += key->count;
    coded->bounded = true;
    coded->max = codes->values.keys.rows - 1;
    return vector_flatten(scratch, coded);
}

/* Hashing all keys at once is cheaper than numbering the text of every row first. */
static bool codes_pay(const TextCodes *codes) {
    return codes->values.keys.rows <= MOST_TEXT_CODES && row_store_bytes(&codes->values.keys) <= MOST_TEXT_BYTES &&
           codes->looked_up <= FREE_FLAT_ROWS + codes->rows / 2;
}

/* The keys as bounded integers. NULL if one cannot be. */
static const Vector **as_integers(GroupTable *table, const Vector *const *keys, Arena *scratch) {
    const Vector **integers = RAW_ARRAY(scratch, const Vector *, table->keys.column_count);
    for (uint32_t i = 0; i < table->keys.column_count; i++) {
        const Vector *key = keys[i];
        if (key->rep == REP_WIDE && key->type.id == TYPE_DECIMAL) {
            const Vector *flat = vector_flatten(scratch, key);
            key = key_narrowed(scratch, flat);
            if (key->nulls && (!flat->nulls || memcmp(key->nulls, flat->nulls, key->count) != 0))
                return NULL;
        }
        if (key->rep != REP_INT && key->rep != REP_TEXT)
            return NULL;
        integers[i] = key->rep == REP_TEXT ? coded_text(codes_of(table, i), key, scratch) : key_bounded(scratch, key);
    }
    return integers;
}

/* Takes in a key, with room to spare on both sides, so that keys that keep growing are packed again but rarely. */
static void widen_field(KeyField *field, const Vector *key, bool first) {
    field->nullable |= key->nulls != NULL;
    Int128 min = field->min, max = min + field->span;
    if (key->bounded) {
        min = first ? key->min : MIN(min, key->min);
        max = first ? key->max : MAX(max, key->max);
    }
    Int128 needed = max - min + field->nullable;
    uint32_t bits = needed >> 62 ? 64 : bit_width((uint64_t)(needed + needed / 8));
    Int128 span = ((Int128)1 << bits) - 1 - field->nullable, lowered = min - (span - (max - min)) / 2;
    field->min = (int64_t)MAX(lowered, min >= 0 ? 0 : INT64_MIN);
    field->span = (uint64_t)span;
}

/* Returns whether any field changed. */
static bool widen_fields(GroupTable *table, const Vector **integers) {
    bool changed = !table->has_fields;
    for (uint32_t i = 0; i < table->keys.column_count; i++) {
        if (table->has_fields && key_field_holds(&table->fields[i], integers[i]))
            continue;
        widen_field(&table->fields[i], integers[i], !table->has_fields);
        changed = true;
    }
    table->has_fields = true;
    return changed;
}

/* One at a time, as ids must stay in order even where hashes collide. False if too many do, and more keys would help.
 */
static bool index_hashed(GroupTable *table, const Vector **keys, uint32_t count, Arena *scratch) {
    HashedKeys hashed;
    bool all = hash_keys(table, keys, count, &hashed, scratch);
    uint32_t collisions = 0, id, fresh;
    for (uint32_t i = 0; i < count; i++)
        for (uint64_t hash = hashed.hashes[i]; !word_index_add(&table->index, &hash, 1, &id, &fresh, scratch);
             hash = next_hash(hash))
            if (!all && ++collisions > count / 4)
                return false;
    return true;
}

static void index_packed(GroupTable *table, const Vector **keys, uint32_t count, Arena *scratch) {
    uint64_t *words =
        keys_pack(scratch, table->fields, as_integers(table, keys, scratch), table->keys.column_count, count);
    uint32_t *ids = RAW_ARRAY(scratch, uint32_t, count * 2);
    word_index_add(&table->index, words, count, ids, ids + count, scratch);
}

/* Indexes the stored groups again, under the ids that they have. */
static void index_again(GroupTable *table, uint32_t rows, Arena *scratch) {
    uint32_t key_count = table->keys.column_count;
    const Vector **stored = row_store_seal(&table->keys), **slices = RAW_ARRAY(scratch, const Vector *, key_count);
    start_index(table, rows);
    ArenaMark mark = arena_mark(scratch);
    while (table->index.count < table->keys.rows) {
        uint32_t first = table->index.count, count = MIN(table->keys.rows - first, BATCH_ROWS);
        for (uint32_t i = 0; i < key_count; i++)
            slices[i] = vector_slice(scratch, stored[i], first, count);
        if (!table->hashed) {
            index_packed(table, slices, count, scratch);
        } else if (!index_hashed(table, slices, count, scratch)) {
            hash_more_texts(table);
            start_index(table, rows);
        }
        arena_rewind(scratch, mark);
    }
}

/* The rows' words, or NULL once the table is hashed. */
static const uint64_t *packed_words(GroupTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch) {
    if (table->hashed)
        return NULL;
    uint32_t key_count = table->keys.column_count;
    const Vector **integers = as_integers(table, keys, scratch);
    bool changed = !integers || widen_fields(table, integers);
    table->hashed = !integers || (changed && !key_fields_place(table->fields, key_count, &table->highest));
    for (uint32_t i = 0; i < key_count; i++)
        table->hashed |= table->codes[i] && !codes_pay(table->codes[i]);
    if (changed || table->hashed || !table->keys.rows)
        index_again(table, rows, scratch);
    if (!table->hashed)
        return keys_pack(scratch, table->fields, integers, key_count, rows);
    release_codes(table);
    return NULL;
}

uint32_t *group_table_add(GroupTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch) {
    const uint64_t *words = packed_words(table, keys, rows, scratch);
    if (!words)
        return add_hashed(table, keys, rows, scratch);
    uint32_t *ids = RAW_ARRAY(scratch, uint32_t, rows), *fresh = RAW_ARRAY(scratch, uint32_t, rows);
    uint32_t added = word_index_add(&table->index, words, rows, ids, fresh, scratch);
    row_store_append_vectors(&table->keys, keys, added == rows ? NULL : fresh, added);
    return ids;
}

uint32_t *group_table_find(GroupTable *table, const Vector *const *keys, uint32_t rows, Arena *scratch) {
    const uint64_t *words = packed_words(table, keys, rows, scratch);
    uint32_t *ids = RAW_ARRAY(scratch, uint32_t, rows);
    if (words) {
        word_index_find(&table->index, words, rows, ids, scratch);
    } else {
        HashedKeys hashed;
        hash_keys(table, keys, rows, &hashed, scratch);
        hashed_keys_find(&table->index, hashed, stored_keys(table), ids, scratch);
    }
    return ids;
}
