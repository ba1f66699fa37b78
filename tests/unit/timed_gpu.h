// A model of a GPU's timing, which answers the engine's driver calls: two streams behind one queue
// of limited length, a timer that moves in steps, a cache, and clocks that sink under load. The
// host's clock is part of the model, so no test depends on how busy the machine is.
#pragma once

#include "unit.h"

#include "base/util.h"
#include "measure/engine.h"
#include "measure/gate_signals.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>

enum { EVENT_NS = 2200, EMPTY_NS = 800, MISS_NS = 950, CHAIN_LENGTH = 128, FULL_KHZ = 2000000 };
enum { QUEUE_LENGTH = 1000, CALL_NS = 1000, POLL_NS = 6144, IDLE_WATTS = 100, BUSY_WATTS = 600 };

#define SIDE_STREAM ((CUstream)7)

enum rounding {
    ROUND_FREE,       // the timer ticks by itself
    ROUND_LOCKED,     // an event waits for the next tick, and so the work after it starts on one
    ROUND_EVERYTHING, // and so does every kernel, even one that overlaps: no pad can help
};

struct operation {
    enum { RUN, SPIN, GATE, RELAY, RECORD, RECORD_ALL, WAIT, WAIT_ALL } kind;
    bool aside, overlaps;
    double queued_ns, ns;
    uint32_t ticket;
    double *event; // NaN until it has happened
};

static struct model {
    // Set by the test.
    double step_ns, jitter_ns;
    enum rounding rounding;
    double slower_event_ns;
    bool cold_launches_miss; // two of every four, if they overlap or follow other work directly
    double hot_after_ns;     // of work, after which the clock drops by a fifth; 0 for never

    _Atomic int64_t host_ns;
    double free_ns[2], busy_ns;
    uint32_t khz;
    int launches;
    bool flushed, after_copy;
    CUresult state; // of what was queued
    struct gate_signals signals;
    const void *in_cache;
    bool persists; // what is in the cache outlasts a flush
    struct operation queue[QUEUE_LENGTH];
    size_t first, count;
    _Atomic int64_t helper_wakes_ns; // when the engine's second thread last looked; 0 without one
} gpu;

static pthread_mutex_t gpu_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_helper;
static CUdevice gpu_number; // the engine measures each GPU's timer once

// The GPU starts idle, at a quarter of its clock.
static void new_gpu(struct model model) {
    gpu = model;
    gpu.host_ns = SECOND_NS + random_below(MILLISECOND_NS);
    gpu.khz = FULL_KHZ / 4;
    gpu_number++;
}

static double next_tick(double ns) {
    return gpu.step_ns ? ceil(ns / gpu.step_ns) * gpu.step_ns : ns;
}

// False while it has to wait for the host.
static bool pass_gate(const struct operation *gate, double *ns) {
    gpu.signals.reached = gate->ticket;
    bool open = (int32_t)(gpu.signals.opened - gate->ticket) >= 0;
    double waited_ns = fmin(fmax((double)gpu.host_ns - *ns, 0), gate->ns);
    if (!open && waited_ns < gate->ns)
        return false;

    if (gate->kind == RELAY)
        gpu.signals.relayed_ns += (uint64_t)waited_ns;
    else if (!open)
        gpu.signals.expired = gate->ticket;
    *ns += waited_ns + EMPTY_NS;
    return true;
}

static bool perform(const struct operation *operation) {
    double ns = fmax(gpu.free_ns[operation->aside], operation->queued_ns);
    switch (operation->kind) {
    case GATE:
    case RELAY:
        if (!pass_gate(operation, &ns))
            return false;
        break;
    case RUN:
    case SPIN:
        if (gpu.rounding == ROUND_EVERYTHING ||
            (gpu.rounding == ROUND_LOCKED && !operation->overlaps))
            ns = next_tick(ns);
        ns += operation->ns + gpu.jitter_ns * ((double)random_below(2001) / 1000 - 1);
        gpu.busy_ns += operation->ns;
        break;
    case RECORD:
        ns += EVENT_NS + gpu.slower_event_ns;
        *operation->event = next_tick(ns);
        if (gpu.rounding != ROUND_FREE)
            ns = *operation->event;
        break;
    case RECORD_ALL:
        *operation->event = fmax(gpu.free_ns[0], gpu.free_ns[1]);
        return true;
    case WAIT_ALL:
        gpu.free_ns[1] = fmax(gpu.free_ns[1], *operation->event);
        return true;
    case WAIT:
        ns = fmax(ns, *operation->event);
    }
    gpu.free_ns[operation->aside] = ns;
    return true;
}

