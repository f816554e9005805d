/* table_writer.h: writes rows to one file of an export, as delimited text or as Parquet.
 * A value that would not read back the same with the export's PlanFile is an error. */
#pragma once
#include "common/files/file.h"
#include "common/vector/batch.h"

typedef struct TableWriter TableWriter;

/* Whether the options and the columns' types can be written. */
MUST_CHECK bool table_writer_check(const PlanExport *export, Error *error);

/* `share` is a distribution, or DISTRIBUTION_COUNT. */
const char *table_writer_path(Arena *arena, const PlanExport *export, uint32_t share);

/* `export` must outlive it. NULL on an error. */
TableWriter *table_writer_open(const PlanExport *export, uint32_t share, Budget *budget, Error *error);
MUST_CHECK bool table_writer_add(TableWriter *writer, Batch *batch, Error *error);

/* Each frees the writer. Abandoning, or failing to finish, leaves no file. */
MUST_CHECK bool table_writer_finish(TableWriter *writer, Error *error);
void table_writer_abandon(TableWriter *writer); /* it may be NULL */
