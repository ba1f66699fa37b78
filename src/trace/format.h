// The trace format, as docs/trace-format.md describes it. The injected recorder uses this too.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "\x89GPULAP\n"

enum { TRACE_VERSION = 1, MAX_CHUNK_BYTES = 4 << 20, MAX_EXPANSION = 256 };

struct file_header {
    char magic[8];
    uint32_t version;
    uint32_t features; // each bit is something that a reader must know; none is defined
};

#define FILE_HEADER ((struct file_header){.magic = TRACE_MAGIC, .version = TRACE_VERSION})

// The numbers of every enum in this header are stored in files. Add new ones; never change one.
enum chunk_type {
    CHUNK_RUN = 1,        // notes: keys and values, each ended by a NUL
    CHUNK_PROCESS = 2,    // notes
    CHUNK_DEVICE = 3,     // notes
    CHUNK_STRINGS = 4,    // each ended by a NUL; numbered from 1 within a source
    CHUNK_SITES = 5,      // numbered from 0 within a source
    CHUNK_SPANS = 6,      // numbered from 0 within a source
    CHUNK_END = 7,        // empty: nothing of this source is missing so far
    CHUNK_ATTRIBUTES = 8, // of spans that are still to come
    CHUNK_FRAMES = 9,     // numbered from 1 within a source
    CHUNK_MEMORY = 10,    // see trace/memory_format.h

    CHUNK_MODULE = 256, // only in a spool: notes; numbered from 1 within a source
};

enum chunk_encoding {
    ENCODING_RAW = 0,
    ENCODING_ZSTD = 1,
    ENCODING_SPAN_DELTAS = 2,
    ENCODING_ATTRIBUTE_PLANES = 3,
    ENCODING_MEMORY_PLANES = 4,
};

// A chunk's source is what it tells of: the run as a whole, or one process, counted from 1.
enum { RUN_SOURCE = 0 };

struct chunk_header {
    uint16_t type;
    uint16_t encoding;
    uint32_t source;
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

// trace/kinds.c describes each. Their order means nothing, and a reader passes over a kind that it
// does not know.
enum site_kind {
    SITE_RUNTIME_CALL = 0,
    SITE_DRIVER_CALL = 1,
    SITE_OS_CALL = 2,
    SITE_KERNEL = 3,
    SITE_COPY = 4,
    SITE_MEMSET = 5,
    SITE_MARK = 6,
    // A file holds NVTX's single events, so that a range still open at a crash is not lost. In
    // memory, a PUSH or START span covers its whole range.
    SITE_PUSH = 7,
    SITE_START = 8,
    SITE_POP = 9,
    SITE_STOP = 10,
    SITE_SAMPLE = 11, // where a thread was while it made no CUDA call: see trace/samples.h
    SITE_FILE_KIND_COUNT,

    // This is only in memory, so its number may change.
    SITE_GPU_RANGE = SITE_FILE_KIND_COUNT, // the time that a range's work took on the GPU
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
    COPY_KIND_COUNT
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
    MEMORY_KIND_COUNT
};

// What the times of GPU work rest on. See trace/graph_estimates.h.
enum work_basis {
    BASIS_MEASURED = 0,
    BASIS_WHOLE_GRAPH = 1, // it is no kernel, but a graph's launch without its nodes
    BASIS_ESTIMATED = 2,   // a node of such a launch, after another launch of that graph
};

// All that spans of one sort have in common, such as a kernel's name, shape and stream. A field
// that does not apply to the kind is 0.
struct site {
    uint8_t kind;                         // enum site_kind
    uint8_t copy;                         // enum copy_kind
    uint8_t source_memory, target_memory; // enum memory_kind
    uint32_t name, domain;                // strings; 0 is the empty one
    uint32_t thread_id;                   // the system's
    int32_t result;                       // a call's return code
    uint32_t device, context, green_context, stream, graph;
    uint32_t grid[3], block[3];
    uint32_t registers, static_shared_bytes, dynamic_shared_bytes;
    uint32_t basis; // enum work_basis
    uint64_t bytes;

    // The rest is only in memory.
    uint32_t process, thread, gpu; // indices into the trace's arrays
    uint32_t label;                // the string that tables show
    uint32_t traits;               // of a call: see trace/calls.h
};

enum { SITE_FILE_BYTES = offsetof(struct site, process) };

// A reader takes a kind that it does not know for FRAME_LIBRARY.
enum frame_kind {
    FRAME_LIBRARY = 0,  // a function of an installed package, or of the system
    FRAME_USER = 1,     // a function of the user's own
    FRAME_OPERATOR = 2, // a framework's operator, such as aten::mm
    FRAME_BACKWARD = 3, // a node of a backward pass, whose parent is the forward operator
    FRAME_KIND_COUNT,

    // Only in a spool: `function` is the number of a module, and `line` an address in its file.
    FRAME_ADDRESS = 256,
};

// One level of a call stack. Stacks that begin alike share those frames.
struct frame {
    uint32_t parent;         // an earlier frame; 0 for none
    uint32_t function, file; // strings; see trace/source_path.h for the file
    uint32_t line;           // 0 if unknown
    uint32_t kind;           // enum frame_kind

    // The rest is only in memory, and tells of the whole stack that ends here.
    uint32_t depth;         // its number of frames
    uint32_t user_frame;    // its innermost FRAME_USER, or 0
    uint32_t operator_name; // the string of its innermost operator or backward node, or 0
    bool in_backward;
};

enum { FRAME_FILE_BYTES = offsetof(struct frame, depth) };

// What differs too often from one span to the next to be part of its site. A reader passes over a
// key that it does not know. trace/attributes.c gives each key its type.
enum attribute_key {
    ATTRIBUTE_STACK = 0,    // the number of its innermost frame
    ATTRIBUTE_OPERATOR = 1, // a string: its operator, if its stack names none
    ATTRIBUTE_ADDRESS = 2,  // of an allocation
    ATTRIBUTE_BYTES = 3,    // its size
    ATTRIBUTE_KEY_COUNT
};

// One attribute of one span. A distance stands in for the span's number, so that a program's loop
// gives the same bytes in every round, which compress to almost nothing.
struct attribute_record {
    uint32_t span_step; // its span's number, less that of the source's previous record (or 0)
    uint32_t key;
    uint64_t value;
};

static_assert(sizeof(struct file_header) == 16 && sizeof(struct chunk_header) == 24 &&
                  sizeof(struct span) == 24 && SITE_FILE_BYTES == 88 &&
                  sizeof(struct attribute_record) == 16 && FRAME_FILE_BYTES == 20 &&
                  __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "these structs are the file's layout");
