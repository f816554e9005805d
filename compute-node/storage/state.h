/* state.h: the inside of a Store, shared by the files of this folder. */
#pragma once
#include "compute-node/storage/environment.h"
#include "compute-node/storage/store.h"

/* Which segments have matched their checksums since the node started. */
typedef struct {
    GMutex lock;
    GHashTable *parts; /* part id to GByteArray: a flag for each segment of each record */
} Verified;

struct Store {
    char *folder;
    atomic_bool folders_flushed;
    uint64_t owned;
    Environment *environments[DISTRIBUTION_COUNT]; /* NULL where not owned */
    Verified verified[DISTRIBUTION_COUNT];
    Environment *copies;
    GMutex copied_lock;
    GHashTable *copied; /* part id to a bit for each distribution whose piece is whole in `copies` */
    GThreadPool *disk_threads;
};

static inline uint64_t distribution_bit(uint32_t distribution) { return (uint64_t)1 << distribution; }

/* Work that mostly waits for the disk. Whoever makes one embeds it at the start of a struct of its own. */
typedef struct DiskJob DiskJob;
struct DiskJob {
    void (*run)(DiskJob *job);
};

/* Counts jobs under way, and keeps the first of their errors. */
typedef struct {
    GMutex lock;
    GCond changed;
    size_t load; /* the sum of the jobs' weights */
    bool failed;
    Error error;
} JobGroup;

void jobs_init(JobGroup *jobs);
void jobs_clear(JobGroup *jobs); /* waits for all */

/* `weight` is at least 1. A job's last act is jobs_done, with its error or NULL. */
void jobs_start(JobGroup *jobs, Store *store, DiskJob *job, size_t weight);
void jobs_done(JobGroup *jobs, size_t weight, const Error *error);

/* Waits until the load is at most `load`. False if a job has failed. */
MUST_CHECK bool jobs_wait(JobGroup *jobs, size_t load, Error *error);
