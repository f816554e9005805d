/* chunk.c: see chunk.h. The numbers in its tests of `id` are field ids in parquet.thrift. */
#include "common/files/parquet/chunk.h"

#include <inttypes.h>
#include <zlib.h>

#include "common/files/parquet/codec.h"
#include "common/files/parquet/thrift.h"

enum { READ_AHEAD = 64 << 10, REMOTE_READ_AHEAD = 2 << 20, LARGEST_HEADER = 16 << 20, LARGEST_PAGE = 1 << 30 };

typedef struct {
    int64_t kind, expanded_size, stored_size, crc;
    int64_t count, encoding, level_encoding, level_bytes, repetition_bytes;
    bool has_crc, is_plainly_stored;
} PageHeader;

static bool damaged(const ChunkReader *reader, const char *what) {
    SCOPED_ARENA(scratch);
    return error_parquet(reader->error, reader->entry,
                         arena_printf(&scratch, "%s, in column %s near row %" PRIu64, what,
                                      reader->field->described.name, reader->row + 1));
}

bool error_at_value(const ChunkReader *reader, int32_t number, uint64_t row, const char *what) {
    return error_set(reader->error, number, "Cannot load the file '%s' at row %" PRIu64 ", column %s: %s.",
                     reader->entry->path, row + 1, reader->field->described.name, what);
}

bool chunk_start(ChunkReader *reader, const FileEntry *entry, InputFile *file, const FileField *field, Type type,
                 const Chunk *chunk, uint64_t first_row) {
    arena_reset(&reader->arena);
    reader->arena.budget = reader->budget;
    *reader = (ChunkReader){reader->budget,
                            reader->error,
                            entry,
                            file,
                            field,
                            type,
                            chunk->codec,
                            chunk->start,
                            chunk->start + chunk->size,
                            first_row,
                            .window = reader->window,
                            .page = reader->page,
                            .arena = reader->arena};
    if (codec_refused(chunk->codec))
        return error_set(reader->error, ERR_NOT_SUPPORTED,
                         "The Parquet file '%s' is compressed with %s, which is not supported.", entry->path,
                         codec_refused(chunk->codec));
    return chunk->start >= MAGIC_BYTES || damaged(reader, "the data is encrypted or in another file");
}

void chunk_reader_free(ChunkReader *reader) {
    BUFFER_FREE(reader->window, reader->budget);
    BUFFER_FREE(reader->page, reader->budget);
    arena_free(&reader->arena);
}

/* A size comes from the file, so it is checked before it is allocated. */
static bool may_hold(const ChunkReader *reader, uint64_t size) {
    return budget_could_hold(reader->budget, size) ||
           error_set(reader->error, ERR_NO_MEMORY,
                     "A page of column %s in the Parquet file '%s' needs %" PRIu64
                     " bytes, which is more than --memory allows.",
                     reader->field->described.name, reader->entry->path, size);
}

/* Gives the bytes from `next` on: `size` or more, as far as the chunk has them. */
static bool look(ChunkReader *reader, uint64_t size, Text *bytes) {
    uint64_t window_end = reader->window_start + reader->window_size, held = window_end - MIN(window_end, reader->next);
    size = MIN(size, reader->end - reader->next);
    if (held < size || !reader->window_size) {
        size = MIN(size + (*reader->entry->path == '/' ? READ_AHEAD : REMOTE_READ_AHEAD), reader->end - reader->next);
        if (!may_hold(reader, size))
            return false;
        BUFFER_RESERVE(reader->window, size + PAGE_SLACK, reader->budget);
        memmove(reader->window.items, reader->window.items + reader->window_size - held, held);
        reader->window_start = reader->next;
        reader->window_size = size;
        if (!input_read(reader->file, reader->next + held, size - held, reader->window.items + held, reader->error))
            return false;
    }
    *bytes = text_skip((Text){reader->window.items, reader->window_size}, reader->next - reader->window_start);
    return true;
}

static void parse_details(ByteReader *source, bool is_v2, PageHeader *header) {
    FOR_EACH_FIELD (field, source) {
        if (field.id == 1)
            header->count = thrift_integer(&field);
        else if (field.id == (is_v2 ? 4 : 2))
            header->encoding = thrift_integer(&field);
        else if (!is_v2 && field.id == 3)
            header->level_encoding = thrift_integer(&field);
        else if (is_v2 && (field.id == 5 || field.id == 6))
            *(field.id == 5 ? &header->level_bytes : &header->repetition_bytes) = thrift_integer(&field);
        else if (is_v2 && field.id == 7)
            header->is_plainly_stored = !thrift_integer(&field);
    }
}

