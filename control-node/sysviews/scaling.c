/* scaling.c: the views by which Synapse's scripts follow a change of size. */
#include "common/types/variant.h"
#include "control-node/cluster/resize.h"
#include "control-node/sysviews/view.h"

static void fill_objectives(Rows *rows) {
    const char *objective = cluster_objective(rows->warehouse->cluster);
    ObjectList databases = transaction_children(rows->transaction, 0, rows->arena);
    FOR_EACH (database, databases)
        if ((*database)->id >= FIRST_DATABASE_ID)
            ROW(rows, id_of((*database)->id), string(objective));
}

static void fill_operations(Rows *rows) {
    static const char *const STATES[] = {"IN_PROGRESS", "COMPLETED", "FAILED"}; /* numbered from 1 */
    Type name_type = type_text(TYPE_NVARCHAR, 128, rows->database->collation);
    ResizeList resizes = cluster_resizes(rows->warehouse->cluster, rows->arena);
    FOR_EACH (resize, resizes) {
        bool failed = resize->state == RESIZE_FAILED;
        ROW(rows, (Value){.wide = resize->id},
            (Value){.text = variant_make(rows->arena, name_type, string(resize->database))}, string("ALTER DATABASE"),
            number(resize->state + 1), string(STATES[resize->state]),
            number(resize->state == RESIZE_COMPLETED ? 100 : 0), number(failed ? ERR_SETUP : 0),
            string(failed ? "Scaling failed. The control node's log says why." : NULL),
            number(failed ? error_severity(ERR_SETUP) : 0), number(datetime_of_unix_time(resize->started_us)),
            number(datetime_of_unix_time(resize->changed_us)));
    }
}

const SystemView SCALING_VIEWS[] = {
    {"database_service_objectives",
     "database_id:i edition:S=DataWarehouse service_objective:S elastic_pool_name:S=", .fill = fill_objectives},
    {"dm_operation_status",
     "session_activity_id:g resource_type:i=0 resource_type_desc:s=Database major_resource_id:v minor_resource_id:v= "
     "operation:S state:t state_desc:S percent_complete:i error_code:i error_desc:s error_severity:i error_state:i=0 "
     "start_time:d last_modify_time:d",
     .fill = fill_operations},
    {0}};
