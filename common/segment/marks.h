/* marks.h: the record of a deletion part in one distribution, which says what rows of which row groups are gone. */
#pragma once
#include "common/base/list.h"
#include "common/segment/row_group.h"

enum { GROUP_MASK_WORDS = ROW_GROUP_ROWS / 64 };

/* The deleted rows of one group. It borrows its record. */
typedef struct {
    uint64_t part_id;
    uint32_t group, rows;
    const uint8_t *data;
} Marks;

typedef LIST(Marks) MarksList;

/* Checks a record's layout, and adds its marks to `list`. */
MUST_CHECK bool marks_read(Text record, Arena *arena, MarksList *list, Error *error);
bool marks_intact(Text record); /* against its checksum */
void marks_sort(MarksList list);

/* Fills `mask` for a group of `rows` from a sorted list. False, and leaves it alone, if none of them is deleted. */
bool marks_apply(MarksList list, uint64_t part_id, uint32_t group, uint32_t rows, uint64_t mask[GROUP_MASK_WORDS]);

/* Collects the row ids of one distribution. */
typedef struct MarksBuilder MarksBuilder;

/* `part_ids` says what the part index of a row id means, and must outlive the builder. */
MarksBuilder *marks_builder_new(const uint64_t *part_ids, Budget *budget);
void marks_builder_free(MarksBuilder *builder);
void marks_builder_add(MarksBuilder *builder, int64_t row_id);

/* Returns the record, which is empty if no row was added, and empties the builder. Adds to `rows`, by part index. */
Text marks_builder_finish(MarksBuilder *builder, uint64_t *rows, Arena *arena);

/* One record with all the marks of a sorted list, which names no row twice. */
Text marks_merge(MarksList list, Arena *arena);
