// Writes a made-up trace for timing the readers: `synthetic FILE LAUNCHES`. Four threads launch 40
// kernels in turn, each with its call, inside two levels of NVTX ranges.
#include "base/containers.h"
#include "trace/chunks.h"

enum { THREADS = 4, KERNELS = 40, STEP = 200, LAYER = 20, CHUNK_SPANS_COUNT = 30000 };
enum { CALL_NAME = 1, STEP_NAME, LAYER_NAME, FIRST_KERNEL_NAME };
enum { CALL_SITE, STEP_SITE, LAYER_SITE, POP_SITE, FIRST_KERNEL_SITE };
enum { SITES = FIRST_KERNEL_SITE + KERNELS };

static FILE *out;
static struct span spans[CHUNK_SPANS_COUNT];
static size_t span_count;

static void put(enum chunk_type type, uint32_t source, const void *data, size_t bytes) {
    chunks_write(out, &(struct chunk){type, source, data, bytes}, true);
}

static void put_spans(void) {
    put(CHUNK_SPANS, 1, spans, span_count * sizeof *spans);
    span_count = 0;
}

static void add(int64_t start_ns, int64_t end_ns, uint32_t correlation, uint32_t site) {
    spans[span_count++] = (struct span){start_ns, end_ns, correlation, site};
    if (span_count == COUNT_OF(spans))
        put_spans();
}

static void put_definitions(void) {
    static const char run[] = "program\0synthetic\0start_ns\0001000", process[] = "pid\000100";
    static const char device[] = "device\0000\0uuid\0none\0name\0Made-up GPU\0sm_count\000132";
    static const char names[] = "cudaLaunchKernel_v7000\0step\0layer";
    put(CHUNK_RUN, 0, run, sizeof run);
    put(CHUNK_PROCESS, 1, process, sizeof process);
    put(CHUNK_DEVICE, 1, device, sizeof device);
    put(CHUNK_STRINGS, 1, names, sizeof names);
    for (int kernel = 0; kernel < KERNELS; kernel++) {
        AUTO_FREE char *name = xasprintf("_Z6kernelILi%dEEvPf", kernel);
        put(CHUNK_STRINGS, 1, name, strlen(name) + 1);
    }
    for (uint32_t i = 0; i < THREADS * SITES; i++) {
        static const struct site host[] = {{SITE_RUNTIME_CALL, .name = CALL_NAME},
                                           {SITE_PUSH, .name = STEP_NAME},
                                           {SITE_PUSH, .name = LAYER_NAME},
                                           {SITE_POP}};
        uint32_t thread = i / SITES, place = i % SITES;
        struct site site = {
            SITE_KERNEL,         .name = FIRST_KERNEL_NAME + place - FIRST_KERNEL_SITE,
            .context = 1,        .stream = 7 + thread,
            .grid = {512, 1, 1}, .block = {128, 1, 1},
            .registers = 32};
        if (place < FIRST_KERNEL_SITE) {
            site = host[place];
            site.thread_id = 100 + thread;
        }
        put(CHUNK_SITES, 1, &site, SITE_FILE_BYTES);
    }
}

static void add_step(uint32_t thread, int64_t *host_ns, int64_t *gpu_ns, uint32_t *correlation) {
    static unsigned short noise[3] = {1, 2, 3};
    uint32_t base = thread * SITES;
    add(*host_ns, *host_ns, 0, base + STEP_SITE);
    for (uint32_t launch = 0; launch < STEP; launch++) {
        *host_ns += 3000 + nrand48(noise) % 2000;
        if (launch % LAYER == 0)
            add(*host_ns, *host_ns, 0, base + LAYER_SITE);
        int64_t called_ns = *host_ns + 100;
        *host_ns += 3000 + nrand48(noise) % 1000;
        add(called_ns, *host_ns, *correlation += 3, base + CALL_SITE);
        int64_t begun_ns = MAX(*gpu_ns + 900, *host_ns + 2000);
        *gpu_ns = begun_ns + 1500 + launch % KERNELS * 200 + nrand48(noise) % 500;
        add(begun_ns, *gpu_ns, *correlation, base + FIRST_KERNEL_SITE + launch % KERNELS);
        if (launch % LAYER == LAYER - 1)
            add(*host_ns, *host_ns, 0, base + POP_SITE);
    }
    add(*host_ns, *host_ns, 0, base + POP_SITE);
}

int main(int argc, char **argv) {
    out = argc == 3 ? fopen(argv[1], "wx") : NULL;
    if (!out)
        return fputs("usage: synthetic NEW_FILE LAUNCHES\n", stderr), 2;
    chunks_write_header(out);
    put_definitions();
    int64_t host_ns[THREADS] = {1000, 1100, 1200, 1300}, gpu_ns[THREADS] = {0};
    uint32_t correlation = 0;
    for (long step = 0; step < strtol(argv[2], NULL, 10) / STEP; step++)
        add_step(step % THREADS, &host_ns[step % THREADS], &gpu_ns[step % THREADS], &correlation);
    put_spans();
    put(CHUNK_END, 1, "", 0);
    put(CHUNK_END, 0, "", 0);
    return fclose(out) != 0;
}
