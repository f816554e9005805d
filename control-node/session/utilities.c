/* utilities.c: see utilities.h. */
#include "control-node/session/utilities.h"

#include "common/types/calendar.h"
#include "control-node/session/built_ins.h"
#include "control-node/session/scalars.h"

static void sleep_unless_cancelled(Session *session, int64_t ticks) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    ticks += deadline.tv_nsec / 100;
    deadline = (struct timespec){deadline.tv_sec + ticks / TICKS_PER_SECOND, ticks % TICKS_PER_SECOND * 100};
    pthread_mutex_lock(&session->sleep_lock);
    while (!atomic_load(&session->cancelled) &&
           pthread_cond_clockwait(&session->woken, &session->sleep_lock, CLOCK_MONOTONIC, &deadline) == 0)
        ;
    pthread_mutex_unlock(&session->sleep_lock);
}

bool run_waitfor(Frame *frame, const AstStatement *statement, Error *error) {
    Value time;
    if (!frame_evaluate_as(frame, statement->args.items[0], type_of(TYPE_DATETIME), &time, error))
        return error_set(error, ERR_BAD_WAIT_TIME, "WAITFOR takes a time of day, such as '00:00:05'.");
    if (time.is_null)
        return true;
    int64_t ticks = time.integer % TICKS_PER_DAY;
    if (statement->kind == AST_WAITFOR_TIME)
        ticks = (ticks - frame_now(frame).ticks % TICKS_PER_DAY + TICKS_PER_DAY) % TICKS_PER_DAY;
    if (frame->session->reply->flush)
        frame->session->reply->flush(frame->session->reply);
    sleep_unless_cancelled(frame->session, ticks);
    frame->session->row_count = 0;
    return true;
}

static bool check_identity(Frame *frame, AstExprs args, Error *error) {
    const char *table, *action = "NORESEED";
    Value last = NULL_VALUE;
    if (args.count < 1 || args.count > 3)
        return error_set(error, ERR_BAD_DBCC, "DBCC CHECKIDENT takes a table, and then RESEED and a number.");
    if (!frame_evaluate_string(frame, args.items[0], &table, error) ||
        (args.count > 1 && !frame_evaluate_string(frame, args.items[1], &action, error)) ||
        (args.count > 2 && !frame_evaluate_as(frame, args.items[2], type_of(TYPE_BIGINT), &last, error)))
        return false;
    if (last.is_null || !names_equal(action, "RESEED"))
        return error_set(error, ERR_NOT_SUPPORTED, "Sixty supports DBCC CHECKIDENT only with RESEED and a number.");
    statement_begin(frame);
    return statement_end(frame, command_reseed(&frame->command, table, last.integer, error), error);
}

bool run_dbcc(Frame *frame, const AstStatement *statement, Error *error) {
    static const char without_work[] =
        "DROPCLEANBUFFERS,DROPRESULTSETCACHE,SHRINKDATABASE,SHRINKFILE,SHRINKLOG,UPDATEUSAGE,";
    if (strcmp(statement->name, "CHECKIDENT") == 0)
        return check_identity(frame, statement->args, error);
    if (strcmp(statement->name, "FREEPROCCACHE") == 0)
        program_cache_clear(&frame->session->programs);
    else if (!name_listed(statement->name, without_work))
        return error_set(error, ERR_NOT_SUPPORTED, "Sixty does not support DBCC %s.", statement->name);
    return true;
}
