#include "subject/program/entries.h"

#include "base/containers.h"
#include "base/names.h"
#include "base/text.h"
#include "cubin/traits.h"
#include "table/specs.h"

#include <math.h>

enum { MAX_REMARKED_KERNELS = 8, NAME_WIDTH = 60, MAX_BUSIEST = 10 };
// The busiest kernels are taken until they make up this share of the time, but none below the
// other.
static const double BUSIEST_SHARE = 0.95, MIN_BUSY_SHARE = 0.01;

static int read_cubin(struct program_state *state, const char *image, size_t bytes,
                      const struct cubin **cubin) {
    FOR_EACH (known, state->cubins) {
        if ((*known)->image_bytes == bytes && memcmp((*known)->image, image, bytes) == 0) {
            *cubin = *known;
            return STATUS_OK;
        }
    }

    struct cubin fresh;
    TRY(cubin_read(image, bytes, &fresh));
    arrput(state->cubins, xmemdup(&fresh, sizeof fresh, sizeof fresh));
    *cubin = arrlast(state->cubins);
    return STATUS_OK;
}

static int read_modules(struct program_state *state, const struct capture *capture,
                        struct replayable *replayable) {
    struct snapshot *snapshot = capture->snapshot;
    *replayable = (struct replayable){.capture = capture};
    FOR_EACH_IN_PART (struct captured_module, module, snapshot, PART_MODULES) {
        const struct cubin *cubin;
        TRY(read_cubin(state, snapshot->parts[PART_CODE].data + module->code_offset,
                       module->code_bytes, &cubin));
        arrput(replayable->cubins, cubin);
    }

    // A library's cubin has megabytes, and every capture brings it again.
    free(snapshot->parts[PART_CODE].data);
    memset(&snapshot->parts[PART_CODE], 0, sizeof snapshot->parts[PART_CODE]);
    return STATUS_OK;
}

static const struct cubin *cubin_of(const struct replayable *replayable) {
    return replayable->cubins[snapshot_kernel(replayable->capture->snapshot)->module];
}

static bool same_part(const struct snapshot *a, const struct snapshot *b, enum part part) {
    size_t bytes = a->parts[part].bytes;
    return bytes == b->parts[part].bytes &&
           memcmp(a->parts[part].data, b->parts[part].data, bytes) == 0;
}

// One worker must be able to run both. A texture keeps its handle for as long as the worker lasts.
static bool can_take_turns(const struct replayable *own, const struct replayable *other) {
    const struct snapshot *a = own->capture->snapshot, *b = other->capture->snapshot;
    return cubin_of(own) == cubin_of(other) && same_text(a->setting.gpu, b->setting.gpu) &&
           same_part(a, b, PART_TEXTURES) && same_part(a, b, PART_LEVELS);
}

// The latest first, since its data has come the furthest from the program's start.
static void add_other_launches(struct program_state *state, struct captured_problem *problem) {
    for (size_t i = arrlenu(problem->log->captures); i-- > 0;) {
        const struct capture *capture = problem->log->captures[i];
        struct replayable other = {0};
        if (capture == problem->own.capture || !capture->snapshot ||
            read_modules(state, capture, &other) || !can_take_turns(&problem->own, &other)) {
            arrfree(other.cubins);
            continue;
        }
        arrput(problem->others, other);
        arrput(problem->other_launches,
               ((struct other_launch){.number = capture->number,
                                      .shape = snapshot_kernel(capture->snapshot)->shape}));
    }
}

static void add_remark(struct subject *subject, char *remark) {
    if (names_include(subject->remarks, remark))
        free(remark);
    else
        arrput(subject->remarks, remark);
}

static void remark_on_setting(struct subject *subject, const struct entry *entry,
                              const struct snapshot *snapshot) {
    AUTO_FREE char *name = name_brief(entry->name, NAME_WIDTH);
    if (snapshot->setting.managed)
        add_remark(subject,
                   xstrdup("Managed memory is replayed as if it were on the GPU already, so these "
                           "times leave out its migration, which `gpulap trace` shows."));
    if (entry->sms)
        add_remark(subject,
                   xasprintf("%s is timed on %u SMs, as its green context has in the program.",
                             name, entry->sms));
}

// What to add if the kernel faults.
static const char *caveat_of(const struct replayable *replayable) {
    const struct snapshot *snapshot = replayable->capture->snapshot;
    if (snapshot->parts[PART_CAVEAT].bytes)
        return snapshot->parts[PART_CAVEAT].data;

    FOR_EACH (kernel, cubin_of(replayable)->kernels)
        if (traits_fill_heap(kernel->traits))
            return "it probably uses what another kernel made with malloc or new, which cannot be "
                   "copied; build such objects in memory from cudaMalloc, with placement new";
    return "if it runs in the program, it may use memory that a replay lacks, such as another "
           "process's or the device's heap";
}