// Lets the host's time go by, and the second thread see that it has.
static void pass_time(int64_t ns) {
    pthread_mutex_lock(&gpu_lock);
    gpu.host_ns += is_helper ? 0 : ns;
    while (gpu.count && perform(&gpu.queue[gpu.first])) {
        gpu.first = (gpu.first + 1) % QUEUE_LENGTH;
        gpu.count--;
    }
    pthread_mutex_unlock(&gpu_lock);

    while (!is_helper && gpu.helper_wakes_ns &&
           gpu.host_ns - gpu.helper_wakes_ns > 100 * MICROSECOND_NS)
        sched_yield();
}

static CUresult submit(struct operation operation) {
    for (bool queued = false; !queued; pass_time(queued ? CALL_NS : 50 * MICROSECOND_NS)) {
        pthread_mutex_lock(&gpu_lock);
        operation.queued_ns = (double)gpu.host_ns;
        if ((queued = gpu.count < QUEUE_LENGTH))
            gpu.queue[(gpu.first + gpu.count++) % QUEUE_LENGTH] = operation;
        pthread_mutex_unlock(&gpu_lock);
        if (is_helper)
            gpu.helper_wakes_ns = gpu.host_ns;
    }
    return CUDA_SUCCESS;
}

static uint32_t top_khz(void) {
    return gpu.hot_after_ns && gpu.busy_ns > gpu.hot_after_ns ? FULL_KHZ / 5 * 4 : FULL_KHZ;
}

static double miss_ns(void) {
    return gpu.cold_launches_miss && gpu.flushed && gpu.launches % 4 < 2 ? MISS_NS : 0;
}

static CUresult run_for(double ns, CUstream stream) {
    ns *= (double)FULL_KHZ / top_khz();
    return submit((struct operation){.kind = RUN, .aside = stream == SIDE_STREAM, .ns = ns});
}

static CUresult synchronise(void) {
    while (gpu.count)
        pass_time(50 * MICROSECOND_NS);
    pass_time((int64_t)fmax(gpu.free_ns[0] - (double)gpu.host_ns, 0));
    return CUDA_SUCCESS;
}

// The driver's calls.

static CUresult succeed(void) {
    return CUDA_SUCCESS;
}

static CUresult get_device(CUdevice *device) {
    *device = gpu_number;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE ? FULL_KHZ : 9;
    return CUDA_SUCCESS;
}

static CUresult get_function(const char **function, CUmodule module, const char *name) {
    (void)module;
    *function = name;
    return CUDA_SUCCESS;
}

static CUresult give_signals(void **address) {
    *address = &gpu.signals;
    return CUDA_SUCCESS;
}

static CUresult create_event(double **event) {
    *event = malloc(sizeof **event);
    return CUDA_SUCCESS;
}

static CUresult destroy_event(double *event) {
    free(event);
    return CUDA_SUCCESS;
}

static CUresult record_event(double *event) {
    *event = NAN;
    return submit((struct operation){.kind = RECORD, .event = event});
}

static CUresult record_all(CUcontext context, double *event) {
    (void)context;
    *event = NAN;
    return submit((struct operation){.kind = RECORD_ALL, .event = event});
}

static CUresult wait_all(CUcontext context, double *event) {
    (void)context;
    return submit((struct operation){.kind = WAIT_ALL, .event = event});
}

static CUresult wait_event(CUstream stream, double *event) {
    (void)stream;
    return submit((struct operation){.kind = WAIT, .event = event});
}

static CUresult query(const double *event) {
    pass_time(POLL_NS);
    if (isnan(*event))
        return CUDA_ERROR_NOT_READY;
    pass_time((int64_t)fmax(*event - (double)gpu.host_ns, 0) + random_below(POLL_NS));
    return gpu.state;
}

static CUresult elapsed(float *milliseconds, const double *start, const double *end) {
    *milliseconds = (float)((*end - *start) / 1e6);
    return CUDA_SUCCESS;
}

