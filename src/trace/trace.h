// A trace in memory, whatever files it came from. All arrays are stb_ds arrays that the trace owns.
// A reader adds processes, GPUs, sites and spans; trace_finish() then sorts and links them.
#pragma once

#include "base/containers.h"
#include "trace/attributes.h"
#include "trace/format.h"
#include "trace/kinds.h"
#include "trace/memory.h"

#define NO_INDEX UINT32_MAX

// Readers refuse more than this, since GPUs are looked up one by one.
enum { MAX_GPUS = 16384 };

struct process {
    int64_t pid;
    int64_t rank;        // in a distributed job, or -1
    const char *name;    // these texts are among the trace's strings
    const char *problem; // why it recorded nothing or stopped early; NULL if all went well
    bool used_cuda;
    bool ended;         // it left nothing unwritten
    int64_t dropped;    // records that CUPTI or the recorder had no room for
    int64_t unfinished; // GPU work that had not ended when the process did
    int64_t misdated;   // records left out for their impossible times
    int64_t last_ns;    // the end of its last span, samples aside

    const char *device_launcher; // the symbol of a kernel that ran and can launch others, or NULL
};

struct thread {
    uint32_t process;
    uint32_t id;      // the system's
    const char *name; // NULL unless the program gave it one
};

struct gpu {
    const char *uuid; // tells it from the others
    const char *name; // NULL if unknown
    int sm_count;     // 0 if unknown
};

struct trace {
    const char *program, *driver, *toolkit; // NULL if unknown
    bool imported;                          // from another profiler's format
    // Readers use any one clock, such as Unix time. After trace_finish(), 0 is the run's start.
    int64_t start_ns, end_ns;
    int64_t start_unix_ns; // the readers' time that trace_finish() made 0
    struct process *processes;
    struct thread *threads;
    struct gpu *gpus;
    struct site *sites;
    struct frame *frames; // see trace/stacks.h; NULL if there are none
    struct memory_history *memory;

    // After trace_finish(), each is in order of start, longer spans first.
    union {
        struct span *lists[LIST_COUNT];
        struct {                   // the same lists by name, in the order of enum span_list
            struct span *calls;    // to CUDA; a driver call inside a runtime call is left out
            struct span *os_calls; // to libc
            struct span *work;     // kernels, copies and memsets
            struct span *ranges;   // NVTX's pushed and started ranges
            struct span *marks;
            struct span *samples;    // see trace/samples.h
            struct span *gpu_ranges; // empty until add_gpu_ranges()
        };
    };
    uint32_t *call_of_work; // for each of `work`, an index into `calls`, or NO_INDEX
    uint32_t *work_of_call; // for each of `calls`, the last work that it caused, or NO_INDEX

    // Each span's set in the pool. An array is NULL if no span of its list has attributes, so that
    // a trace without them pays nothing. It may be shorter than its list until trace_finish().
    uint32_t *attribute_sets[LIST_COUNT];
    struct attribute_pool attribute_pool;

    const char **damage; // a sentence for each file that was cut, damaged or never packed
    bool windowed;       // only a part of the run was recorded
    bool sparse;         // a filter took out spans from between the others
    // A filter chose start_ns and end_ns, so the run began earlier, and spans may outlast the end.
    // A reader that sets this also sets start_unix_ns, to the start of the whole run.
    bool clipped;

    struct string_entry {
        char *key;
        char value;
    } * strings; // a string's number is its place here
    struct thread_entry {
        uint64_t key;
        uint32_t value;
    } * thread_index;
    struct frame_entry {
        struct frame_key {
            uint8_t bytes[FRAME_FILE_BYTES];
        } key;
        uint32_t value;
    } * frame_index;
};

static_assert(offsetof(struct trace, gpu_ranges) == offsetof(struct trace, lists[LIST_COUNT - 1]),
              "each list has a name");

#define AUTO_TRACE __attribute__((cleanup(trace_clear)))

// A trace starts as all zeros.
void trace_clear(struct trace *trace);

// Copies the text if it is new. The empty string is number 0. Bytes that are not UTF-8 become \xNN.
uint32_t trace_intern(struct trace *trace, const char *text);
// The trace's own copy of a text; NULL for NULL.
const char *trace_keep(struct trace *trace, const char *text);

// Each returns an index. A thread or GPU that is known already is not added again. A GPU
// without a `uuid` is known by its `number` instead.
uint32_t trace_add_process(struct trace *trace, int64_t pid);
uint32_t trace_add_thread(struct trace *trace, uint32_t process, uint32_t id);
uint32_t trace_add_gpu(struct trace *trace, struct gpu gpu, int64_t number);
// Needs a known kind, the file's other fields, `process` and, for GPU work, `gpu`; it derives the
// rest. A kernel's name may be mangled, and a call's may have its version, as in cudaMalloc_v3020.
uint32_t trace_add_site(struct trace *trace, struct site site);
// Not for the kinds that close a range. A span with impossible times is only counted.
void trace_add_span(struct trace *trace, struct span span);
// The same, with a set from attribute_pool_add(&trace->attribute_pool, ...), or NO_ATTRIBUTES.
void trace_add_span_with(struct trace *trace, struct span span, uint32_t attribute_set);
// For a range that never ended, once all other spans are in: it ends with its process's last span.
void trace_add_open_range(struct trace *trace, struct span range, uint32_t attribute_set);
// Adds a sentence that says what a file lacks.
void trace_add_damage(struct trace *trace, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Adds a clause, which may be NULL, to the process's problem.
void trace_add_problem(struct trace *trace, struct process *process, const char *clause);
// Widens start_ns and end_ns to hold a run.
void trace_add_run(struct trace *trace, int64_t start_ns, int64_t end_ns);

static inline const char *trace_string(const struct trace *trace, uint32_t number) {
    return trace->strings[number].key;
}

static inline size_t trace_string_count(const struct trace *trace) {
    return shlenu(trace->strings);
}

static inline const struct site *site_of(const struct trace *trace, const struct span *span) {
    return &trace->sites[span->site];
}

// "ns::kernel<4>(float*)", "cudaMalloc", "[CUDA memset]" or "Domain:range".
static inline const char *label_of(const struct trace *trace, const struct span *span) {
    return trace_string(trace, site_of(trace, span)->label);
}

static inline int64_t duration_ns(const struct span *span) {
    return span->end_ns - span->start_ns;
}

// The call that caused a span of trace->work, and the last work that one of trace->calls caused;
// NULL if there is none.
static inline const struct span *call_of(const struct trace *trace, const struct span *work) {
    uint32_t index = trace->call_of_work[work - trace->work];
    return index == NO_INDEX ? NULL : &trace->calls[index];
}

static inline const struct span *work_of(const struct trace *trace, const struct span *call) {
    uint32_t index = trace->work_of_call[call - trace->calls];
    return index == NO_INDEX ? NULL : &trace->work[index];
}

// A call itself, or call_of() for work.
static inline const struct span *call_behind(const struct trace *trace, const struct span *span) {
    return site_is_work(site_of(trace, span)) ? call_of(trace, span) : span;
}

// Gives an attribute of a span, or returns false if it has none with that key. `span` must point
// into one of the trace's lists. The value of a string is its number, for trace_string().
bool span_attribute(const struct trace *trace, const struct span *span, enum attribute_key key,
                    uint64_t *value);
// Adds one to such a span, or replaces it.
void span_set_attribute(struct trace *trace, const struct span *span, enum attribute_key key,
                        uint64_t value);
