#include "trace/chunks.h"

#include "base/containers.h"
#include "base/status.h"
#include "trace/planes.h"

#include <zstd.h>

enum { FASTEST_LEVEL = 1 };
enum { SPAN_BYTES = sizeof(struct span), ATTRIBUTE_RECORD_BYTES = sizeof(struct attribute_record) };
enum { MEMORY_RECORD_BYTES = sizeof(struct memory_record) };

// What a chunk of each type must look like. A type without a row is one from a later version.
static const struct chunk_layout {
    size_t record_bytes; // its size is a multiple of this
    bool text;           // it ends with a NUL
} layouts[] = {
    [CHUNK_RUN] = {.record_bytes = 1, .text = true},
    [CHUNK_PROCESS] = {.record_bytes = 1, .text = true},
    [CHUNK_DEVICE] = {.record_bytes = 1, .text = true},
    [CHUNK_STRINGS] = {.record_bytes = 1, .text = true},
    [CHUNK_SITES] = {.record_bytes = SITE_FILE_BYTES},
    [CHUNK_SPANS] = {.record_bytes = SPAN_BYTES},
    [CHUNK_END] = {.record_bytes = 1},
    [CHUNK_ATTRIBUTES] = {.record_bytes = ATTRIBUTE_RECORD_BYTES},
    [CHUNK_FRAMES] = {.record_bytes = FRAME_FILE_BYTES},
    [CHUNK_MEMORY] = {.record_bytes = MEMORY_RECORD_BYTES},
    [CHUNK_MODULE] = {.record_bytes = 1, .text = true},
};

static bool is_known_type(unsigned type) {
    return type < COUNT_OF(layouts) && layouts[type].record_bytes;
}

void chunks_write_header(FILE *out) {
    fwrite(&FILE_HEADER, sizeof FILE_HEADER, 1, out);
}

// Readers refuse a chunk that expands more than MAX_EXPANSION times, so that a small file cannot
// claim gigabytes. Data that compresses better than that, as a loop's attributes do, is padded with
// a frame that zstd skips. Returns the new size, for which there is room: it is far below the raw.
static size_t pad_to_expansion_limit(uint8_t *compressed, size_t bytes, size_t raw_bytes) {
    size_t min_bytes = (raw_bytes + MAX_EXPANSION - 1) / MAX_EXPANSION;
    if (bytes >= min_bytes)
        return bytes;

    uint32_t padding_bytes = (uint32_t)(min_bytes - bytes);
    const uint32_t frame_header[] = {ZSTD_MAGIC_SKIPPABLE_START, padding_bytes};
    memset(mempcpy(compressed + bytes, frame_header, sizeof frame_header), 0, padding_bytes);
    return min_bytes + sizeof frame_header;
}

static void write_encoded(FILE *out, const struct chunk *chunk, enum chunk_encoding encoding,
                          const void *stored, size_t stored_bytes) {
    struct chunk_header header =
        chunk_header_for(chunk->type, encoding, chunk->source, chunk->bytes, stored, stored_bytes);
    fwrite(&header, sizeof header, 1, out);
    if (stored_bytes)
        fwrite(stored, stored_bytes, 1, out);
}

void chunks_write_raw(FILE *out, const struct chunk *chunk) {
    write_encoded(out, chunk, ENCODING_RAW, chunk->data, chunk->bytes);
}

// Each plane has statistics of its own, so each gets a block, and with that a Huffman table.
// Returns the size, or 0 if the data would have grown.
static size_t compress_planes(uint8_t *to, const void *from, size_t bytes, size_t planes) {
    enum { MIN_BLOCK_BYTES = 256 };
    static _Thread_local ZSTD_CCtx *context;
    if (!context)
        context = ZSTD_createCCtx();
    if (!context || !bytes)
        return 0;
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, FASTEST_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(context, bytes);

    ZSTD_outBuffer output = {.dst = to, .size = bytes};
    ZSTD_inBuffer input = {.src = from};
    while (input.size < bytes) {
        input.size = MIN(input.size + MAX(bytes / planes, MIN_BLOCK_BYTES), bytes);
        ZSTD_EndDirective end = input.size < bytes ? ZSTD_e_flush : ZSTD_e_end;
        if (ZSTD_compressStream2(context, &output, &input, end) != 0)
            return 0;
    }
    return output.pos;
}

void chunks_write_compressed(FILE *out, const struct chunk *chunk) {
    AUTO_FREE uint8_t *compressed = xmalloc(2 * chunk->bytes);
    uint8_t *planes = compressed + chunk->bytes;
    const void *input = planes;
    enum chunk_encoding encoding;
    if (chunk->type == CHUNK_SPANS) {
        encoding = ENCODING_SPAN_DELTAS;
        spans_to_planes(chunk->data, chunk->bytes / SPAN_BYTES, planes);
    } else if (chunk->type == CHUNK_ATTRIBUTES) {
        encoding = ENCODING_ATTRIBUTE_PLANES;
        attributes_to_planes(chunk->data, chunk->bytes / ATTRIBUTE_RECORD_BYTES, planes);
    } else if (chunk->type == CHUNK_MEMORY) {
        encoding = ENCODING_MEMORY_PLANES;
        memory_to_planes(chunk->data, chunk->bytes / MEMORY_RECORD_BYTES, planes);
    } else {
        encoding = ENCODING_ZSTD;
        input = chunk->data;
    }

    size_t plane_count = encoding == ENCODING_ZSTD ? 1 : layouts[chunk->type].record_bytes;
    size_t bytes = compress_planes(compressed, input, chunk->bytes, plane_count);
    if (!bytes) {
        chunks_write_raw(out, chunk);
        return;
    }
    bytes = pad_to_expansion_limit(compressed, bytes, chunk->bytes);
    write_encoded(out, chunk, encoding, compressed, bytes);
}

