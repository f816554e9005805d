/* objects.c: see objects.h. */
#include "common/files/remote/objects.h"

#include <glib.h>

#include "common/expr/strings.h"
#include "common/types/collation.h"

static bool unexpected_reply(const Address *address, Error *error) {
    return error_set(error, ERR_FILE_UNREADABLE, "The store at '%s' gave a reply that is not understood.",
                     address->url);
}

/* A tag goes back in a header, in quotes. */
static const char *quoted_tag(Arena *arena, const char *tag) {
    if (!tag || !*tag || strpbrk(tag, "\r\n"))
        return "";
    return *tag == '"' ? tag : arena_printf(arena, "\"%s\"", tag);
}

typedef struct {
    const Address *address;
    ObjectVisitor *visit;
    void *context;
    Arena *arena;
    Error *error;
} Listing;

static bool visit_entry(const Listing *listing, const xmlNode *entry) {
    Arena *arena = listing->arena;
    bool is_s3 = listing->address->store == STORE_S3;
    const xmlNode *facts = is_s3 ? entry : xml_child(entry, "Properties");
    const char *size = xml_text(arena, facts, is_s3 ? "Size" : "Content-Length");
    StoredObject object = {xml_text(arena, entry, is_s3 ? "Key" : "Name"),
                           quoted_tag(arena, xml_text(arena, facts, is_s3 ? "ETag" : "Etag"))};
    if (!object.key || !size || !g_ascii_string_to_unsigned(size, 10, 0, INT64_MAX, &object.bytes, NULL))
        return unexpected_reply(listing->address, listing->error);
    bool is_folder =
        !object.bytes && (g_str_has_suffix(object.key, "/") || xml_child(xml_child(entry, "Metadata"), "hdi_isfolder"));
    return is_folder || listing->visit(listing->context, &object);
}

/* Sets `*next` to the mark of the next page, or NULL after the last. */
static bool visit_page(const Listing *listing, const xmlNode *root, char **next) {
    bool is_s3 = listing->address->store == STORE_S3;
    if (!root || strcmp((const char *)root->name, is_s3 ? "ListBucketResult" : "EnumerationResults") != 0)
        return unexpected_reply(listing->address, listing->error);
    const char *name = is_s3 ? "Contents" : "Blob";
    for (const xmlNode *entry = xml_child(is_s3 ? root : xml_child(root, "Blobs"), name); entry; entry = entry->next)
        if (entry->type == XML_ELEMENT_NODE && strcmp((const char *)entry->name, name) == 0 &&
            !visit_entry(listing, entry))
            return false;
    const char *mark = xml_text(listing->arena, root, is_s3 ? "NextContinuationToken" : "NextMarker");
    bool has_more = is_s3 ? g_strcmp0(xml_text(listing->arena, root, "IsTruncated"), "true") == 0 : mark && *mark;
    if (has_more && (!mark || !*mark || g_strcmp0(mark, *next) == 0))
        return unexpected_reply(listing->address, listing->error);
    g_free(*next);
    *next = has_more ? g_strdup(mark) : NULL;
    return true;
}

bool objects_list(const Address *address, const FileCredential *credential, const char *prefix, ObjectVisitor *visit,
                  void *context, Error *error) {
    g_autofree char *next = NULL;
    prefix = *prefix ? prefix : NULL;
    do {
        SCOPED_ARENA(scratch);
        StoreRequest s3 = {"GET", true, {{"continuation-token", next}, {"list-type", "2"}, {"prefix", prefix}}};
        StoreRequest azure = {"GET",
                              true,
                              {{"comp", "list"},
                               {"include", "metadata"},
                               {"marker", next},
                               {"maxresults", "1000"},
                               {"prefix", prefix},
                               {"restype", "container"}}};
        StoreReply reply;
        if (!store_request(&scratch, address, credential, address->store == STORE_S3 ? &s3 : &azure, &reply, error))
            return false;
        xmlDoc *document = reply_document(&reply);
        bool ok =
            visit_page(&(Listing){address, visit, context, &scratch, error}, xmlDocGetRootElement(document), &next);
        xmlFreeDoc(document);
        if (!ok)
            return false;
    } while (next);
    return true;
}