static void parse_header(ByteReader *source, PageHeader *header) {
    *header = (PageHeader){.kind = -1, .level_encoding = PAGE_RLE};
    int64_t *numbers[] = {&header->kind, &header->expanded_size, &header->stored_size, &header->crc};
    FOR_EACH_FIELD (field, source) {
        header->has_crc |= field.id == 4;
        if (field.id >= 1 && field.id <= 4)
            *numbers[field.id - 1] = thrift_integer(&field);
        else if (field.id == 5 || field.id == 7 || field.id == 8)
            parse_details(thrift_struct(&field), field.id == 8, header);
    }
}

/* A header does not tell its size, so one that does not parse is tried again with more bytes. */
static bool read_header(ChunkReader *reader, PageHeader *header) {
    for (uint64_t size = 256;; size *= 16) {
        Text bytes;
        if (!look(reader, size, &bytes))
            return false;
        ByteReader source = byte_reader(bytes);
        parse_header(&source, header);
        if (!source.failed) {
            reader->next += bytes.size - source.left;
            break;
        }
        if (size >= LARGEST_HEADER || reader->next + bytes.size >= reader->end)
            return damaged(reader, "a page is missing or its header is damaged");
    }
    uint64_t stored = (uint64_t)header->stored_size, expanded = (uint64_t)header->expanded_size;
    uint64_t levels = (uint64_t)header->level_bytes, repetitions = (uint64_t)header->repetition_bytes;
    return (stored <= MIN(reader->end - reader->next, LARGEST_PAGE) && expanded <= LARGEST_PAGE &&
            (uint64_t)header->count <= INT32_MAX && repetitions <= LARGEST_PAGE && levels <= LARGEST_PAGE &&
            repetitions + levels <= MIN(stored, expanded)) ||
           damaged(reader, "a page has impossible sizes");
}

/* The levels of a version 2 page come first, and are never compressed. */
static bool read_body(ChunkReader *reader, const PageHeader *header, Text *body) {
    size_t size = (size_t)header->expanded_size, bare = (size_t)(header->level_bytes + header->repetition_bytes);
    Text stored;
    if (!may_hold(reader, size) || !look(reader, (uint64_t)header->stored_size, &stored))
        return false;
    stored.size = (size_t)header->stored_size;
    reader->next += stored.size;
    if (header->has_crc && crc32(0, (const Bytef *)stored.data, (uInt)stored.size) != (uint32_t)header->crc)
        return damaged(reader, "a page fails its checksum");
    bool is_plain = header->is_plainly_stored || reader->codec == PARQUET_UNCOMPRESSED || stored.size == bare;
    if (is_plain && header->kind != KIND_DICTIONARY) {
        *body = stored;
        return true;
    }
    char *out = header->kind == KIND_DICTIONARY ? arena_alloc(&reader->arena, size + PAGE_SLACK)
                                                : BUFFER_RESERVE(reader->page, size + PAGE_SLACK, reader->budget);
    *body = (Text){memcpy(out, stored.data, bare), size};
    return codec_expand(is_plain ? PARQUET_UNCOMPRESSED : reader->codec, text_skip(stored, bare), out + bare,
                        size - bare) ||
           damaged(reader, "a page cannot be decompressed");
}

static bool open_dictionary(ChunkReader *reader, const PageHeader *header, Text body) {
    PageValues values;
    RawValues raw;
    BadValue bad;
    uint32_t count = (uint32_t)header->count;
    if (reader->dictionary || count > MAX(body.size, 2) || !may_hold(reader, (uint64_t)count * sizeof(Text)) ||
        !page_values_open(&values, reader->field->physical, reader->field->width, PAGE_PLAIN, body, &reader->arena) ||
        !page_values_take(&values, count, &reader->arena, &raw))
        return damaged(reader, "a dictionary is damaged");
    reader->dictionary = values_vector(&reader->arena, reader->field, reader->type, raw, count, &bad);
    if (!reader->dictionary)
        return error_at_value(reader, ERR_BAD_FIELD, reader->row,
                              arena_printf(&reader->arena, "a value in this or a later row %s", bad.why));
    reader->dictionary->dictionary_id = vector_new_dictionary_id();
    return true;
}