static bool has_right_checksum(const struct chunk_header *header, const void *stored) {
    struct chunk_header expected =
        chunk_header_for(header->type, header->encoding, header->source, header->raw_bytes, stored,
                         header->stored_bytes);
    return expected.checksum == header->checksum;
}

static bool decompress(const struct chunk_header *header, const void *stored, void *raw) {
    if (header->raw_bytes > (size_t)header->stored_bytes * MAX_EXPANSION)
        return false;

    // Making a context takes longer than a small chunk does, so one is kept.
    static _Thread_local ZSTD_DCtx *context;
    if (!context)
        context = ZSTD_createDCtx();
    return context && ZSTD_decompressDCtx(context, raw, header->raw_bytes, stored,
                                          header->stored_bytes) == header->raw_bytes;
}

// The raw bytes, in one of the two buffers; NULL if they cannot be decoded.
static const void *decode(const struct chunk_header *header, void *stored, void *spare) {
    switch (header->encoding) {
    case ENCODING_RAW:
        return header->raw_bytes == header->stored_bytes ? stored : NULL;
    case ENCODING_ZSTD:
        return decompress(header, stored, spare) ? spare : NULL;
    case ENCODING_SPAN_DELTAS:
        if (header->raw_bytes % SPAN_BYTES || !decompress(header, stored, spare))
            return NULL;
        spans_from_planes(spare, header->raw_bytes / SPAN_BYTES, stored);
        return stored;
    case ENCODING_ATTRIBUTE_PLANES:
        if (header->raw_bytes % ATTRIBUTE_RECORD_BYTES || !decompress(header, stored, spare))
            return NULL;
        attributes_from_planes(spare, header->raw_bytes / ATTRIBUTE_RECORD_BYTES, stored);
        return stored;
    case ENCODING_MEMORY_PLANES:
        if (header->raw_bytes % MEMORY_RECORD_BYTES || !decompress(header, stored, spare))
            return NULL;
        memory_from_planes(spare, header->raw_bytes / MEMORY_RECORD_BYTES, stored);
        return stored;
    default:
        return NULL;
    }
}

static bool is_well_formed(const struct chunk *chunk) {
    const struct chunk_layout *layout = &layouts[chunk->type];
    if (layout->text && chunk->bytes)
        return ((const char *)chunk->data)[chunk->bytes - 1] == '\0';
    return chunk->bytes % layout->record_bytes == 0;
}

// Returns false if the chunk is damaged.
static bool visit_stored(const struct chunk_header *header, void *stored, void *spare,
                         chunk_visitor *visit, void *argument) {
    if (!has_right_checksum(header, stored))
        return false;

    struct chunk chunk = {
        .type = header->type,
        .source = header->source,
        .data = decode(header, stored, spare),
        .bytes = header->raw_bytes,
    };
    // A later version's type may come with an encoding of its own.
    if (!is_known_type(header->type))
        return !chunk.data || visit(&chunk, argument);
    return chunk.data && is_well_formed(&chunk) && visit(&chunk, argument);
}

static int read_header(FILE *in, const char *name) {
    struct file_header header = {0};
    size_t got = fread(&header, 1, sizeof header, in);

    if (memcmp(header.magic, TRACE_MAGIC, MIN(got, sizeof header.magic)) != 0)
        return fail(STATUS_INPUT, "%s is not a gpulap trace, or was copied as text", name);
    if (got < sizeof header)
        return fail(STATUS_INPUT, "%s is cut short: it ends inside its header", name);
    if (header.version > TRACE_VERSION || header.features)
        return fail(STATUS_INPUT,
                    "%s has a newer trace format (version %u, features %#x) than this "
                    "gpulap, which reads version %d; upgrade gpulap",
                    name, header.version, header.features, TRACE_VERSION);
    return STATUS_OK;
}

int chunks_read(FILE *in, const char *name, chunk_visitor *visit, void *argument,
                int64_t *unread_bytes) {
    TRY(read_header(in, name));

    AUTO_FREE void *stored = xmalloc(MAX_CHUNK_BYTES);
    AUTO_FREE void *spare = xmalloc(MAX_CHUNK_BYTES);
    struct chunk_header header;
    size_t got; // of the chunk in hand
    while ((got = fread(&header, 1, sizeof header, in)) == sizeof header) {
        if (MAX(header.raw_bytes, header.stored_bytes) > MAX_CHUNK_BYTES)
            break;
        got += fread(stored, 1, header.stored_bytes, in);
        if (got != sizeof header + header.stored_bytes ||
            !visit_stored(&header, stored, spare, visit, argument))
            break;
    }

    // The rest is counted by reading it, since the file may be a pipe.
    for (; got; got = fread(stored, 1, MAX_CHUNK_BYTES, in))
        *unread_bytes += (int64_t)got;
    return STATUS_OK;
}

const char *chunk_note(const struct chunk *chunk, const char *key) {
    const char *at = chunk->data, *end = at + chunk->bytes;
    while (at < end) {
        const char *value = at + strlen(at) + 1;
        if (value == end)
            break;
        if (same_text(at, key))
            return value;
        at = value + strlen(value) + 1;
    }
    return NULL;
}

int64_t chunk_number(const struct chunk *chunk, const char *key, int64_t otherwise) {
    const char *value = chunk_note(chunk, key);
    return value ? strtoll(value, NULL, 10) : otherwise;
}
