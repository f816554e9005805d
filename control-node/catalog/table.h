/* table.h: one version of a stored table. It never changes, and lasts as long as the snapshot that it came from. */
#pragma once
#include "common/base/list.h"
#include "common/types/value.h"
#include "proto/part.pb-c.h"

typedef enum { LAYOUT_ROUND_ROBIN, LAYOUT_HASH, LAYOUT_REPLICATE } Layout;

typedef struct {
    uint32_t id; /* stable: parts name their segments by it */
    const char *name;
    Type type;
    bool nullable;
    Value absent_value; /* what parts older than the column hold */
} TableColumn;

typedef struct Table {
    uint32_t id;
    const char *name;
    const char *full_name; /* [database].[schema].[name] */
    Layout layout;
    LIST(TableColumn) columns;
    LIST(uint32_t) hash_columns; /* positions in `columns` */
    LIST(Part *) parts;          /* oldest first */
} Table;

typedef struct TableStatistics TableStatistics; /* common/segment/statistics.h */

/* Merged from the parts when first asked for, with a column for each of the table's. Any thread may call it. */
const TableStatistics *table_statistics(const Table *table);