static bool open_page(ChunkReader *reader, const PageHeader *header, Text body) {
    ByteReader source = byte_reader(body);
    bool has_levels = reader->field->described.nullable;
    take_bytes(&source, (size_t)header->repetition_bytes);
    size_t level_bytes =
        header->kind == KIND_DATA && has_levels ? take_number(&source, 4) : (size_t)header->level_bytes;
    reader->levels = (Runs){{take_bytes(&source, level_bytes), level_bytes}, 1};
    reader->left = (uint32_t)header->count;
    reader->uses_dictionary = header->encoding == PAGE_PLAIN_DICTIONARY || header->encoding == PAGE_RLE_DICTIONARY;
    bool is_sound = !source.failed && (!has_levels || header->level_encoding == PAGE_RLE);
    if (reader->uses_dictionary) {
        uint32_t width = (uint32_t)take_number(&source, source.left > 0);
        reader->codes = (Runs){source, width};
        is_sound &= width <= 32;
    } else {
        is_sound &= page_values_open(&reader->values, reader->field->physical, reader->field->width,
                                     (PageEncoding)header->encoding, (Text){(const char *)source.next, source.left},
                                     &reader->arena);
    }
    return is_sound || damaged(reader, "a page is damaged or has an unknown encoding");
}

bool chunk_fill(ChunkReader *reader) {
    while (!reader->left) {
        PageHeader header;
        Text body;
        if (!read_header(reader, &header))
            return false;
        if (header.kind != KIND_DICTIONARY && header.kind != KIND_DATA && header.kind != KIND_DATA_V2)
            reader->next += (uint64_t)header.stored_size;
        else if (!read_body(reader, &header, &body) ||
                 !(header.kind == KIND_DICTIONARY ? open_dictionary : open_page)(reader, &header, body))
            return false;
    }
    return true;
}

VECTORIZED static uint32_t greatest_of(const uint32_t *numbers, size_t count) {
    uint32_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        greatest = MAX(greatest, numbers[i]);
    return greatest;
}

static const Vector *take_codes(ChunkReader *reader, uint32_t count, Arena *arena) {
    uint32_t *codes = RAW_ARRAY(arena, uint32_t, count);
    const Vector *entries = reader->dictionary;
    if (!entries || !runs_take(&reader->codes, codes, count) || greatest_of(codes, count) >= entries->count)
        return NULL;
    Vector *vector = NEW(arena, Vector);
    *vector =
        (Vector){entries->type, entries->rep, FORM_DICTIONARY, .count = count, .codes = codes, .dictionary = entries};
    return vector;
}

/* Which rows are NULL, and for each row the place of its value among those that are stored. */
typedef struct {
    uint8_t *nulls;
    uint32_t *places, count;
} Presence;

static bool take_presence(ChunkReader *reader, uint32_t rows, Arena *arena, Presence *presence) {
    *presence = (Presence){.count = rows};
    if (!reader->field->described.nullable || runs_skip_same(&reader->levels, 1, rows))
        return true;
    uint32_t *restrict places = RAW_ARRAY(arena, uint32_t, rows), count = 0;
    uint8_t *restrict nulls = arena_alloc(arena, rows);
    if (!runs_take(&reader->levels, places, rows) || greatest_of(places, rows) > 1)
        return false;
    for (size_t i = 0; i < rows; i++) {
        uint32_t is_present = places[i];
        nulls[i] = !is_present;
        places[i] = count & -is_present;
        count += is_present;
    }
    *presence = (Presence){count < rows ? nulls : NULL, places, count};
    return true;
}

static uint32_t row_of(Presence presence, uint32_t place) {
    uint32_t row = presence.nulls ? 0 : place;
    while (presence.nulls && (presence.nulls[row] || presence.places[row] != place))
        row++;
    return row;
}

const Vector *chunk_take(ChunkReader *reader, uint32_t rows, Arena *arena) {
    Presence presence;
    RawValues raw;
    BadValue bad = {0};
    const Vector *vector = NULL;
    if (take_presence(reader, rows, arena, &presence)) {
        if (!presence.count)
            vector = vector_constant(arena, reader->type, NULL_VALUE, rows);
        else if (reader->uses_dictionary)
            vector = take_codes(reader, presence.count, arena);
        else if (page_values_take(&reader->values, presence.count, arena, &raw))
            vector = values_vector(arena, reader->field, reader->type, raw, presence.count, &bad);
    }
    if (bad.why)
        error_at_value(reader, ERR_BAD_FIELD, reader->row + row_of(presence, bad.index),
                       arena_printf(arena, "the value %s", bad.why));
    else if (!vector)
        damaged(reader, "a page is damaged");
    if (!vector)
        return NULL;
    if (presence.nulls && presence.count) {
        Vector *spread = (Vector *)vector_gather(arena, vector, presence.places, rows);
        spread->nulls = presence.nulls;
        vector = spread;
    }
    reader->left -= rows;
    reader->row += rows;
    return vector->form == FORM_DICTIONARY && vector->rep != REP_TEXT ? vector_flatten(arena, vector) : vector;
}
