/* skipping.h: rules out a row group by its statistics. */
#pragma once
#include "common/files/parquet/footer.h"

/* `fields` has the file's field for each column of the condition, or NULL for one that the file lacks. */
bool group_may_match(const Expr *condition, const FileField *const *fields, const FileGroup *group);
