// Writes a made-up trace for timing the readers: `synthetic FILE LAUNCHES [--stacks|--attributes]`.
// Four threads launch 40 kernels in turn, each with its call, inside two levels of NVTX ranges.
// With --stacks, each of a step's calls has another stack. --attributes also gives each kernel an
// address and a size.
//
// `synthetic FILE LAUNCHES --rank N` writes one rank of a job. It has stacks, and every 40th kernel
// is an all-reduce. Rank 5 takes longer over the kernel before that, and so is waited for.
#include "base/containers.h"
#include "trace/chunks.h"
#include "trace/notes.h"

enum { THREADS = 4, KERNELS = 40, LAUNCHES_PER_STEP = 200, LAUNCHES_PER_LAYER = 20 };
enum { FRAMES_PER_STACK = 40, LATE_RANK = 5, LATE_NS = 200000 };
enum { SPANS_PER_CHUNK = 30000, MAX_ATTRIBUTES_PER_SPAN = 2, PROCESS_SOURCE = 1 };

// The numbers of the strings, and of each thread's sites.
enum { CALL_NAME = 1, STEP_NAME, LAYER_NAME, FIRST_KERNEL_NAME };
enum { CALL_SITE, STEP_SITE, LAYER_SITE, POP_SITE, FIRST_KERNEL_SITE };
enum { SITES_PER_THREAD = FIRST_KERNEL_SITE + KERNELS };

static FILE *out;
static long rank = -1;
static bool with_stacks, with_attributes;
static struct span spans[SPANS_PER_CHUNK];
static struct attribute_record attributes[MAX_ATTRIBUTES_PER_SPAN * SPANS_PER_CHUNK];
static size_t span_count, attribute_count;
static uint32_t spans_since_attribute;

static void put(enum chunk_type type, uint32_t source, const void *data, size_t bytes) {
    struct chunk chunk = {.type = type, .source = source, .data = data, .bytes = bytes};
    chunks_write_compressed(out, &chunk);
}

static void flush(void) {
    if (attribute_count)
        put(CHUNK_ATTRIBUTES, PROCESS_SOURCE, attributes, attribute_count * sizeof *attributes);
    put(CHUNK_SPANS, PROCESS_SOURCE, spans, span_count * sizeof *spans);
    attribute_count = 0;
    span_count = 0;
}

// For the next span.
static void add_attribute(enum attribute_key key, uint64_t value) {
    if (key == ATTRIBUTE_STACK ? !with_stacks : !with_attributes)
        return;
    attributes[attribute_count++] =
        (struct attribute_record){.span_step = spans_since_attribute, .key = key, .value = value};
    spans_since_attribute = 0;
}

static void add_span(int64_t start_ns, int64_t end_ns, uint32_t correlation, uint32_t site) {
    spans[span_count++] = (struct span){
        .start_ns = start_ns, .end_ns = end_ns, .correlation = correlation, .site = site};
    spans_since_attribute++;
    if (span_count == COUNT_OF(spans))
        flush();
}

static void put_process_notes(void) {
    struct notes process = {0}, device = {0};
    notes_add(&process, "pid", "100");
    notes_add(&process, "rank", "%ld", rank);
    put(CHUNK_PROCESS, PROCESS_SOURCE, process.text, process.bytes);

    notes_add(&device, "device", "0");
    notes_add(&device, "uuid", "%ld", rank);
    notes_add(&device, "name", "Made-up GPU");
    notes_add(&device, "sm_count", "132");
    put(CHUNK_DEVICE, PROCESS_SOURCE, device.text, device.bytes);
}

static void put_notes_and_strings(void) {
    static const char run[] = "program\0synthetic\0start_ns\0001000";
    static const char names[] = "cudaLaunchKernel_v7000\0step\0layer";
    put(CHUNK_RUN, RUN_SOURCE, run, sizeof run);
    put_process_notes();
    put(CHUNK_STRINGS, PROCESS_SOURCE, names, sizeof names);

    for (int kernel = 0; kernel < KERNELS; kernel++) {
        AUTO_FREE char *name = rank >= 0 && kernel == KERNELS - 1
                                   ? xstrdup("ncclDevKernel_AllReduce")
                                   : xasprintf("_Z6kernelILi%dEEvPf", kernel);
        put(CHUNK_STRINGS, PROCESS_SOURCE, name, strlen(name) + 1);
    }
}

// No two stacks share a frame, which is the worst case for a file's size.
static void put_frames(void) {
    static char frames[LAUNCHES_PER_STEP * FRAMES_PER_STACK][FRAME_FILE_BYTES];
    for (uint32_t i = 0; i < COUNT_OF(frames); i++) {
        bool innermost = (i + 1) % FRAMES_PER_STACK == 0;
        struct frame frame = {
            .parent = i % FRAMES_PER_STACK ? i : 0,
            .function = LAYER_NAME,
            .file = STEP_NAME,
            .line = 1 + i,
            .kind = innermost ? FRAME_OPERATOR : FRAME_USER,
        };
        memcpy(frames[i], &frame, FRAME_FILE_BYTES);
    }
    put(CHUNK_FRAMES, PROCESS_SOURCE, frames, sizeof frames);
}

