/* objects.h: lists objects in S3 and Azure Blob, and writes one a part at a time. */
#pragma once
#include "common/base/list.h"
#include "common/files/remote/request.h"

/* Its strings last only while it is being visited. */
typedef struct {
    const char *key, *etag;
    uint64_t bytes;
} StoredObject;

typedef bool ObjectVisitor(void *context, const StoredObject *object);

/* Visits, in the order of their keys, the objects whose keys start with `prefix`, but not what stands for a folder.
 * A visitor that returns false has filled the Error. */
MUST_CHECK bool objects_list(const Address *address, const FileCredential *credential, const char *prefix,
                             ObjectVisitor *visit, void *context, Error *error);

/* The object at the address. False if there is none, or for any other fault, which listing will tell of too. */
bool object_find(Arena *arena, const Address *address, const FileCredential *credential, StoredObject *object);

/* Set the first three members. The object appears only when it is completed. */
typedef struct {
    Arena *arena;
    const Address *address;
    const FileCredential *credential;
    const char *id;
    LIST(const char *) parts; /* S3's tag for each, or Azure's block id */
} ObjectUpload;

/* A part that is not the last has at least 5 MiB. */
MUST_CHECK bool object_upload_part(ObjectUpload *upload, Text bytes, Error *error);
MUST_CHECK bool object_upload_complete(ObjectUpload *upload, Text last_bytes, Error *error);
void object_upload_abort(ObjectUpload *upload);
