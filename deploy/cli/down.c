/* down.c: `sixty down`. */
#include <stdio.h>

#include "deploy/cli/command.h"
#include "deploy/cli/processes.h"

static int down(const char *folder) {
    SCOPED_SETTINGS(settings);
    Error error;
    /* Damaged settings must not keep a warehouse from being stopped. */
    if ((!settings_load(&settings, folder, &error) && !settings_exist(folder)) || !processes_lock(&settings, &error))
        return command_failed("%s", error.message);
    bool ran = processes_run(&settings);
    if (!processes_stop_all(&settings, &error))
        return command_failed("%s", error.message);
    puts(ran ? "The warehouse has stopped." : "The warehouse was not running.");
    return EXIT_SUCCESS;
}

const Command down_command = {"down", "Stop the warehouse", "sixty down --dir ./warehouse", NULL, down};
