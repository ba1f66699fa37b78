// Whatever the trace is known to lack.
#include "base/names.h"
#include "base/text.h"
#include "report/headline.h"
#include "report/report.h"
#include "table/terms.h"
#include "trace/calls.h"

static const struct advice incomplete = {
    .rule = TERM_RULE_INCOMPLETE, .kind = ADVICE_ON_ERROR, .cost_ns = COST_UNKNOWN};

static void report_count(struct advice **list, const char *title, int64_t count, const char *what) {
    if (count > 0)
        advise(list, incomplete, title, "%s record%s %s", format_count(count).text,
               count == 1 ? " is" : "s are", what);
}

static void report_children(struct advice **list, const char *title, const char *symbol) {
    enum { NAME_WIDTH = 60 };
    AUTO_FREE char *full_name = name_demangle(symbol), *name = name_brief(full_name, NAME_WIDTH);
    advise(list, incomplete, title,
           "The kernel %s can launch child kernels or graphs from the device. CUPTI may not "
           "report those, so they may be missing here, and the GPU may have been busier than "
           "it seems. `gpulap bench` times a kernel together with its children.",
           name);
}

static void report_process(const struct process *process, int64_t launches_without_work,
                           struct advice **list) {
    AUTO_FREE char *title = process_title(process);
    if (process->problem) {
        advise(list, incomplete, title, "In this process, %s.", process->problem);
    } else if (process->used_cuda && !process->ended) {
        AUTO_FREE char *launches = NULL;
        if (launches_without_work)
            launches = xasprintf("; %s recorded launch%s no kernel",
                                 format_count(launches_without_work).text,
                                 launches_without_work == 1 ? " has" : "es have");
        advise(list, incomplete, title,
               "Its records stop at %s without a proper end: it was killed or stuck, is "
               "still running, or the file is cut. Its last moments may be missing%s.",
               format_ns((double)process->last_ns).text, launches ? launches : "");
    }

    if (process->device_launcher)
        report_children(list, title, process->device_launcher);
    report_count(list, title, process->unfinished,
                 "left out: that GPU work was still running when the process ended, or a device "
                 "fault took its times.");
    report_count(list, title, process->dropped,
                 "missing: CUPTI had no room. Record less, with --api none or a capture range.");
    report_count(list, title, process->misdated,
                 "left out for impossible timestamps. A newer driver and CUPTI may fix that.");
}

void incomplete_trace_rule(const struct run *run, struct advice **list) {
    const struct trace *trace = run->trace;
    FOR_EACH (sentence, trace->damage)
        advise(list, incomplete, TERM_SUBJECT_FILE, "%s. The tables hold all before that.",
               *sentence);

    AUTO_FREE int64_t *launches_without_work = XCNEWVEC(int64_t, arrlenu(trace->processes));
    FOR_EACH (call, trace->calls) {
        const struct site *site = site_of(trace, call);
        if (site->traits & CALL_LAUNCHES && !site->result && !work_of(trace, call))
            launches_without_work[site->process]++;
    }

    FOR_EACH (process, trace->processes)
        report_process(process, launches_without_work[process - trace->processes], list);
}
