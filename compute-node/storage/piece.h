/* piece.h: what one part has in one distribution: numbered records, each a row group or deletion marks.
 * A stored piece ends with a seal that counts them. An inline piece is one record, carried in its Part. */
#pragma once
#include "compute-node/storage/state.h"

#define SEAL_NUMBER UINT32_MAX

typedef struct {
    uint64_t part_id;
    uint32_t distribution, record_count;
    Snapshot *snapshot; /* NULL for an inline piece */
    Text inline_record;
} Piece;

/* The seal of a piece of `record_count` records, in `arena`. */
Record piece_seal(uint64_t part_id, uint32_t distribution, uint32_t record_count, Arena *arena);

MUST_CHECK bool piece_open_stored(Snapshot *snapshot, uint64_t part_id, uint32_t distribution, Piece *piece,
                                  Error *error);

/* Stored, inline, or with no records if the part has nothing there. */
MUST_CHECK bool piece_open(Snapshot *snapshot, const Part *part, uint32_t distribution, Piece *piece, Error *error);

MUST_CHECK bool piece_record(const Piece *piece, uint32_t number, Text *record, Error *error);

/* Opens a record of a part that adds rows. It does not look at the segments' checksums. */
MUST_CHECK bool piece_group(const Piece *piece, const Part *part, uint32_t number, Arena *arena, RowGroup *group,
                            Error *error);

/* Both return false. The second puts the table and the place before an error's own message. */
bool fail_checksum(uint32_t record, Error *error);
bool blame_piece(const char *table_name, uint64_t part_id, uint32_t distribution, Error *error);
