/* processes.c: see processes.h. */
#include "deploy/cli/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/file.h>

enum { POLL_US = 5000, STOP_PATIENCE_US = 15 * G_USEC_PER_SEC, KILL_PATIENCE_US = 60 * G_USEC_PER_SEC };

bool processes_lock(const Settings *settings, Error *error) {
    g_autofree char *path = g_build_filename(settings->run_folder, "command.lock", NULL);
    int file =
        g_mkdir_with_parents(settings->run_folder, 0700) == 0 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (file < 0 || flock(file, LOCK_EX) != 0)
        return error_set(error, ERR_SETUP, "Cannot write in %s: %s.", settings->folder, g_strerror(errno));
    return true;
}

static char *program_of(uint32_t daemon) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    return g_build_filename(folder,
                            daemon == SUPERVISOR     ? "sixty"
                            : daemon == CONTROL_NODE ? "sixty-control"
                                                     : "sixty-compute",
                            NULL);
}

/* The child gets a session of its own and none of our descriptors, so no terminal or pipe is tied to it. */
static int spawn(pid_t *pid, char **arguments, const char *log) {
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "SIXTY_PASSWORD");
    /* A heap of huge pages takes far fewer faults and address misses. glibc offers this only at start-up. */
    environment = g_environ_setenv(environment, "GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", false);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&files, "/");
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int status = posix_spawn(pid, arguments[0], &files, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return status;
}

pid_t process_start(const Settings *settings, uint32_t daemon, Error *error) {
    g_autofree char *program = program_of(daemon);
    g_autofree char *log = daemon_path(settings->log_folder, daemon, "log");
    g_autofree char *number = g_strdup_printf("%u", daemon);
    char *folder = (char *)settings->folder;
    char *supervisor[] = {program, "supervise", "--dir", folder, NULL};
    char *node[] = {program, folder, daemon == CONTROL_NODE ? NULL : number, NULL};
    pid_t pid;
    int status = spawn(&pid, daemon == SUPERVISOR ? supervisor : node, log);
    if (status != 0)
        error_set(error, ERR_SETUP, "Cannot run %s: %s.", program, g_strerror(status));
    return status == 0 ? pid : 0;
}

bool processes_run(const Settings *settings) {
    for (uint32_t daemon = CONTROL_NODE; daemon <= MOST_NODES; daemon++)
        if (daemon_pid(settings, daemon))
            return true;
    return false;
}

/* A lock goes a moment before its process has closed its ports and files. One that only awaits its parent has. */
static bool is_exiting(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    return g_file_get_contents(path, &status, NULL, NULL) &&
           !(strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"));
}

bool processes_stop(const Settings *settings, uint64_t daemons, Error *error) {
    pid_t pids[SUPERVISOR + 1] = {0};
    int64_t start_us = g_get_monotonic_time();
    for (;; g_usleep(POLL_US)) {
        int64_t waited_us = g_get_monotonic_time() - start_us;
        pid_t left = 0;
        FOR_EACH_BIT (daemon, daemons) {
            pid_t pid = daemon_pid(settings, daemon);
            if (pid && (pid != pids[daemon] || waited_us > STOP_PATIENCE_US))
                kill(pid, waited_us > STOP_PATIENCE_US ? SIGKILL : SIGTERM);
            pids[daemon] = pid ? pid : pids[daemon] && is_exiting(pids[daemon]) ? pids[daemon] : 0;
            left = MAX(left, pids[daemon]);
        }
        if (!left)
            return true;
        if (waited_us > KILL_PATIENCE_US)
            return error_set(error, ERR_SETUP, "Process %d does not stop, even when killed.", left);
    }
}

/* The control node goes before the compute nodes, which it needs to end its sessions. */
bool processes_stop_all(const Settings *settings, Error *error) {
    return processes_stop(settings, bit_of(SUPERVISOR), error) &&
           processes_stop(settings, bit_of(CONTROL_NODE), error) &&
           processes_stop(settings, compute_nodes(MOST_NODES), error);
}
