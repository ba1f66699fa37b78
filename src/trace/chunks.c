#include "trace/chunks.h"

#include "base/containers.h"
#include "base/status.h"

#include <zstd.h>

enum { REMEMBERED_SITES = 256, SPAN_BYTES = sizeof(struct span), FASTEST_LEVEL = 1 };

// Keeps small negative differences small.
static int64_t zigzag(int64_t value) {
    return (int64_t)((uint64_t)value << 1) ^ (value >> 63);
}

static int64_t unzigzag(int64_t value) {
    return (int64_t)((uint64_t)value >> 1) ^ -(value & 1);
}

// Turns each span into its difference from the last one of its site, and lays byte N of all spans
// side by side. Most of those planes are then zeros.
static void spans_to_planes(const struct span *spans, size_t count, uint8_t *planes) {
    struct span last[REMEMBERED_SITES] = {0};
    for (size_t i = 0; i < count; i++) {
        struct span span = spans[i], *before = &last[span.site % REMEMBERED_SITES];
        struct span delta = {zigzag(span.start_ns - before->start_ns), span.end_ns - span.start_ns,
                             span.correlation - before->correlation, span.site};
        *before = span;
#pragma GCC unroll 24
        for (size_t byte = 0; byte < SPAN_BYTES; byte++)
            planes[byte * count + i] = ((const uint8_t *)&delta)[byte];
    }
}

static void planes_to_spans(const uint8_t *planes, size_t count, struct span *spans) {
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 24
        for (size_t byte = 0; byte < SPAN_BYTES; byte++)
            ((uint8_t *)&spans[i])[byte] = planes[byte * count + i];
    struct span last[REMEMBERED_SITES] = {0};
    for (struct span *span = spans; span < spans + count; span++) {
        struct span *before = &last[span->site % REMEMBERED_SITES];
        span->start_ns = before->start_ns + unzigzag(span->start_ns);
        span->end_ns += span->start_ns;
        span->correlation += before->correlation;
        *before = *span;
    }
}

void chunks_write_header(FILE *out) {
    fwrite(&FILE_HEADER, sizeof FILE_HEADER, 1, out);
}

void chunks_write(FILE *out, const struct chunk *chunk, bool compress) {
    enum chunk_encoding encoding = ENCODING_RAW;
    const void *stored = chunk->data;
    size_t stored_bytes = chunk->bytes;
    AUTO_FREE uint8_t *packed = compress ? xmalloc(2 * chunk->bytes) : NULL;
    if (compress) {
        bool spans = chunk->type == CHUNK_SPANS;
        uint8_t *planes = packed + chunk->bytes;
        if (spans)
            spans_to_planes(chunk->data, chunk->bytes / SPAN_BYTES, planes);
        size_t bytes = ZSTD_compress(packed, chunk->bytes, spans ? planes : chunk->data,
                                     chunk->bytes, FASTEST_LEVEL);
        // The limit on expansion keeps a small file from claiming gigabytes.
        if (!ZSTD_isError(bytes) && chunk->bytes <= bytes * MAX_EXPANSION) {
            encoding = spans ? ENCODING_SPAN_DELTAS : ENCODING_ZSTD;
            stored = packed;
            stored_bytes = bytes;
        }
    }
    struct chunk_header header =
        chunk_header_for(chunk->type, encoding, chunk->source, chunk->bytes, stored, stored_bytes);
    fwrite(&header, sizeof header, 1, out);
    if (stored_bytes)
        fwrite(stored, stored_bytes, 1, out);
}

// The raw bytes, in one of the two buffers; NULL if they are damaged.
static const void *decode(const struct chunk_header *header, void *stored, void *spare) {
    struct chunk_header expected =
        chunk_header_for(header->type, header->encoding, header->source, header->raw_bytes, stored,
                         header->stored_bytes);
    if (expected.checksum != header->checksum || header->encoding > ENCODING_SPAN_DELTAS)
        return NULL;
    if (header->encoding == ENCODING_RAW)
        return header->raw_bytes == header->stored_bytes ? stored : NULL;
    if (header->raw_bytes > (size_t)header->stored_bytes * MAX_EXPANSION ||
        ZSTD_decompress(spare, header->raw_bytes, stored, header->stored_bytes) !=
            header->raw_bytes)
        return NULL;
    if (header->encoding == ENCODING_ZSTD)
        return spare;
    planes_to_spans(spare, header->raw_bytes / SPAN_BYTES, stored);
    return header->raw_bytes % SPAN_BYTES ? NULL : stored;
}

static bool is_well_formed(const struct chunk *chunk) {
    if (chunk->type == CHUNK_SPANS || chunk->type == CHUNK_SITES)
        return chunk->bytes % (chunk->type == CHUNK_SPANS ? SPAN_BYTES : SITE_FILE_BYTES) == 0;
    bool text = chunk->type >= CHUNK_RUN && chunk->type <= CHUNK_STRINGS;
    return !text || !chunk->bytes || ((const char *)chunk->data)[chunk->bytes - 1] == '\0';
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
    size_t got;
    for (struct chunk_header header;
         (got = fread(&header, 1, sizeof header, in)) == sizeof header;) {
        if (MAX(header.raw_bytes, header.stored_bytes) > MAX_CHUNK_BYTES)
            break;
        got += fread(stored, 1, header.stored_bytes, in);
        if (got != sizeof header + header.stored_bytes)
            break;
        struct chunk chunk = {header.type, header.source, decode(&header, stored, spare),
                              header.raw_bytes};
        if (!chunk.data || !is_well_formed(&chunk) || !visit(&chunk, argument))
            break;
    }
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
