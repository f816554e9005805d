/* frame.c: encodes and decodes frames. */
#include "common/net/frame.h"

#include <endian.h>
#include <glib.h>

typedef struct {
    Frame frame;
    Arena arena;
} OwnedFrame;

static size_t size_at(const char *bytes) {
    uint32_t size;
    memcpy(&size, bytes, sizeof size);
    return le32toh(size);
}

Text frame_head(Arena *arena, const NodeMessage *message, size_t payload_bytes) {
    size_t header_bytes = node_message__get_packed_size(message);
    uint32_t prefix[] = {htole32(header_bytes), htole32(payload_bytes)};
    uint8_t *head = arena_alloc(arena, sizeof prefix + header_bytes);
    memcpy(head, prefix, sizeof prefix);
    node_message__pack(message, head + sizeof prefix);
    return (Text){(char *)head, sizeof prefix + header_bytes};
}

size_t frame_size(Text bytes) {
    if (bytes.size < FRAME_PREFIX_BYTES)
        return FRAME_PREFIX_BYTES;
    return FRAME_PREFIX_BYTES + size_at(bytes.data) + size_at(bytes.data + 4);
}

static bool rows_fit(const QueryRows *rows, size_t payload_bytes) {
    if (rows->n_sizes != rows->n_distributions || rows->n_sizes > DISTRIBUTION_COUNT)
        return false;
    size_t total = 0;
    for (size_t i = 0; i < rows->n_sizes; i++) {
        if (rows->distributions[i] > DISTRIBUTION_COUNT)
            return false;
        total += rows->sizes[i];
    }
    return total == payload_bytes;
}

bool frame_decode(Text bytes, Arena *arena, Frame *frame, Error *error) {
    if (frame_size(bytes) != bytes.size)
        return error_set(error, ERR_PROTOCOL, "A message between nodes has the wrong size.");
    const char *header = bytes.data + FRAME_PREFIX_BYTES;
    size_t header_bytes = size_at(bytes.data);
    ProtobufCAllocator allocator = arena_protobuf(arena);
    const NodeMessage *message = node_message__unpack(&allocator, header_bytes, (const uint8_t *)header);
    Text payload = {header + header_bytes, size_at(bytes.data + 4)};
    if (!message || (message->body_case == NODE_MESSAGE__BODY_ROWS && !rows_fit(message->rows, payload.size)))
        return error_set(error, ERR_PROTOCOL, "A message between nodes is malformed.");
    *frame = (Frame){message, payload, bytes};
    return true;
}

Frame *frame_copy(const Frame *frame) {
    OwnedFrame *copy = g_new0(OwnedFrame, 1);
    Text bytes = {arena_copy(&copy->arena, frame->bytes.data, frame->bytes.size), frame->bytes.size};
    Error error;
    bool decoded UNUSED = frame_decode(bytes, &copy->arena, &copy->frame, &error);
    assert(decoded);
    return &copy->frame;
}

void frame_free(Frame *frame) {
    if (frame)
        arena_free(&((OwnedFrame *)frame)->arena);
    g_free(frame);
}

NodeFailure failure_from_error(const Error *error) {
    NodeFailure failure = NODE_FAILURE__INIT;
    failure.number = error->number;
    failure.severity = error->severity;
    failure.state = error->state;
    failure.line = error->line;
    failure.message = (char *)error->message;
    return failure;
}

bool failure_to_error(const NodeFailure *failure, Error *error) {
    error_set_at(error, failure->line, failure->number, "%s", failure->message);
    error->severity = failure->severity;
    error->state = failure->state;
    return false;
}