bool object_find(Arena *arena, const Address *address, const FileCredential *credential, StoredObject *object) {
    StoreReply reply;
    if (!store_request(arena, address, credential, &(StoreRequest){"HEAD"}, &reply, &(Error){0}))
        return false;
    *object = (StoredObject){address->key, quoted_tag(arena, reply.etag), reply.length};
    return true;
}

static bool send_for(ObjectUpload *upload, StoreRequest request, StoreReply *reply, Error *error) {
    return store_request(upload->arena, upload->address, upload->credential, &request, reply, error);
}

bool object_upload_part(ObjectUpload *upload, Text bytes, Error *error) {
    StoreReply reply;
    if (upload->address->store == STORE_AZURE) {
        /* Eight digits are valid Base64, and all ids must have one length. */
        const char *id = arena_printf(upload->arena, "%08u", upload->parts.count);
        LIST_PUSH(upload->arena, upload->parts, id);
        return send_for(upload, (StoreRequest){"PUT", .query = {{"blockid", id}, {"comp", "block"}}, bytes}, &reply,
                        error);
    }
    if (!upload->id) {
        if (!send_for(upload, (StoreRequest){"POST", .query = {{"uploads", ""}}}, &reply, error))
            return false;
        upload->id = reply_field(upload->arena, &reply, "UploadId");
    }
    const char *number = arena_printf(upload->arena, "%u", upload->parts.count + 1);
    if (upload->id &&
        !send_for(upload, (StoreRequest){"PUT", .query = {{"partNumber", number}, {"uploadId", upload->id}}, bytes},
                  &reply, error))
        return false;
    LIST_PUSH(upload->arena, upload->parts, reply.etag);
    return (upload->id && reply.etag) || unexpected_reply(upload->address, error);
}

bool object_upload_complete(ObjectUpload *upload, Text last_bytes, Error *error) {
    StoreReply reply;
    if (!upload->parts.count)
        return send_for(upload, (StoreRequest){"PUT", .body = last_bytes, .creates = true}, &reply, error);
    if (last_bytes.size && !object_upload_part(upload, last_bytes, error))
        return false;
    bool is_s3 = upload->address->store == STORE_S3;
    Builder list = {upload->arena};
    builder_add(&list, is_s3 ? TEXT("<CompleteMultipartUpload>") : TEXT("<BlockList>"));
    for (uint32_t i = 0; i < upload->parts.count; i++) {
        g_autofree char *part = is_s3
                                    ? g_markup_printf_escaped("<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                                                              i + 1, upload->parts.items[i])
                                    : g_strdup_printf("<Latest>%s</Latest>", upload->parts.items[i]);
        builder_add(&list, text_of(part));
    }
    builder_add(&list, is_s3 ? TEXT("</CompleteMultipartUpload>") : TEXT("</BlockList>"));
    StoreRequest request = {is_s3 ? "POST" : "PUT",
                            .query = {{is_s3 ? "uploadId" : "comp", is_s3 ? upload->id : "blocklist"}},
                            builder_text(&list), .creates = true};
    if (!send_for(upload, request, &reply, error))
        return false;
    /* S3 may begin to answer with success, and then tell of a failure. */
    const char *code = reply_field(upload->arena, &reply, "Code");
    return !code || error_set(error, ERR_FILE_UNREADABLE, "Cannot write '%s': the store refused (%.60s).",
                              upload->address->url, code);
}

/* Azure forgets blocks that are never committed by itself. */
void object_upload_abort(ObjectUpload *upload) {
    if (upload->id)
        send_for(upload, (StoreRequest){"DELETE", .query = {{"uploadId", upload->id}}}, &(StoreReply){0}, &(Error){0});
}
