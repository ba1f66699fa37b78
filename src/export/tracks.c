#include "export/tracks.h"

#include "base/text.h"
#include "export/lanes.h"
#include "trace/calls.h"
#include "trace/stacks.h"

// Above every number that Linux gives a process.
enum { FIRST_SPARE_PID = 1 << 22 };

// Compared field by field: tracks are shown in this order.
struct track_key {
    uint32_t process;
    uint32_t on_host;
    uint32_t owner; // a device or a thread
    uint32_t kind;
    uint32_t part; // a stream or a domain
};

struct keyed_site {
    struct track_key key;
    uint32_t site;
};

// There is no default, so that the compiler points here when a list is added.
static enum track_kind track_kind_of(const struct site *site) {
    switch (site_kind(site)->list) {
    case LIST_CALLS:
        return TRACK_CALLS;
    case LIST_OS_CALLS:
        return TRACK_OS_CALLS;
    case LIST_WORK:
        return TRACK_STREAM;
    case LIST_RANGES:
        return site_has(site, KIND_STACKED) ? TRACK_PUSHED : TRACK_STARTED;
    case LIST_MARKS:
        return TRACK_MARKS;
    case LIST_GPU_RANGES:
        return TRACK_GPU_RANGES;
    case LIST_SAMPLES: // they are not drawn
    case LIST_COUNT:
        break;
    }
    abort();
}

static struct track_key key_of(const struct site *site) {
    enum track_kind kind = track_kind_of(site);
    struct track_key key = {.process = site->process, .kind = kind};
    if (kind == TRACK_STREAM || kind == TRACK_GPU_RANGES) {
        key.owner = site->device;
        key.part = site->stream;
        return key;
    }

    key.on_host = true;
    key.owner = site->thread_id;
    if (kind == TRACK_PUSHED) // each domain has a stack of its own
        key.part = site->domain;
    return key;
}

static int compare_keys(const void *first, const void *second) {
    const uint32_t *a = first, *b = second;
    size_t at = 0;
    while (at + 1 < sizeof(struct track_key) / sizeof *a && a[at] == b[at])
        at++;
    return COMPARE(a[at], b[at]);
}

// Frees the text, and returns a copy.
static char *without_controls(char *text) {
    AUTO_FREE char *given = text;
    return text_escape(given, ESCAPE_CONTROLS);
}

static char *track_name(const struct trace *trace, const struct site *site, enum track_kind kind) {
    static const char *const contents[] = {
        [TRACK_PUSHED] = "NVTX",       [TRACK_STARTED] = "NVTX started",
        [TRACK_MARKS] = "NVTX marks",  [TRACK_CALLS] = "CUDA calls",
        [TRACK_OS_CALLS] = "OS calls",
    };
    if (kind == TRACK_STREAM)
        return xasprintf("GPU %u, stream %u", site->device, site->stream);
    if (kind == TRACK_GPU_RANGES)
        return xasprintf("GPU %u, ranges", site->device);

    const char *thread = trace->threads[site->thread].name;
    const char *domain = kind == TRACK_PUSHED ? trace_string(trace, site->domain) : "";
    return xasprintf("Thread %u%s%s, %s%s%s", site->thread_id, thread ? " " : "",
                     thread ? thread : "", contents[kind], *domain ? " " : "", domain);
}

// Sorting the sites by their keys brings those of one track together, and the tracks into order.
static void list_tracks(struct tracks *tracks) {
    const struct trace *trace = tracks->trace;
    AUTO_ARRAY struct keyed_site *sites = NULL;
    for (uint32_t i = 0; i < arrlenu(trace->sites); i++)
        if (trace->sites[i].kind != SITE_SAMPLE)
            arrput(sites, ((struct keyed_site){.key = key_of(&trace->sites[i]), .site = i}));
    SORT_ARRAY(sites, compare_keys);

    arrsetlen(tracks->track_of_site, arrlenu(trace->sites));
    FOR_EACH (keyed, sites) {
        if (keyed == sites || compare_keys(keyed, keyed - 1)) {
            struct track track = {.kind = keyed->key.kind, .process = keyed->key.process};
            track.name =
                without_controls(track_name(trace, &trace->sites[keyed->site], track.kind));
            arrput(tracks->list, track);
        }
        tracks->track_of_site[keyed->site] = (uint32_t)arrlen(tracks->list) - 1;
    }
}

static void name_processes(struct tracks *tracks) {
    struct {
        int64_t key;
    } *taken = NULL;
    FOR_EACH (process, tracks->trace->processes) {
        bool own =
            process->pid > 0 && process->pid < FIRST_SPARE_PID && hmgeti(taken, process->pid) < 0;
        hmputs(taken, (__typeof__(*taken)){.key = process->pid});
        int32_t spare = FIRST_SPARE_PID + (int32_t)arrlen(tracks->pids);
        arrput(tracks->pids, own ? (int32_t)process->pid : spare);

        char rank[32] = "", pid[32] = "";
        if (process->rank >= 0)
            snprintf(rank, sizeof rank, ", rank %lld", (long long)process->rank);
        if (process->pid >= 0)
            snprintf(pid, sizeof pid, " (pid %lld)", (long long)process->pid);
        const char *name = *process->name ? process->name : "Process";
        arrput(tracks->process_names, without_controls(concat(name, rank, pid, NULL)));
    }
    hmfree(taken);
}

