/* address.h: where a URL points in S3 or Azure Blob. */
#pragma once
#include "common/base/arena.h"
#include "common/base/error.h"

typedef enum { STORE_S3, STORE_AZURE } ObjectStore;

typedef struct {
    ObjectStore store;
    const char *url;       /* as it was given */
    const char *root;      /* the same up to the key, with no slash at its end */
    const char *origin;    /* "https://host:port". Only this machine is reached without TLS. */
    const char *container; /* the path of the bucket or container at the origin, which may be empty */
    const char *key;
    const char *realm; /* what requests are signed for: S3's region, or Azure's account */
    bool is_local;
} Address;

static inline bool path_is_url(const char *path) { return *path != '/' && __builtin_strstr(path, "://"); }

MUST_CHECK bool address_parse(Arena *arena, const char *url, Address *address, Error *error);

/* The URL of another key in the same container. */
char *address_url(Arena *arena, const Address *address, const char *key);
