/* libgpulap: how long GPU work really takes, from C or C++. Link with -lgpulap.
 *
 *     gpulap *lap = gpulap_open();
 *     struct gpulap_timing timing;
 *     if (gpulap_bench(lap, "scale", [&](cudaStream_t s) { scale<<<g, b, 0, s>>>(x); }, &timing))
 *         fprintf(stderr, "%s\n", gpulap_error());
 *     gpulap_close(lap);
 *
 * Functions that return an int return 0 or an enum gpulap_status, and gpulap_error() then says why.
 * None prints or exits. Any number of threads may share a session. */
#ifndef GPULAP_H
#define GPULAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum gpulap_status {
    GPULAP_OK = 0,
    GPULAP_FAILED = 1,  /* the timed work failed, faulted or never ended */
    GPULAP_INVALID = 2, /* a bad argument, too little memory, or a file that cannot be written */
    GPULAP_NO_GPU = 3   /* no usable GPU or driver */
};

/* This thread's last failure, valid until its next. */
const char *gpulap_error(void);
const char *gpulap_version(void);

/* A session keeps results until they are saved. From its first use of a GPU on, it belongs to the
 * CUDA context that was then current (or else to device 0), and must be closed before that context
 * is reset or destroyed. Use one session for each GPU. */
typedef struct gpulap gpulap;

/* Needs no GPU. NULL if memory ran out, which the other functions then report. */
gpulap *gpulap_open(void);
/* No other call on the session may be in progress. */
void gpulap_close(gpulap *lap);

/* The same type as cudaStream_t and CUstream. */
typedef struct CUstream_st *gpulap_stream;

/* Queues work on the stream. A result other than 0 ends the benchmark with GPULAP_FAILED. */
typedef int gpulap_work(gpulap_stream stream, void *argument);

struct gpulap_timing {
    double median_ns;
    /* The median's 95% confidence interval, widened by the timer's own errors. Two
     * timings whose intervals overlap are tied. */
    double ci_low_ns, ci_high_ns;
    double mean_ns, min_ns, max_ns;
    /* Evenly spaced from the fastest sample to the slowest. */
    double quantiles_ns[33];
    int64_t samples;
    int64_t throttled; /* samples taken while power or heat held the clocks down; -1 if unknown */
    int32_t noisy;     /* the budget ran out before the interval was tight */
    int32_t ungated;   /* the work waits for the GPU, so its time includes the host's share */
    int32_t contended; /* the GPU is in use by other work, which may have cut into samples */
    float host_ns;     /* the median time that one call of the callback takes on the host */
};

/* How work runs in a long loop, once power and heat have lowered the GPU's clocks. */
struct gpulap_sustained {
    double median_ns, ci_low_ns, ci_high_ns;
    double watts, joules; /* of the whole GPU, and for each call; NaN if they are not known */
};

enum gpulap_cache { GPULAP_COLD, GPULAP_HOT };

/* Set `size` to sizeof(struct gpulap_options). Any other member that is 0 takes its default. */
struct gpulap_options {
    size_t size;
    int cache;            /* GPULAP_COLD flushes L2 before each sample */
    gpulap_stream stream; /* default: the legacy default stream */
    double precision;     /* stop once the interval is within this fraction of the median */
    double budget_s;      /* the most time to spend sampling each case; default: 0.5 */
    double limit_s;       /* a launch that takes longer has failed; default: no limit */
    /* Calls each `launch` exactly this often, 12 at least. Processes that take part in a collective
     * then stay in step. */
    int64_t calls;
    /* Afterwards runs each case in a loop for this long, and fills one of `sustained` for each,
     * unless that is NULL. Power needs a second or more. */
    double sustain_s;
    struct gpulap_sustained *sustained;
    /* If not 0, only `stream` is timed, and not the work that other streams get meanwhile. */
    int64_t one_stream;
};

struct gpulap_case {
    const char *name;
    gpulap_work *launch;
    /* May be NULL. Runs before every launch, untimed, to reset what the work changes in place. */
    gpulap_work *restore;
    void *argument;
};

/* Times the work that `launch` queues: one kernel, many, or a library's, on any of the
 * context's streams. It is called many times, on this thread. The result is the work's own duration
 * on the GPU, without the timer's overhead. `timing` may be NULL. Benchmarks in one process take
 * turns. */
int gpulap_bench(gpulap *lap, const char *name, gpulap_work *launch, void *argument,
                 struct gpulap_timing *timing);

/* The same for several cases, sampled in turn so that they can be compared. `options` and `timings`
 * may be NULL. If one case's callback fails, the others still get their timings. */
int gpulap_bench_cases(gpulap *lap, const struct gpulap_case *cases, size_t count,
                       const struct gpulap_options *options, struct gpulap_timing *timings);

/* The host's time for one call of `call`, such as an API call, in steady state. It is called many
 * times, with a NULL stream. Needs no GPU. */
int gpulap_bench_host(gpulap *lap, const char *name, gpulap_work *call, void *argument,
                      struct gpulap_timing *timing);

/* One pass through a region of a running program. All passes with one name make one timing. */
struct gpulap_span {
    void *region, *events;
    gpulap_stream stream;
    int64_t begin_ns;
};

/* Starts a span of the stream's time on the GPU, idle time and the events' microsecond or two
 * included. Neither this nor gpulap_end() waits for the GPU. While the stream is being captured
 * into a graph, they record nothing. */
int gpulap_gpu_begin(gpulap *lap, const char *name, gpulap_stream stream, struct gpulap_span *span);
/* Starts a span of the host's time. Needs no GPU. */
int gpulap_host_begin(gpulap *lap, const char *name, struct gpulap_span *span);
/* Ends either kind. Every span that began must end, once. */
int gpulap_end(gpulap *lap, struct gpulap_span *span);

/* The region's passes that the GPU has finished so far, without waiting. If there are none yet,
 * `samples` is 0 and the times are NaN. */
int gpulap_read(gpulap *lap, const char *name, struct gpulap_timing *timing);

/* Writes all benchmarks and regions as JSON, for `gpulap report`, `export` and `compare`. Waits for
 * the spans that have ended. Keeps a file that exists, and fails, unless `replace` is set. */
int gpulap_save(gpulap *lap, const char *path, int replace);

#pragma GCC visibility pop
#ifdef __cplusplus
}

/* For a lambda that takes the stream and returns nothing. An exception from it passes through. */
#include <exception>

template <class Launch>
int gpulap_bench(gpulap *lap, const char *name, Launch &&launch, gpulap_timing *timing = nullptr,
                 const gpulap_options *options = nullptr) {
    struct Call {
        Launch &launch;
        std::exception_ptr thrown;
    } call = {launch, nullptr};
    gpulap_work *work = [](gpulap_stream stream, void *argument) {
        Call *self = static_cast<Call *>(argument);
#ifdef __cpp_exceptions
        try {
            self->launch(stream);
        } catch (...) {
            self->thrown = std::current_exception();
        }
#else
        self->launch(stream);
#endif
        return self->thrown ? 1 : 0;
    };
    gpulap_case one = {name, work, nullptr, &call};
    int status = gpulap_bench_cases(lap, &one, 1, options, timing);
    if (call.thrown)
        std::rethrow_exception(call.thrown);
    return status;
}
#endif
#endif
