/* tally.c: see tally.h. */
#include "common/files/tally.h"

#include <inttypes.h>

uint64_t *tallies_pack(Arena *arena, const Plan *plan, const FileTally *tallies, size_t *count) {
    uint64_t *packed = RAW_ARRAY(arena, uint64_t, *count = 2 * (size_t)plan->file_reads);
    for (size_t i = 0; i < plan->file_reads; i++) {
        packed[2 * i] = tallies[i].bad_rows;
        packed[2 * i + 1] = tallies[i].good_rows;
    }
    return packed;
}

void tallies_add(const Plan *plan, FileTally *tallies, const uint64_t *packed, size_t count) {
    for (size_t i = 0; i < MIN(plan->file_reads, count / 2); i++) {
        tallies[i].bad_rows += packed[2 * i];
        tallies[i].good_rows += packed[2 * i + 1];
    }
}

static bool check_read(const PlanFile *file, uint64_t bad, uint64_t all, Error *error) {
    if (file->most_reject_percent > 0 && (double)bad * 100 > (double)all * file->most_reject_percent)
        return error_set(error, ERR_REJECT_THRESHOLD,
                         "%" PRIu64 " of the %" PRIu64
                         " rows read from an external table are bad, and its REJECT_VALUE "
                         "allows %g percent. REJECTED_ROW_LOCATION keeps each with its reason.",
                         bad, all, file->most_reject_percent);
    if (bad <= file->most_rejects)
        return true;
    bool external = file->is_external_table;
    return error_set(error, external ? ERR_REJECT_THRESHOLD : ERR_TOO_MANY_BAD_ROWS,
                     "%" PRIu64 " of the %" PRIu64 " rows read are bad, and %s allows %" PRIu64
                     ". %s keeps each with its reason.",
                     bad, all, external ? "REJECT_VALUE" : "MAXERRORS", file->most_rejects,
                     external ? "REJECTED_ROW_LOCATION" : "ERRORFILE");
}

bool tallies_check(const Plan *plan, const FileTally *tallies, uint64_t *bad_rows, Error *error) {
    uint64_t sum = 0;
    for (size_t i = 0; i < plan->n_operators && plan->file_reads; i++) {
        const PlanFile *file = plan->operators[i]->file;
        const FileTally *tally = file ? &tallies[file->tally] : NULL;
        if (tally && !check_read(file, tally->bad_rows, tally->bad_rows + tally->good_rows, error))
            return false;
        sum += tally ? tally->bad_rows : 0;
    }
    if (bad_rows)
        *bad_rows = sum;
    return true;
}