// A graph's launch causes much work, of which the trace links it only to the last. This chains each
// piece to the one before it, so that all can be reached from the call.
static void chain_work(struct tracks *tracks) {
    const struct trace *trace = tracks->trace;
    AUTO_FREE uint32_t *latest = XNEWVEC(uint32_t, arrlenu(trace->calls));
    for (size_t call = 0; call < arrlenu(trace->calls); call++)
        latest[call] = NO_INDEX;

    arrsetlen(tracks->earlier_work, arrlenu(trace->work));
    for (uint32_t work = 0; work < arrlenu(trace->work); work++) {
        uint32_t call = trace->call_of_work[work];
        tracks->earlier_work[work] = NO_INDEX;
        if (call != NO_INDEX) {
            tracks->earlier_work[work] = latest[call];
            latest[call] = work;
        }
    }
}

struct tracks tracks_of(const struct trace *trace) {
    struct tracks tracks = {.trace = trace};
    list_tracks(&tracks);
    name_processes(&tracks);
    chain_work(&tracks);
    return tracks;
}

void tracks_clear(struct tracks *tracks) {
    FOR_EACH (track, tracks->list)
        free(track->name);
    arrfree(tracks->list);
    arrfree(tracks->track_of_site);
    names_clear(&tracks->process_names);
    arrfree(tracks->pids);
    arrfree(tracks->earlier_work);
}

bool tracks_visit(const struct tracks *tracks, span_visitor *visit, void *argument) {
    const struct trace *trace = tracks->trace;
    AUTO_FREE struct timeline_lanes *lanes = XCNEWVEC(struct timeline_lanes, arrlenu(tracks->list));
    const struct span *lists[] = {trace->ranges, trace->marks, trace->os_calls,
                                  trace->calls,  trace->work,  trace->gpu_ranges};

    bool going = true;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t at = 0; going && at < arrlenu(lists[i]); at++) {
            const struct span *span = &lists[i][at];
            struct placed_span placed = {
                .span = span,
                .site = site_of(trace, span),
                .track = tracks->track_of_site[span->site],
            };
            enum track_kind kind = tracks->list[placed.track].kind;
            bool nests = kind != TRACK_STREAM && kind != TRACK_STARTED;
            placed.lane = lanes_place(&lanes[placed.track], span->start_ns, span->end_ns, nests,
                                      &placed.depth);
            going = visit(&placed, argument);
        }
    }

    for (size_t i = 0; i < arrlenu(tracks->list); i++)
        lanes_clear(&lanes[i]);
    return going;
}

// The GPU's clock is only fitted to the host's, and viewers reject an arrow that points back.
static bool has_arrow(const struct trace *trace, const struct span *work) {
    const struct span *call = call_of(trace, work);
    return call && call->start_ns <= work->start_ns;
}

void arrows_from(const struct tracks *tracks, const struct placed_span *placed, uint64_t **arrows) {
    const struct trace *trace = tracks->trace;
    if (*arrows)
        arrdeln(*arrows, 0, arrlenu(*arrows));
    if (tracks->list[placed->track].kind != TRACK_CALLS)
        return;

    for (uint32_t work = trace->work_of_call[placed->span - trace->calls]; work != NO_INDEX;
         work = tracks->earlier_work[work])
        if (has_arrow(trace, &trace->work[work]))
            arrput(*arrows, (uint64_t)work + 1);
}

uint64_t arrow_to(const struct tracks *tracks, const struct placed_span *placed) {
    const struct trace *trace = tracks->trace;
    if (tracks->list[placed->track].kind != TRACK_STREAM || !has_arrow(trace, placed->span))
        return 0;
    return (uint64_t)(placed->span - trace->work) + 1;
}

static json_t *dimensions(const uint32_t size[3]) {
    return json_sprintf("%u,%u,%u", size[0], size[1], size[2]);
}

json_t *site_details(const struct site *site) {
    json_t *details = json_object();
    if (site->basis == BASIS_WHOLE_GRAPH) {
        json_object_set_new(details, "nodes", json_string("not recorded"));
    } else if (site->kind == SITE_KERNEL) {
        json_object_set_new(details, "grid", dimensions(site->grid));
        json_object_set_new(details, "block", dimensions(site->block));
        json_object_set_new(details, "registers", json_integer(site->registers));
        json_int_t shared_bytes =
            (json_int_t)site->static_shared_bytes + site->dynamic_shared_bytes;
        json_object_set_new(details, "shared_bytes", json_integer(shared_bytes));
    } else if (site->kind == SITE_COPY || site->kind == SITE_MEMSET) {
        // jansson sets nothing for an unknown kind of memory.
        json_object_set_new(details, "bytes", json_integer((json_int_t)site->bytes));
        json_object_set_new(details, "from", json_string(memory_kind_name(site->source_memory)));
        json_object_set_new(details, "to", json_string(memory_kind_name(site->target_memory)));
    } else if (site->result) {
        const char *name = call_error_name(site->kind == SITE_DRIVER_CALL, site->result);
        bool named = name && site_is_cuda_call(site);
        json_object_set_new(details, "result",
                            named ? json_string(name) : json_integer(site->result));
    }

    if (site->graph)
        json_object_set_new(details, "graph", json_integer(site->graph));
    if (site->basis == BASIS_ESTIMATED)
        json_object_set_new(details, "times", json_string("estimated"));
    return details;
}

static void set_text(json_t *object, const char *key, const char *text) {
    AUTO_FREE char *safe = text_escape(text, ESCAPE_CONTROLS);
    json_object_set_new(object, key, json_string(safe));
}

json_t *frame_details(const struct trace *trace, const struct frame *frame) {
    json_t *details = json_object();
    if (frame->user_frame != NO_FRAME) {
        AUTO_FREE char *line = frame_title(trace, &trace->frames[frame->user_frame]);
        set_text(details, "line", line);
    }
    if (frame->operator_name)
        set_text(details, "operator", trace_string(trace, frame->operator_name));
    return details;
}
