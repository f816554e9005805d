/* hashed_keys.c: see hashed_keys.h. */
#include "common/exec/hashed_keys.h"

#include <string.h>

#include "common/exec/keys.h"
#include "common/vector/gather.h"

/* The rows that have no answer yet. */
typedef struct {
    uint32_t count;
    uint32_t *rows, *ids;
    uint64_t *hashes;
} Open;

static Open all_open(HashedKeys keys, Arena *scratch) {
    return (Open){keys.rows, rows_in_order(scratch, keys.rows), RAW_ARRAY(scratch, uint32_t, keys.rows), keys.hashes};
}

/* Gives every open row its id, and leaves open those whose id belongs to other keys. `fresh` need no check. */
static void check_hits(Open *open, const Vector *const *keys, StoredKeys stored, const uint32_t *fresh,
                       uint32_t fresh_count, uint32_t *ids, Arena *scratch) {
    ArenaMark mark = arena_mark(scratch);
    uint32_t *hits = RAW_ARRAY(scratch, uint32_t, open->count * 3), *ours = hits + open->count;
    uint32_t *theirs = ours + open->count;
    uint8_t *flags = arena_alloc(scratch, open->count);
    for (size_t i = 0; i < open->count; i++)
        flags[i] = (ids[open->rows[i]] = open->ids[i]) != NO_ID;
    for (size_t i = 0; i < fresh_count; i++)
        flags[fresh[i]] = false;
    uint32_t count = bytes_list(flags, true, open->count, hits);
    for (size_t i = 0; i < count; i++) {
        ours[i] = open->rows[hits[i]];
        theirs[i] = stored.rows ? stored.rows[open->ids[hits[i]]] : open->ids[hits[i]];
    }
    memset(flags, 0, count);
    for (uint32_t key = 0; count && key < stored.column_count; key++)
        keys_mark_unequal(keys[key], ours, stored.columns[key], theirs, count, flags);
    open->count = memchr(flags, 1, count) ? bytes_list(flags, true, count, theirs) : 0;
    for (size_t i = 0; i < open->count; i++) {
        open->rows[i] = ours[theirs[i]];
        open->hashes[i] = next_hash(open->hashes[hits[theirs[i]]]);
    }
    arena_rewind(scratch, mark);
}

bool hashed_keys_add(WordIndex *index, HashedKeys keys, bool impatient, StoreKeys *store, void *owner, uint32_t *ids,
                     Arena *scratch) {
    uint32_t *fresh = RAW_ARRAY(scratch, uint32_t, keys.rows), *fresh_rows = RAW_ARRAY(scratch, uint32_t, keys.rows);
    Open open = all_open(keys, scratch);
    for (uint32_t allowed = keys.rows / 8; open.count; allowed /= 8) {
        uint32_t added = word_index_add(index, open.hashes, open.count, open.ids, fresh, scratch);
        gather(fresh_rows, open.rows, sizeof *fresh, fresh, added);
        check_hits(&open, keys.columns, store(owner, fresh_rows, added), fresh, added, ids, scratch);
        if (impatient && open.count > allowed)
            return false;
    }
    return true;
}

void hashed_keys_find(const WordIndex *index, HashedKeys keys, StoredKeys stored, uint32_t *ids, Arena *scratch) {
    for (Open open = all_open(keys, scratch); open.count;) {
        word_index_find(index, open.hashes, open.count, open.ids, scratch);
        check_hits(&open, keys.columns, stored, NULL, 0, ids, scratch);
    }
}