static CUresult launch_graph(void) {
    return submit((struct operation){.kind = RUN, .ns = CHAIN_LENGTH * EMPTY_NS - EVENT_NS});
}

static CUresult reset_persisting(void) {
    gpu.persists = false;
    return CUDA_SUCCESS;
}

static CUresult launch_spin(const CUlaunchConfig *config, const char *name, void **arguments) {
    (void)name;
    double ns = EMPTY_NS + 1e6 * *(uint32_t *)arguments[0] / gpu.khz;
    gpu.launches++;
    if (config->numAttrs)
        ns += gpu.after_copy ? MISS_NS : miss_ns();
    gpu.after_copy = false;
    return submit((struct operation){.kind = SPIN, .overlaps = config->numAttrs, .ns = ns});
}

static CUresult launch_kernel(const char *name, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                              unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared_bytes, CUstream stream, void **arguments) {
    (void)grid_x, (void)grid_y, (void)grid_z, (void)block_x, (void)block_y, (void)block_z;
    (void)shared_bytes, (void)stream;
    gpu.launches++;
    if (same_text(name, "gpulap_gate") || same_text(name, "gpulap_relay"))
        return submit((struct operation){.kind = same_text(name, "gpulap_gate") ? GATE : RELAY,
                                         .ticket = *(uint32_t *)arguments[1],
                                         .ns = (double)*(int64_t *)arguments[2]});

    bool flushes = same_text(name, "gpulap_flush");
    gpu.flushed |= flushes;
    if (flushes && !gpu.persists)
        gpu.in_cache = NULL;
    if (same_text(name, "gpulap_count_cycles"))
        gpu.signals.clock_khz = gpu.khz = MIN(gpu.khz + FULL_KHZ / 4, top_khz());
    return submit((struct operation){.kind = RUN, .ns = flushes ? 35000 : EMPTY_NS});
}

// The linker sends these calls here.

void *__wrap_driver_symbol(const char *name) {
    static const struct {
        const char *name;
        void *function;
    } calls[] = {
        {"cuDeviceGetAttribute", get_attribute},
        {"cuDeviceGetPCIBusId", driver_missing},
        {"cuCtxGetDevice", get_device},
        {"cuModuleGetFunction", get_function},
        {"cuMemHostAlloc", give_signals},
        {"cuEventCreate", create_event},
        {"cuEventDestroy", destroy_event},
        {"cuEventRecord", record_event},
        {"cuCtxRecordEvent", record_all},
        {"cuCtxWaitEvent", wait_all},
        {"cuStreamWaitEvent", wait_event},
        {"cuEventQuery", query},
        {"cuEventElapsedTime", elapsed},
        {"cuStreamSynchronize", synchronise},
        {"cuCtxResetPersistingL2Cache", reset_persisting},
        {"cuGraphLaunch", launch_graph},
        {"cuLaunchKernelEx", launch_spin},
        {"cuLaunchKernel", launch_kernel},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (starts_with(name, calls[i].name))
            return calls[i].function;
    return succeed;
}

// The count moves every tenth of a second.
double __wrap_nvml_joules(void *device) {
    static double joules;
    static int64_t tenth;
    (void)device;
    if (tenth != gpu.host_ns / (SECOND_NS / 10))
        joules = (IDLE_WATTS * (double)gpu.host_ns + (BUSY_WATTS - IDLE_WATTS) * gpu.busy_ns) / 1e9;
    tenth = gpu.host_ns / (SECOND_NS / 10);
    return joules;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    int64_t ns = gpu.host_ns;
    *time = TIMESPEC(ns);
    return 0;
}

int __wrap_nanosleep(const struct timespec *time, struct timespec *left) {
    (void)left;
    if (is_helper) {
        gpu.helper_wakes_ns = gpu.host_ns;
        sched_yield();
    } else {
        pass_time(time->tv_sec * SECOND_NS + time->tv_nsec);
    }
    return 0;
}

static void *(*helper_job)(void *);

static void *run_helper(void *argument) {
    is_helper = true;
    helper_job(argument);
    gpu.helper_wakes_ns = 0;
    return NULL;
}

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*job)(void *),
                          void *argument) {
    helper_job = job;
    gpu.helper_wakes_ns = gpu.host_ns;
    return __real_pthread_create(thread, attributes, run_helper, argument);
}
