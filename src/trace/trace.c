#include "trace/trace.h"

#include "base/paths.h"
#include "base/text.h"
#include "trace/calls.h"

#include <inttypes.h>
#include <stdarg.h>

// A span longer than a year has a wrong timestamp.
static const int64_t max_span_ns = SECOND_NS * 3600 * 24 * 366;

void trace_clear(struct trace *trace) {
    arrfree(trace->processes);
    arrfree(trace->threads);
    arrfree(trace->gpus);
    arrfree(trace->sites);
    arrfree(trace->frames);
    memory_clear(&trace->memory);
    for (enum span_list list = 0; list < LIST_COUNT; list++) {
        arrfree(trace->lists[list]);
        arrfree(trace->attribute_sets[list]);
    }
    attribute_pool_clear(&trace->attribute_pool);
    arrfree(trace->call_of_work);
    arrfree(trace->work_of_call);
    arrfree(trace->damage);
    shfree(trace->strings);
    hmfree(trace->thread_index);
    hmfree(trace->frame_index);
}

uint32_t trace_intern(struct trace *trace, const char *text) {
    if (!trace->strings) {
        sh_new_arena(trace->strings);
        shput(trace->strings, "", 0);
    }
    ptrdiff_t number = shgeti(trace->strings, text);
    if (number >= 0)
        return (uint32_t)number;

    AUTO_FREE char *valid = text_escape(text, ESCAPE_INVALID);
    return (uint32_t)shputi(trace->strings, valid, 0);
}

const char *trace_keep(struct trace *trace, const char *text) {
    return text ? trace_string(trace, trace_intern(trace, text)) : NULL;
}

uint32_t trace_add_process(struct trace *trace, int64_t pid) {
    struct process process = {
        .pid = pid, .rank = -1, .name = trace_keep(trace, ""), .last_ns = INT64_MIN};
    arrput(trace->processes, process);
    return (uint32_t)arrlen(trace->processes) - 1;
}

uint32_t trace_add_thread(struct trace *trace, uint32_t process, uint32_t id) {
    uint64_t key = (uint64_t)process << 32 | id;
    if (hmgeti(trace->thread_index, key) < 0) {
        hmput(trace->thread_index, key, (uint32_t)arrlen(trace->threads));
        arrput(trace->threads, ((struct thread){.process = process, .id = id}));
    }
    return hmget(trace->thread_index, key);
}

uint32_t trace_add_gpu(struct trace *trace, struct gpu gpu, int64_t number) {
    AUTO_FREE char *numbered = xasprintf("device %" PRId64, number);
    gpu.uuid = trace_keep(trace, gpu.uuid ? gpu.uuid : numbered);
    gpu.name = trace_keep(trace, gpu.name);

    // The trace has one copy of each text, so equal texts are equal pointers.
    FOR_EACH (known, trace->gpus)
        if (known->uuid == gpu.uuid)
            return (uint32_t)(known - trace->gpus);
    arrput(trace->gpus, gpu);
    return (uint32_t)arrlen(trace->gpus) - 1;
}

uint32_t trace_add_site(struct trace *trace, struct site site) {
    AUTO_FREE char *label = site_kind(&site)->make_label(&(struct label_parts){
        .site = &site,
        .name = trace_string(trace, site.name),
        .domain = trace_string(trace, site.domain),
    });
    site.label = trace_intern(trace, label);
    site.traits = site_is_cuda_call(&site) ? call_traits(label) : 0;

    site.thread = NO_INDEX;
    if (!site_is_work(&site))
        site.thread = trace_add_thread(trace, site.process, site.thread_id);
    if (site_is_work(&site) || site_is_cuda_call(&site))
        trace->processes[site.process].used_cuda = true;

    arrput(trace->sites, site);
    return (uint32_t)arrlen(trace->sites) - 1;
}

void trace_add_span(struct trace *trace, struct span span) {
    const struct site *site = site_of(trace, &span);
    struct process *process = &trace->processes[site->process];
    if (span.end_ns < span.start_ns || (uint64_t)duration_ns(&span) > (uint64_t)max_span_ns) {
        process->misdated++;
        return;
    }

    if (site->kind != SITE_SAMPLE)
        process->last_ns = MAX(process->last_ns, span.end_ns);
    struct span **spans = &trace->lists[site_kind(site)->list];
    arrput(*spans, span);
}

void trace_add_span_with(struct trace *trace, struct span span, uint32_t attribute_set) {
    enum span_list list = site_kind(site_of(trace, &span))->list;
    size_t index = arrlenu(trace->lists[list]);
    trace_add_span(trace, span);
    bool added = arrlenu(trace->lists[list]) > index;
    if (!added || attribute_set == NO_ATTRIBUTES)
        return;

    uint32_t **sets = &trace->attribute_sets[list];
    while (arrlenu(*sets) < index)
        arrput(*sets, NO_ATTRIBUTES);
    arrput(*sets, attribute_set);
}

void trace_add_open_range(struct trace *trace, struct span range, uint32_t attribute_set) {
    const struct process *process = &trace->processes[site_of(trace, &range)->process];
    range.end_ns = MAX(range.start_ns, process->last_ns);
    trace_add_span_with(trace, range, attribute_set);
}

void trace_add_damage(struct trace *trace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *sentence = xvasprintf(format, arguments);
    va_end(arguments);
    paths_make_relative(sentence);
    arrput(trace->damage, trace_keep(trace, sentence));
}

void trace_add_problem(struct trace *trace, struct process *process, const char *clause) {
    enum { MAX_PROBLEM_BYTES = 2048 };
    const char *known = process->problem;
    if (!clause || (known && (strlen(known) > MAX_PROBLEM_BYTES || strstr(known, clause))))
        return;

    AUTO_FREE char *all = known ? concat(known, ". Also, ", clause, NULL) : xstrdup(clause);
    process->problem = trace_keep(trace, all);
}

void trace_add_run(struct trace *trace, int64_t start_ns, int64_t end_ns) {
    bool first = !trace->start_ns && !trace->end_ns;
    if (first || start_ns < trace->start_ns)
        trace->start_ns = start_ns;
    if (first || end_ns > trace->end_ns)
        trace->end_ns = end_ns;
}

bool span_attribute(const struct trace *trace, const struct span *span, enum attribute_key key,
                    uint64_t *value) {
    enum span_list list = site_kind(site_of(trace, span))->list;
    size_t index = (size_t)(span - trace->lists[list]);
    const uint32_t *sets = trace->attribute_sets[list];
    return index < arrlenu(sets) &&
           attribute_pool_get(&trace->attribute_pool, sets[index], key, value);
}

void span_set_attribute(struct trace *trace, const struct span *span, enum attribute_key key,
                        uint64_t value) {
    struct attributes set = {0};
    uint64_t kept;
    for (enum attribute_key other = 0; other < ATTRIBUTE_KEY_COUNT; other++)
        if (span_attribute(trace, span, other, &kept))
            attributes_put(&set, other, kept);
    attributes_put(&set, key, value);

    enum span_list list = site_kind(site_of(trace, span))->list;
    uint32_t **sets = &trace->attribute_sets[list];
    while (arrlenu(*sets) < arrlenu(trace->lists[list]))
        arrput(*sets, NO_ATTRIBUTES);
    (*sets)[span - trace->lists[list]] = attribute_pool_add(&trace->attribute_pool, &set);
}