static int add_problem(struct subject *subject, const struct kernel_log *log,
                       const struct capture *chosen) {
    struct program_state *state = subject->state;
    struct captured_problem *problem = xcalloc(1, sizeof *problem);
    arrput(state->problems, problem);
    problem->log = log;
    TRY(read_modules(state, chosen, &problem->own));
    add_other_launches(state, problem);

    const struct snapshot *snapshot = chosen->snapshot;
    struct entry entry = {.name = xstrdup(log->name),
                          .symbol = xstrdup(log->key),
                          .cubin = cubin_of(&problem->own),
                          .problem = arrlenu(subject->entries),
                          .role = ENTRY_CAPTURED,
                          .shape = snapshot_kernel(snapshot)->shape,
                          .base_shape = snapshot_kernel(snapshot)->shape,
                          .sms = snapshot->setting.sms,
                          .caveat = caveat_of(&problem->own),
                          .other_launches = problem->other_launches,
                          .has_hidden_launches = kernel_log_has_unseen_shape(log),
                          .use = {.launches = kernel_log_launches(log),
                                  .total_ns = (double)log->total_ns,
                                  .alike_share = kernel_log_share(log, chosen)},
                          .detail = problem};
    arrput(subject->entries, entry);

    // Textures need a fresh context for their handles, and a worker sees only one GPU.
    const struct captured_problem *first = subject->entries[0].detail;
    arrlast(subject->entries).needs_own_worker =
        snapshot->parts[PART_TEXTURES].bytes ||
        !same_text(snapshot->setting.gpu, first->own.capture->snapshot->setting.gpu);
    remark_on_setting(subject, &entry, snapshot);
    return STATUS_OK;
}

static void remark_on_launch(struct subject *subject, const struct entry *entry) {
    const struct captured_problem *problem = entry->detail;
    const struct capture *capture = problem->own.capture;
    int64_t launches = kernel_log_launches(problem->log);
    AUTO_FREE char *name = name_brief(entry->name, NAME_WIDTH);
    if (launches == 1) {
        add_remark(subject, xasprintf("%s: this is its only launch, launch 1 of 1.", name));
        return;
    }

    double share = kernel_log_share(problem->log, capture);
    AUTO_FREE char *likeness =
        isnan(share) ? xstrdup("the program ended before it told their times")
                     : xasprintf("launches like it take %.0f%% of the kernel's time", 100 * share);
    add_remark(subject, xasprintf("%s: this is launch %s of %s; %s.", name,
                                  format_count(capture->number).text, format_count(launches).text,
                                  likeness));
}

static int compare_times(const void *a, const void *b) {
    const struct kernel_log *left = *(const struct kernel_log *const *)a;
    const struct kernel_log *right = *(const struct kernel_log *const *)b;
    if (left->total_ns != right->total_ns)
        return COMPARE(right->total_ns, left->total_ns);
    return COMPARE(left, right);
}

// Without any times, the first kernels have to do.
static void keep_busiest(const struct kernel_log ***logs, double all_ns) {
    SORT_ARRAY(*logs, compare_times);
    size_t count = 1;
    double kept_ns = (double)(*logs)[0]->total_ns;
    for (; count < MIN(arrlenu(*logs), MAX_BUSIEST); count++) {
        double next_ns = (double)(*logs)[count]->total_ns;
        if (kept_ns > BUSIEST_SHARE * all_ns || next_ns < MIN_BUSY_SHARE * all_ns)
            break;
        kept_ns += next_ns;
    }
    arrsetlen(*logs, count);
}

void entries_list(struct subject *subject) {
    struct program_state *state = subject->state;
    subject->kernel_count = shlenu(state->collector.kernels);
    subject->kernels_ns = (double)state->collector.budget.kernels_ns;
    AUTO_ARRAY const struct kernel_log **logs = NULL;
    for (size_t i = 0; i < subject->kernel_count; i++)
        arrput(logs, &state->collector.kernels[i]);
    if (logs && subject->request.busiest_only)
        keep_busiest(&logs, subject->kernels_ns);

    int64_t wanted = subject->request.launch;
    FOR_EACH (listed, logs) {
        const struct kernel_log *log = *listed;
        const struct capture *chosen = kernel_log_choose(log, wanted);
        const char *refusal = log->offered_launches >= wanted ? log->refusal : NULL;
        if (chosen)
            refusal = add_problem(subject, log, chosen) ? failure_message() : NULL;
        if (refusal)
            arrput(subject->refusals,
                   ((struct refusal){.name = xstrdup(log->name),
                                     .reason = xasprintf("not replayed: %s", refusal)}));
    }

    if (subject->request.busiest_only)
        return;
    if (arrlen(subject->entries) > MAX_REMARKED_KERNELS) {
        add_remark(subject, xstrdup("-r launches shows which launch stands for each kernel."));
        return;
    }
    FOR_EACH (entry, subject->entries)
        remark_on_launch(subject, entry);
}

void entries_report(const struct subject *subject, struct result *result) {
    struct table *table = result_table(result, &launches_spec);
    FOR_EACH (entry, subject->entries) {
        const struct captured_problem *problem = entry->detail;
        const struct capture *capture = problem->own.capture;
        if (entry->role != ENTRY_CAPTURED)
            continue;

        AUTO_FREE char *name = name_without_signature(entry->name);
        table_add_row(table,
                      (struct cell[]){text_cell(name), integer_cell(capture->number),
                                      integer_cell(kernel_log_launches(problem->log)),
                                      known_cell(capture->duration_ns ? capture->duration_ns : -1),
                                      real_cell(kernel_log_share(problem->log, capture)),
                                      integer_cell(arrlen(problem->others))});
    }
}

void entries_clear(struct program_state *state) {
    FOR_EACH (problem, state->problems) {
        FOR_EACH (other, (*problem)->others)
            arrfree(other->cubins);
        arrfree((*problem)->own.cubins);
        arrfree((*problem)->others);
        arrfree((*problem)->other_launches);
        free(*problem);
    }
    arrfree(state->problems);

    FOR_EACH (cubin, state->cubins) {
        cubin_clear(*cubin);
        free(*cubin);
    }
    arrfree(state->cubins);
}
