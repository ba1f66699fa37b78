// The trace format, as docs/trace-format.md describes it. The injected recorder uses this too.
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "\x89GPULAP\n"

enum { TRACE_VERSION = 1, MAX_CHUNK_BYTES = 4 << 20, MAX_EXPANSION = 256 };

struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t features; // each bit is something that a reader must know; none is defined
};

#define FILE_HEADER ((struct file_header){TRACE_MAGIC, TRACE_VERSION, 0})

enum chunk_type {
    CHUNK_RUN = 1, // notes: keys and values, each ended by a NUL
    CHUNK_PROCESS, // notes
    CHUNK_DEVICE,  // notes
    CHUNK_STRINGS, // each ended by a NUL; numbered from 1 within a source
    CHUNK_SITES,   // numbered from 0 within a source
    CHUNK_SPANS,
    CHUNK_END, // empty: nothing of this source is missing so far
};

enum chunk_encoding { ENCODING_RAW, ENCODING_ZSTD, ENCODING_SPAN_DELTAS };

struct chunk_header {
    uint16_t type;
    uint16_t encoding;
    uint32_t source; // 0 for the run; processes count from 1
    uint32_t raw_bytes;
    uint32_t stored_bytes;
    uint64_t checksum; // of the fields above and the stored bytes
};

struct chunk_header chunk_header_for(enum chunk_type type, enum chunk_encoding encoding,
                                     uint32_t source, size_t raw_bytes, const void *stored,
                                     size_t stored_bytes);

// One thing that happened. All that repeats from one time to the next is in its site.
struct span {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t correlation; // shared by a call and the GPU work that it caused
    uint32_t site;
};

enum site_kind {
    SITE_RUNTIME_CALL,
    SITE_DRIVER_CALL,
    SITE_OS_CALL,
    SITE_KERNEL,
    SITE_COPY,
    SITE_MEMSET,
    SITE_MARK,
    // A file holds NVTX's single events, so that a range still open at a crash is not lost. In
    // memory, a PUSH or START span covers its whole range.
    SITE_PUSH,
    SITE_START,
    SITE_POP,
    SITE_STOP,
    SITE_KIND_COUNT
};

// The first values of both are CUPTI's.
enum copy_kind {
    COPY_UNKNOWN,
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_HOST_TO_ARRAY,
    COPY_ARRAY_TO_HOST,
    COPY_ARRAY_TO_ARRAY,
    COPY_ARRAY_TO_DEVICE,
    COPY_DEVICE_TO_ARRAY,
    COPY_DEVICE_TO_DEVICE,
    COPY_HOST_TO_HOST,
    COPY_PEER_TO_PEER,
    COPY_MIGRATION_TO_DEVICE,
    COPY_MIGRATION_TO_HOST,
    COPY_MIGRATION_BETWEEN_DEVICES,
};

enum memory_kind {
    MEMORY_UNKNOWN,
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_DEVICE,
    MEMORY_ARRAY,
    MEMORY_MANAGED,
    MEMORY_DEVICE_STATIC,
    MEMORY_MANAGED_STATIC,
};

// A field that does not apply to the kind is 0.
struct site {
    uint8_t kind;
    uint8_t copy;
    uint8_t source_memory, target_memory;
    uint32_t name, domain; // strings; 0 is the empty one
    uint32_t thread_id;    // the system's
    int32_t result;        // a call's return code
    uint32_t device, context, green_context, stream, graph;
    uint32_t grid[3], block[3];
    uint32_t registers, static_shared_bytes, dynamic_shared_bytes;
    uint32_t reserved;
    uint64_t bytes;

    // The rest is only in memory.
    uint32_t process, thread, gpu; // indices into the trace's arrays
    uint32_t label;                // the string that tables show
    uint32_t traits;               // of a call: see trace/calls.h
};

enum { SITE_FILE_BYTES = offsetof(struct site, process) };

static_assert(sizeof(struct file_header) == 16 && sizeof(struct chunk_header) == 24 &&
                  sizeof(struct span) == 24 && SITE_FILE_BYTES == 88 &&
                  __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "these structs are the file's layout");
