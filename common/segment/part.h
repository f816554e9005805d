/* part.h: what the control node does with parts. */
#pragma once
#include "common/base/arena.h"
#include "proto/part.pb-c.h"

static inline bool part_is_deletion(const Part *part) { return part->n_deletions > 0; }

/* Joins the shares, one or more, that the nodes wrote of one part. The result is in `arena` and borrows from them. */
Part *part_merge(Arena *arena, Part *const *shares, uint32_t count);
