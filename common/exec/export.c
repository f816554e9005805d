/* export.c: writes each distribution's rows to a file of its own, and outputs how many there were. */
#include "common/exec/operator.h"
#include "common/files/table_writer.h"

typedef struct {
    Operator op;
    TableWriter *writer; /* opened for the first row */
    uint32_t distribution;
    int64_t rows;
} Export;

static bool check_export(const Plan *plan, const PlanOperator *op) {
    const PlanOperator *input = plan_input(plan, op, 0);
    const PlanFile *file = op->export ? op->export->file : NULL;
    if (!file || file->n_columns != input->n_types || !file->field_terminator.len ||
        (uint32_t)op->export->compression > COMPRESSION__SNAPPY)
        return false;
    for (size_t i = 0; i < file->n_columns; i++)
        if (file->columns[i]->type != input->types[i])
            return false;
    return op->n_types == 1 && op->types[0] == type_pack(type_of(TYPE_BIGINT));
}

static bool push_export(Operator *op, Batch *batch, Error *error) {
    Export *export = (Export *)op;
    if (!batch->rows)
        return true;
    if (!export->writer)
        export->writer = table_writer_open(op->plan->export, export->distribution, op->context->budget, error);
    export->rows += batch->rows;
    return export->writer && table_writer_add(export->writer, batch, error);
}

static bool run_export(Operator *op, uint32_t distribution, Error *error) {
    Export *export = (Export *)op;
    export->distribution = distribution;
    export->rows = 0;
    if (!operator_pull(op, distribution, error))
        return false;
    TableWriter *writer = export->writer;
    export->writer = NULL;
    if (!writer)
        return true;
    arena_reset(&op->scratch);
    const Vector *count = vector_from_values(&op->scratch, op->types[0], &(Value){.integer = export->rows}, 1);
    return table_writer_finish(writer, error) && operator_emit(op, batch_new(&op->scratch, &count, 1, 1), error);
}

static void release_export(Operator *op) { table_writer_abandon(((Export *)op)->writer); }

const OperatorClass EXPORT_OPERATOR = {
    sizeof(Export), 1, 1, .check = check_export, .run = run_export, .push = push_export, .release = release_export};
