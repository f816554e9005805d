/* power.c: a preloaded library that keeps, in the folder $POWER, what a power loss would leave of each flushed file.
 *
 *   file-INODE     a file's bytes as of its last flush
 *   folder-INODE   a folder's entries as of its last flush: a line of "f" or "d", the inode, and the name
 *   pin-INODE      a link that keeps a file's inode from being reused
 *   flushes-left   the size of this file; when it is used up, `off` appears, and no flush ever returns again */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *kept_path(char path[PATH_MAX], const char *kind, ino_t inode) {
    snprintf(path, PATH_MAX, inode ? "%s/%s-%lu" : "%s/%s", getenv("POWER"), kind, inode);
    return path;
}

/* Returns a lock to close, so that flushes have one order over all processes. */
static int begin_flush(void) {
    char path[PATH_MAX];
    struct stat left;
    int lock = open(kept_path(path, "flushes-left", 0), O_RDWR | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) != 0 || fstat(lock, &left) != 0)
        abort();
    if (left.st_size > 0 && ftruncate(lock, left.st_size - 1) == 0)
        return lock;
    close(open(kept_path(path, "off", 0), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    for (;;)
        pause();
}

static void keep_file(const char *source, ino_t inode) {
    char path[PATH_MAX];
    linkat(AT_FDCWD, source, AT_FDCWD, kept_path(path, "pin", inode), AT_SYMLINK_FOLLOW);
    int input = open(source, O_RDONLY | O_CLOEXEC);
    int output = open(kept_path(path, "file", inode), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    while (sendfile(output, input, NULL, 1 << 30) > 0)
        continue;
    close(input);
    close(output);
}

static void keep_folder(const char *source, ino_t inode) {
    char path[PATH_MAX];
    DIR *folder = opendir(source);
    FILE *list = fopen(kept_path(path, "folder", inode), "we");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (entry->d_name[0] == '.' || fstatat(dirfd(folder), entry->d_name, &status, 0) != 0)
            continue;
        fprintf(list, "%c %lu %s\n", S_ISDIR(status.st_mode) ? 'd' : 'f', status.st_ino, entry->d_name);
        linkat(dirfd(folder), entry->d_name, AT_FDCWD, kept_path(path, "pin", status.st_ino), 0);
    }
    fclose(list);
    closedir(folder);
}

int fsync(int fd) {
    char source[PATH_MAX];
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -1;
    snprintf(source, sizeof source, "/proc/self/fd/%d", fd);
    int lock = begin_flush();
    (S_ISDIR(status.st_mode) ? keep_folder : keep_file)(source, status.st_ino);
    return close(lock);
}

int fdatasync(int fildes) { return fsync(fildes); }

/* A write through O_DSYNC is a flush of those bytes alone. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    char path[PATH_MAX];
    struct stat status;
    if (fcntl(fd, F_GETFL) & O_DSYNC && fstat(fd, &status) == 0) {
        int lock = begin_flush();
        int kept = open(kept_path(path, "file", status.st_ino), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        syscall(SYS_pwrite64, kept, buf, n, offset);
        close(kept);
        close(lock);
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset) { return pwrite(fd, buf, n, offset); }
