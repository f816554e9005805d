/* marks.c: see marks.h. docs/formats.md has the bytes. */
#include "common/segment/marks.h"

#include <glib.h>

#include "common/segment/codes.h"
#include "common/types/row_id.h"

enum { MARKS_VERSION = 1, MOST_LISTED_ROWS = 1024, MASK_BYTES = GROUP_MASK_WORDS * 8, ENTRY_HEADER_BYTES = 16 };

static size_t data_size(uint32_t rows) { return rows <= MOST_LISTED_ROWS ? rows * sizeof(uint16_t) : MASK_BYTES; }

bool marks_read(Text record, Arena *arena, MarksList *list, Error *error) {
    ByteReader reader = byte_reader(record);
    uint32_t version = (uint32_t)take_number(&reader, 1);
    if (version != MARKS_VERSION)
        return error_set(error, ERR_DAMAGED, "Deletion marks are in format %u, and this build reads format %d.",
                         version, MARKS_VERSION);
    while (reader.left > 4) {
        Marks marks = {.part_id = take_number(&reader, 8)};
        marks.group = (uint32_t)take_number(&reader, 4);
        marks.rows = (uint32_t)take_number(&reader, 4);
        marks.data = take_bytes(&reader, data_size(marks.rows));
        LIST_PUSH(arena, *list, marks);
    }
    return reader.left == 4 || error_set(error, ERR_DAMAGED, "The layout of deletion marks is damaged.");
}

bool marks_intact(Text record) {
    return record.size >= 4 &&
           stored_checksum((Text){record.data, record.size - 4}) == load_u32(record.data + record.size - 4);
}

static int compare_marks(const void *left, const void *right) {
    const Marks *a = left, *b = right;
    if (a->part_id != b->part_id)
        return a->part_id < b->part_id ? -1 : 1;
    return (a->group > b->group) - (a->group < b->group);
}

void marks_sort(MarksList list) {
    if (list.count > 1)
        qsort(list.items, list.count, sizeof *list.items, compare_marks);
}

static void set_marks(const Marks *marks, size_t words, uint64_t *mask) {
    if (marks->rows > MOST_LISTED_ROWS) {
        for (size_t word = 0; word < words; word++)
            mask[word] |= load_u64(marks->data + word * 8);
        return;
    }
    for (size_t i = 0; i < marks->rows; i++) {
        uint32_t row = marks->data[2 * i] | marks->data[2 * i + 1] << 8;
        mask[row / 64] |= (uint64_t)1 << row % 64;
    }
}

bool marks_apply(MarksList list, uint64_t part_id, uint32_t group, uint32_t rows, uint64_t mask[GROUP_MASK_WORDS]) {
    Marks wanted = {part_id, group};
    const Marks *marks = list.count ? bsearch(&wanted, list.items, list.count, sizeof wanted, compare_marks) : NULL;
    if (!marks)
        return false;
    while (marks > list.items && compare_marks(marks - 1, &wanted) == 0)
        marks--;
    memset(mask, 0, mask_words(rows) * 8);
    for (; marks < list.items + list.count && compare_marks(marks, &wanted) == 0; marks++)
        set_marks(marks, mask_words(rows), mask);
    return true;
}

typedef struct {
    int64_t first_row_id;
    uint32_t rows, words; /* deleted, and used in `mask` */
    uint64_t mask[GROUP_MASK_WORDS];
} GroupMarks;

struct MarksBuilder {
    const uint64_t *part_ids;
    Arena arena;
    LIST(GroupMarks *) groups;
    GHashTable *by_first_row;
    GroupMarks *last;
};

MarksBuilder *marks_builder_new(const uint64_t *part_ids, Budget *budget) {
    MarksBuilder *builder = g_new(MarksBuilder, 1);
    *builder = (MarksBuilder){part_ids, {.budget = budget}, .by_first_row = g_hash_table_new(NULL, NULL)};
    return builder;
}