static void put_sites(uint32_t thread) {
    struct site host[] = {
        [CALL_SITE] = {.kind = SITE_RUNTIME_CALL, .name = CALL_NAME},
        [STEP_SITE] = {.kind = SITE_PUSH, .name = STEP_NAME},
        [LAYER_SITE] = {.kind = SITE_PUSH, .name = LAYER_NAME},
        [POP_SITE] = {.kind = SITE_POP},
    };
    for (size_t i = 0; i < COUNT_OF(host); i++) {
        host[i].thread_id = 100 + thread;
        put(CHUNK_SITES, PROCESS_SOURCE, &host[i], SITE_FILE_BYTES);
    }

    for (uint32_t kernel = 0; kernel < KERNELS; kernel++) {
        struct site site = {
            .kind = SITE_KERNEL,
            .name = FIRST_KERNEL_NAME + kernel,
            .context = 1,
            .stream = 7 + thread,
            .grid = {512, 1, 1},
            .block = {128, 1, 1},
            .registers = 32,
        };
        put(CHUNK_SITES, PROCESS_SOURCE, &site, SITE_FILE_BYTES);
    }
}

struct timeline {
    uint32_t first_site;
    int64_t host_ns, gpu_ns; // how far the thread and its stream have come
};

static int64_t noise_ns(int64_t limit_ns) {
    static unsigned short state[3] = {1, 2, 3};
    return nrand48(state) % limit_ns;
}

static void add_nvtx_event(const struct timeline *thread, uint32_t site) {
    add_span(thread->host_ns, thread->host_ns, 0, thread->first_site + site);
}

static void add_launch(struct timeline *thread, uint32_t launch) {
    static uint32_t correlation;
    correlation += 3;
    uint32_t kernel = launch % KERNELS;

    int64_t called_ns = thread->host_ns + 100;
    thread->host_ns += 3000 + noise_ns(1000);
    add_attribute(ATTRIBUTE_STACK, (launch + 1) * FRAMES_PER_STACK);
    add_span(called_ns, thread->host_ns, correlation, thread->first_site + CALL_SITE);

    int64_t begun_ns = MAX(thread->gpu_ns + 900, thread->host_ns + 2000);
    thread->gpu_ns = begun_ns + 1500 + kernel * 200 + noise_ns(500);
    if (rank >= 0 && kernel == (rank == LATE_RANK ? KERNELS - 2 : KERNELS - 1))
        thread->gpu_ns += LATE_NS + lrand48() % 2000;
    add_attribute(ATTRIBUTE_ADDRESS, UINT64_C(0x7f0000000000) + launch * MIB);
    add_attribute(ATTRIBUTE_BYTES, (1 + kernel) * KIB);
    add_span(begun_ns, thread->gpu_ns, correlation,
             thread->first_site + FIRST_KERNEL_SITE + kernel);
}

static void add_step(struct timeline *thread) {
    add_nvtx_event(thread, STEP_SITE);
    for (uint32_t launch = 0; launch < LAUNCHES_PER_STEP; launch++) {
        thread->host_ns += 3000 + noise_ns(2000);
        if (launch % LAUNCHES_PER_LAYER == 0)
            add_nvtx_event(thread, LAYER_SITE);
        add_launch(thread, launch);
        if (launch % LAUNCHES_PER_LAYER == LAUNCHES_PER_LAYER - 1)
            add_nvtx_event(thread, POP_SITE);
    }
    add_nvtx_event(thread, POP_SITE);
}

int main(int argc, char **argv) {
    with_attributes = argc == 4 && same_text(argv[3], "--attributes");
    if (argc == 5 && same_text(argv[3], "--rank"))
        rank = strtol(argv[4], NULL, 10);
    srand48(rank);
    with_stacks = with_attributes || rank >= 0 || (argc == 4 && same_text(argv[3], "--stacks"));
    if (argc == 3 || with_stacks)
        out = fopen(argv[1], "wx");
    if (!out) {
        fputs("usage: synthetic NEW_FILE LAUNCHES [--stacks|--attributes|--rank N]\n", stderr);
        return 2;
    }

    chunks_write_header(out);
    put_notes_and_strings();
    if (with_stacks)
        put_frames();
    struct timeline threads[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        threads[i] =
            (struct timeline){.first_site = i * SITES_PER_THREAD, .host_ns = 1000 + 100 * i};
        put_sites(i);
    }

    long steps = strtol(argv[2], NULL, 10) / LAUNCHES_PER_STEP;
    for (long step = 0; step < steps; step++)
        add_step(&threads[rank >= 0 ? 0 : step % THREADS]);

    flush();
    put(CHUNK_END, PROCESS_SOURCE, "", 0);
    put(CHUNK_END, RUN_SOURCE, "", 0);
    return fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
