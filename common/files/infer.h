/* infer.h: finds out how delimited files are laid out, and what their columns hold. Results are in `arena`. */
#pragma once
#include "common/base/list.h"
#include "common/files/csv.h"

typedef enum { HEADING_UNKNOWN, HEADING_PRESENT, HEADING_ABSENT } HeadingChoice;
typedef LIST(const char *) ColumnNames;

typedef struct {
    HeadingChoice heading; /* in, and never unknown on the way out */
    ColumnNames expected;  /* in: the columns of the table that the rows are for, if there is one */
    ColumnNames names;     /* out: one for each field, none empty and no two alike; C1, C2, ... without a heading */
} Sniff;

/* Looks at the start of each file. Sets `field_count`, and the terminators and encoding unless they are set. A
 * `first_row` of 0 has it look past a title. On the way out, `first_row` is past the heading. */
MUST_CHECK bool csv_sniff(Arena *arena, PlanFile *file, Sniff *sniff, Error *error);

typedef enum { DECIMALS_UNKNOWN, DECIMALS_POINT, DECIMALS_COMMA } DecimalMark;

typedef struct {
    ColumnNames names;
    uint32_t threads;
    DecimalMark decimals;
    /* For a table that exists, whether each field goes into text. Then only as much is read as it takes to settle
     * `decimal_comma` and `date_format`, and the types mean nothing. */
    const bool *textual;
    bool (*goes_on)(void *context); /* if set, the calling thread asks it between batches */
    void *context;
} Inference;

/* Reads all rows. Sets `columns` and `decimal_comma`, and `date_format` unless it is set. Fails with
 * ERR_BAD_DATE_FORMAT if dates could be in either order. */
MUST_CHECK bool csv_infer(Arena *arena, PlanFile *file, const Inference *inference, Error *error);