void marks_builder_free(MarksBuilder *builder) {
    if (!builder)
        return;
    g_hash_table_unref(builder->by_first_row);
    arena_free(&builder->arena);
    g_free(builder);
}

static GroupMarks *group_marks(MarksBuilder *builder, int64_t first_row_id) {
    /* GLib hashes only the low half of a pointer, so the part index is folded into it. */
    uint64_t name = (uint64_t)first_row_id + row_id_part_index(first_row_id);
    GroupMarks *group = g_hash_table_lookup(builder->by_first_row, GSIZE_TO_POINTER(name));
    if (!group) {
        group = NEW(&builder->arena, GroupMarks);
        group->first_row_id = first_row_id;
        g_hash_table_insert(builder->by_first_row, GSIZE_TO_POINTER(name), group);
        LIST_PUSH(&builder->arena, builder->groups, group);
    }
    return group;
}

void marks_builder_add(MarksBuilder *builder, int64_t row_id) {
    uint32_t row = row_id_row(row_id);
    if (!builder->last || builder->last->first_row_id != row_id - row)
        builder->last = group_marks(builder, row_id - row);
    GroupMarks *group = builder->last;
    group->rows += !(group->mask[row / 64] >> row % 64 & 1);
    group->mask[row / 64] |= (uint64_t)1 << row % 64;
    group->words = MAX(group->words, row / 64 + 1);
}

static uint8_t *put_group(uint8_t *out, uint64_t part_id, const GroupMarks *group) {
    out = put_number(put_number(put_number(out, part_id, 8), row_id_group(group->first_row_id), 4), group->rows, 4);
    if (group->rows > MOST_LISTED_ROWS)
        return put_bytes(out, group->mask, MASK_BYTES);
    for (size_t word = 0; word < group->words; word++)
        for (uint64_t bits = group->mask[word]; bits; bits &= bits - 1)
            out = put_number(out, word * 64 + __builtin_ctzll(bits), 2);
    return out;
}

Text marks_builder_finish(MarksBuilder *builder, uint64_t *rows, Arena *arena) {
    if (builder->groups.count == 0)
        return TEXT("");
    size_t size = 1 + 4;
    FOR_EACH (group, builder->groups)
        size += ENTRY_HEADER_BYTES + data_size((*group)->rows);
    uint8_t *record = arena_alloc(arena, size), *out = put_number(record, MARKS_VERSION, 1);
    FOR_EACH (group, builder->groups) {
        uint32_t index = row_id_part_index((*group)->first_row_id);
        out = put_group(out, builder->part_ids[index], *group);
        rows[index] += (*group)->rows;
    }
    put_number(out, stored_checksum((Text){(const char *)record, size - 4}), 4);
    g_hash_table_remove_all(builder->by_first_row);
    arena_reset(&builder->arena);
    builder->groups = (__typeof__(builder->groups)){0};
    builder->last = NULL;
    return (Text){(const char *)record, size};
}

Text marks_merge(MarksList list, Arena *arena) {
    size_t most = 1 + 4;
    FOR_EACH (marks, list) /* a group that outgrows its list takes a mask, which is up to four times as large */
        most += ENTRY_HEADER_BYTES + MIN(4 * data_size(marks->rows), (size_t)MASK_BYTES);
    uint8_t *record = arena_alloc(arena, most), *out = put_number(record, MARKS_VERSION, 1);
    for (const Marks *marks = list.items, *end = marks + list.count; marks < end;) {
        const Marks *first = marks;
        GroupMarks group = {row_id_make(0, 0, first->group, 0), .words = GROUP_MASK_WORDS};
        for (; marks < end && compare_marks(marks, first) == 0; marks++) {
            set_marks(marks, GROUP_MASK_WORDS, group.mask);
            group.rows += marks->rows;
        }
        out = put_group(out, first->part_id, &group);
    }
    size_t size = out - record;
    put_number(out, stored_checksum((Text){(const char *)record, size}), 4);
    return (Text){(const char *)record, size + 4};
}
