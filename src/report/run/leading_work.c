#include "report/run/leading_work.h"

#include "base/containers.h"
#include "report/run/steps.h"

struct stream_use {
    size_t count;
    uint32_t rank;
    bool computes;
    uint64_t threads; // that feed it: a bit for each, by its number
};

// One that computes leads before one that only copies, as the migrations of managed memory do.
static bool is_busier(const struct stream_use *a, const struct stream_use *b) {
    return a->computes == b->computes ? a->count > b->count : a->computes;
}

static bool are_alike(const struct stream_use *a, const struct stream_use *b) {
    return a->rank == b->rank && a->computes == b->computes;
}

// A program may deal its iterations out to several streams in turn. And a library may fork streams
// of its own within one call, as cuDNN does for a recurrent layer. Either way, the leading stream
// shows only a part of the loop. The rest is in the streams that these threads feed: its own, and
// those that share a stream with them, as the thread of a backward pass does.
static uint64_t loop_threads(const struct stream_use *streams, size_t count,
                             const struct stream_use *lead) {
    uint64_t threads = lead->threads;
    for (size_t i = 0; i < count; i++)
        if (are_alike(&streams[i], lead) && streams[i].threads & lead->threads)
            threads |= streams[i].threads;
    return threads;
}

static int compare_launches(const void *a, const void *b, void *trace) {
    const struct span *work = ((const struct trace *)trace)->work;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = COMPARE(launched_ns(trace, &work[first]), launched_ns(trace, &work[second]));
    return order ? order : COMPARE(first, second);
}

uint32_t *leading_work(const struct trace *trace, const struct roles *roles) {
    enum { MAX_SPREAD = 5 };
    AUTO_FREE struct stream_use *streams = XCNEWVEC(struct stream_use, roles->stream_count);
    AUTO_FREE size_t *in_rank = XCNEWVEC(size_t, arrlenu(roles->ranks));
    const struct stream_use *lead = &streams[role_of(roles, trace->work)->stream];
    FOR_EACH (work, trace->work) {
        const struct site_role *own = role_of(roles, work);
        struct stream_use *stream = &streams[own->stream];
        in_rank[own->rank]++;
        stream->rank = own->rank;
        stream->count++;
        stream->computes |= own->role == ROLE_COMPUTE;
        const struct span *call = call_of(trace, work);
        if (call)
            stream->threads |= UINT64_C(1) << site_of(trace, call)->thread % 64;
        if (is_busier(stream, lead))
            lead = stream;
    }

    uint64_t threads = loop_threads(streams, roles->stream_count, lead);
    bool spread = lead->count * MAX_SPREAD < in_rank[lead->rank], dealt = false;
    uint32_t *indices = NULL;
    arrsetcap(indices, spread ? in_rank[lead->rank] : lead->count);
    FOR_EACH (work, trace->work) {
        const struct stream_use *own = &streams[role_of(roles, work)->stream];
        bool shares = own != lead && are_alike(own, lead) && own->threads & threads;
        dealt |= shares;
        if (own == lead || shares || (spread && own->rank == lead->rank))
            arrput(indices, (uint32_t)(work - trace->work));
    }
    if (dealt)
        qsort_r(indices, arrlenu(indices), sizeof *indices, compare_launches, (void *)trace);
    return indices;
}
