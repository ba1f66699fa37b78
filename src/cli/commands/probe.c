#include "probe/probe.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "table/summary.h"

#include <signal.h>

static const struct {
    const char *name;
    probe_function *run;
} probes[] = {
    {"queue", probe_queue}, {"api", probe_api},       {"launch", probe_launch},
    {"banks", probe_banks}, {"memory", probe_memory}, {"copy", probe_copy},
};

static int64_t device_number;
static volatile sig_atomic_t caught;

static const struct option_spec options[] = {
    {"device", 0, OPTION_INTEGER, &device_number, "N", "The GPU to probe (default: 0)", 0, 1023},
};

static void catch_signal(int number) {
    caught = number;
}

static int proceed(const char *probe, const char *step) {
    progress("probing %s: %s", probe, step);
    return caught ? fail(128 + caught, "stopped early; the figures so far are shown") : STATUS_OK;
}

static int choose(const struct operands *operands, bool chosen[COUNT_OF(probes)]) {
    if (operands->program)
        return fail(STATUS_INPUT, "probe runs no program");
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        chosen[i] = !operands->count;
    for (char **word = operands->words; *word; word++) {
        size_t i = 0;
        while (i < COUNT_OF(probes) && !same_text(probes[i].name, *word))
            i++;
        if (i == COUNT_OF(probes))
            return fail(STATUS_INPUT,
                        "'%s' is not a probe; they are queue, api, launch, banks, memory and copy",
                        *word);
        chosen[i] = true;
    }
    return STATUS_OK;
}

// A probe that fails says why in a row, and the others still run.
static int run_probes(struct prober *prober, const bool *chosen) {
    int failed = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(probes) && !caught; i++) {
        prober->probe = probes[i].name;
        int status = chosen[i] ? probes[i].run(prober) : STATUS_OK;
        if (status && !caught) {
            failed = status;
            probe_add_missing(prober, "failed", "");
        }
    }
    return caught   ? proceed(prober->probe, "")
           : failed ? fail(failed, "a probe failed")
                    : STATUS_OK;
}

static int run(const struct operands *operands) {
    bool chosen[COUNT_OF(probes)];
    TRY(choose(operands, chosen));
    TRY(output_check("summary probes"));
    AUTO_RESULT struct result result = {0};
    __attribute__((cleanup(prober_close))) struct prober prober = {&result, proceed};
    TRY(prober_open(&prober, (int)device_number));
    summary_add(&result, "%s, driver %s", result_text(&result, "gpu"),
                result_text(&result, "driver"));
    result_table(&result, &probes_spec);
    // A second signal ends the process at once.
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    int status = run_probes(&prober, chosen);
    if (prober.contended)
        summary_add(&result,
                    "The GPU is in use by other work, so these figures are worse than it can do.");
    TRY(output_finish(&result, "probe", output.format == FORMAT_CSV ? "probes" : NULL));
    return status;
}

const struct command probe_command = {
    .name = "probe",
    .place = 80,
    .summary = "Measure what this GPU and its driver can do",
    .usage = "[OPTIONS] [queue|api|launch|banks|memory|copy]...",
    .description =
        "Runs the probes that are named, or all six. Each figure comes with its spread and, where "
        "the card has a known peak, its share of that.\n"
        "queue: how much work a stream takes before a call blocks. api: the host's time in common "
        "runtime calls. launch: the cost of launches and of events. banks: conflicts in shared "
        "memory. memory: latency and bandwidth of each level. copy: transfers, by size.\n"
        "Ctrl-C shows the figures so far.",
    .examples = "gpulap probe\ngpulap probe queue api\ngpulap probe memory -o h100.json",
    .groups = {&(const struct option_group)OPTION_GROUP("Probing", options), &print_options,
               &save_options},
    .run = run,
};
