/* program_cache.h: the programs that a session ran lately, with whatever their instructions have prepared.
 * They are found by their text, so a routine that is altered simply becomes another program. */
#pragma once
#include "control-node/session/program.h"

enum { CACHED_PROGRAMS = 64, REMEMBERED_TEXTS = 256 };

typedef struct {
    uint64_t key, last_use;
    Program *program; /* NULL if the entry is free */
} CachedProgram;

/* A zeroed cache is empty. */
typedef struct {
    CachedProgram entries[CACHED_PROGRAMS];
    uint32_t seen[REMEMBERED_TEXTS]; /* a batch is kept only when it comes again */
    uint64_t clock;
} ProgramCache;

/* Programs are shared only under one `context`, which stands for all else that decides the types of their variables.
 * Release the result. NULL on an error. */
Program *program_cache_get(ProgramCache *cache, ProgramSource source, uint32_t context, Error *error);

/* Drops the least recently used programs until the rest fit their share of memory. */
void program_cache_trim(ProgramCache *cache);
void program_cache_clear(ProgramCache *cache);
