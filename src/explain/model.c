#include "explain/model.h"

#include "base/containers.h"
#include "explain/estimates.h"
#include "explain/stalls.h"
#include "gpu/architecture.h"

#include <math.h>

// These were measured on an H100.
// What a kernel takes beyond its work: its start, and the first and last trips to memory.
static const double LAUNCH_NS = 1150, LAUNCH_CYCLES = 700, MAX_LAUNCH_SHARE = 0.7;
static const double BLOCK_START_CYCLES = 1.2, ATOMIC_CYCLES = 3.5;
// The shares of their peaks that kernels reach.
static const double DRAM_REACH = 0.94, L2_OUTPUT_REACH = 0.78, L2_INPUT_REACH = 0.87,
                    L1_REACH = 0.95, L2_ATOMICS_REACH = 0.85;
// The higher it is, the better the times of different resources overlap.
static const double OVERLAP_EXPONENT = 5;

const struct work *model_work(const struct model *model, const struct instruction *instruction) {
    return &model->work[instruction - model->evidence->instructions];
}

static struct demand corrected(const struct model *model, const struct work *work) {
    struct demand demand = demand_of(work, model->evidence);
    for (int resource = 0; resource < RESOURCES; resource++)
        demand.busy_ns[resource] *= model->correction[resource];
    return demand;
}

struct demand model_demand(const struct model *model, const struct instruction *instruction) {
    return corrected(model, model_work(model, instruction));
}

static void add_demand(struct demand *sum, const struct demand *more, double factor) {
    for (int resource = 0; resource < RESOURCES; resource++)
        sum->busy_ns[resource] += factor * more->busy_ns[resource];
    sum->warp_ns += factor * more->warp_ns;
    sum->bytes += factor * more->bytes;
}

// The measurements

// NaN if it is unknown. The counters run for about a microsecond longer than the kernel.
static double measured_ns(const struct evidence *evidence, enum usual_metric percent) {
    double elapsed_ns =
        1e9 * evidence_metric(evidence, METRIC_ELAPSED_CYCLES) / evidence->peaks.clock_hz;
    return evidence_metric(evidence, percent) / 100 * fmax(elapsed_ns, evidence->median_ns);
}

// Without counters: about half of what is written is still in L2 when the kernel ends, or what
// fills half of L2.
static double dram_bytes(const struct evidence *evidence, const struct demand *total) {
    double bytes = evidence_metric(evidence, METRIC_DRAM_BYTES);
    if (!isnan(bytes))
        return bytes;
    if (evidence->read_bytes || evidence->written_bytes)
        return evidence->read_bytes + evidence->written_bytes -
               fmin(evidence->written_bytes, evidence->peaks.l2_bytes) / 2;
    return fmin(evidence->memory_bytes, total->bytes);
}

// Has the instructions' demands for the resource add up to `busy_ns`, if that is known.
static void correct(struct model *model, enum resource resource, double busy_ns) {
    double *total_ns = &model->now.total.busy_ns[resource];
    if (isnan(busy_ns))
        return;
    if (*total_ns > 0)
        model->correction[resource] *= busy_ns / *total_ns;
    *total_ns = busy_ns;
}

// A slice of L2 serves one address a third as fast as it serves many.
static double atomics_ns(const struct evidence *evidence) {
    double turns = 0;
    FOR_EACH (instruction, evidence->instructions)
        turns = fmax(turns, (double)instruction->counts[COUNT_HOTTEST_ADDRESS]);
    return fmax(1e9 * turns * ATOMIC_CYCLES / evidence->peaks.clock_hz,
                measured_ns(evidence, METRIC_L2_ATOMICS_PERCENT) / L2_ATOMICS_REACH);
}

static void correct_by_counters(struct model *model) {
    const struct evidence *evidence = model->evidence;
    double *busy_ns = model->now.total.busy_ns;
    double bytes = dram_bytes(evidence, &model->now.total);
    busy_ns[RESOURCE_DRAM] = fmax(1e9 * bytes / evidence->peaks.dram_bytes_per_s / DRAM_REACH, 0);

    // Without counters, loads are taken to miss L1 only the first time.
    double reads_ns = measured_ns(evidence, METRIC_L2_OUTPUT_PERCENT) / L2_OUTPUT_REACH;
    if (isnan(reads_ns))
        reads_ns = busy_ns[RESOURCE_L2_READS] * fmin(bytes / model->now.total.bytes, 1);
    correct(model, RESOURCE_L2_READS, reads_ns);

    // The requests of loads take that link too, and stay when a store is fixed.
    double writes_ns = measured_ns(evidence, METRIC_L2_INPUT_PERCENT) / L2_INPUT_REACH;
    if (evidence_knows(evidence, COUNT_GLOBAL_SECTORS))
        writes_ns = fmin(writes_ns, 1.5 * busy_ns[RESOURCE_L2_WRITES]);
    correct(model, RESOURCE_L2_WRITES, writes_ns);

    correct(model, RESOURCE_ATOMICS, atomics_ns(evidence));
    correct(model, RESOURCE_L1, measured_ns(evidence, METRIC_L1_PERCENT) / L1_REACH);
    correct(model, RESOURCE_TENSOR, measured_ns(evidence, METRIC_TENSOR_PERCENT));
    // The loads of a short thread's arguments can keep it a third busy.
    double constant_ns = measured_ns(evidence, METRIC_CONSTANT_PERCENT);
    if (busy_ns[RESOURCE_CONSTANT] && constant_ns > evidence->median_ns / 2)
        correct(model, RESOURCE_CONSTANT, constant_ns);
}

static void find_spread(struct model *model) {
    const struct evidence *evidence = model->evidence;
    double sms = evidence->peaks.sms, blocks = (double)volume(evidence->shape.grid);
    double block_warps = evidence_block_warps(evidence);
    double slots = sms * MAX(evidence->occupancy.blocks, 1), waves = ceil(blocks / slots);
    model->possible_warps = slots * block_warps;

    struct scenario *now = &model->now;
    now->balance = evidence_metric(evidence, METRIC_MEAN_SM_CYCLES) /
                   evidence_metric(evidence, METRIC_MAX_SM_CYCLES);
    int sm_warps = architecture_nearest(evidence->architecture)->max_threads / WARP_LANES;
    now->warps =
        evidence_metric(evidence, METRIC_OCCUPANCY_PERCENT) / 100 * sm_warps * sms * now->balance;
    if (!(now->warps > 0)) {
        now->balance = blocks / sms / ceil(blocks / sms);
        now->warps = blocks * block_warps / waves * (waves > 1 ? USUAL_OCCUPANCY : 1);
        estimate_spread(evidence, now);
    }
    now->at_barriers =
        model->samples ? stalls_share(evidence, STALL_BARRIER) : estimate_at_barriers(evidence);
    now->at_barriers = fmin(now->at_barriers, 0.99);
}

// The model

static double resource_ns(const struct scenario *scenario, enum resource resource) {
    double busy_ns = fmax(scenario->total.busy_ns[resource], 0);
    return resource < SM_RESOURCES ? busy_ns / scenario->balance : busy_ns;
}

static double latency_ns(const struct scenario *scenario) {
    return fmax(scenario->total.warp_ns, 0) / (scenario->warps * (1 - scenario->at_barriers));
}

static double longest_ns(const struct scenario *scenario, int first, int end) {
    double longest = 0;
    for (int resource = first; resource < end; resource++)
        longest = fmax(longest, resource_ns(scenario, resource));
    return longest;
}

// The time, to the power of OVERLAP_EXPONENT.
static double time_powered(const struct scenario *scenario) {
    // Reading DRAM and writing to L2 overlap only in part.
    double streaming_ns = cbrt(pow(resource_ns(scenario, RESOURCE_DRAM), 3) +
                               pow(resource_ns(scenario, RESOURCE_L2_WRITES), 3));
    return pow(longest_ns(scenario, 0, SM_RESOURCES), OVERLAP_EXPONENT) +
           pow(fmax(longest_ns(scenario, SM_RESOURCES, RESOURCES), streaming_ns),
               OVERLAP_EXPONENT) +
           pow(latency_ns(scenario) + fmax(scenario->unexplained_ns, 0), OVERLAP_EXPONENT);
}

// It adds to the latencies, as a queue that the model does not know of would.
static double find_unexplained_ns(const struct model *model) {
    double latency = latency_ns(&model->now);
    double missing = pow(model->body_ns, OVERLAP_EXPONENT) - time_powered(&model->now);
    // Beside a resource that is nearly full, any error would look like a long queue.
    if (missing <= 0 || model_use(model, model_busiest(model)) >= FULL_USE)
        return 0;
    return pow(missing + pow(latency, OVERLAP_EXPONENT), 1 / OVERLAP_EXPONENT) - latency;
}

static double launch_ns(const struct evidence *evidence) {
    return LAUNCH_NS + 1e9 * LAUNCH_CYCLES / evidence->peaks.clock_hz;
}

bool model_is_short(const struct model *model) {
    return model->evidence->median_ns < 3.3 * launch_ns(model->evidence);
}

bool model_fit(const struct evidence *evidence, struct model *model) {
    if (!(evidence->peaks.clock_hz > 0) || !(evidence->median_ns > 0))
        return false;

    *model = (struct model){
        .evidence = evidence, .work = work_list(evidence), .samples = stalls_in_kernel(evidence)};
    model->body_ns =
        evidence->median_ns - fmin(launch_ns(evidence), MAX_LAUNCH_SHARE * evidence->median_ns);
    for (int resource = 0; resource < RESOURCES; resource++)
        model->correction[resource] = 1;

    FOR_EACH (instruction, evidence->instructions) {
        struct demand demand = model_demand(model, instruction);
        add_demand(&model->now.total, &demand, 1);
    }
    model->now.total.busy_ns[RESOURCE_BLOCKS] =
        (double)volume(evidence->shape.grid) * BLOCK_START_CYCLES / evidence->peaks.clock_hz * 1e9;
    correct_by_counters(model);
    find_spread(model);
    // No resource can have been busy for longer than the kernel ran.
    for (enum resource resource = 0; resource < RESOURCES; resource++)
        if (model_use(model, resource) > 1)
            correct(model, resource,
                    model->now.total.busy_ns[resource] / model_use(model, resource));
    model->now.unexplained_ns = find_unexplained_ns(model);
    return true;
}

void model_clear(struct model *model) {
    free(model->work);
}

// How much of an instruction's cost is left, by the measure in which it changes most.
static double share_left(const struct work *before, const struct work *after) {
    double steps = before->wavefronts + before->sectors;
    if (before->kind != after->kind || !before->runs)
        return 0;
    return fmin(after->runs / before->runs,
                steps ? (after->wavefronts + after->sectors) / steps : 1);
}

void model_replace(const struct model *model, struct scenario *scenario,
                   const struct instruction *instruction, struct work work) {
    struct demand before = model_demand(model, instruction), after = corrected(model, &work);
    if (work.kind != model_work(model, instruction)->kind) // no counter has measured that
        after = demand_of(&work, model->evidence);
    add_demand(&scenario->total, &before, -1);
    add_demand(&scenario->total, &after, 1);

    // Without samples, each instruction has its share of the model's own latencies.
    double share = model->samples ? stalls_total(instruction->charged) / model->samples /
                                        (1 - model->now.at_barriers)
                                  : before.warp_ns / model->now.total.warp_ns;
    scenario->unexplained_ns -=
        model->now.unexplained_ns * share * (1 - share_left(model_work(model, instruction), &work));
}

double model_saving_ns(const struct model *model, const struct scenario *scenario) {
    const struct scenario *now = &model->now;
    struct scenario after = *scenario;
    // Caches only lessen the bytes that instructions move.
    double most_ns = 1e9 * after.total.bytes / model->evidence->peaks.dram_bytes_per_s / DRAM_REACH;
    if (after.total.bytes < now->total.bytes)
        after.total.busy_ns[RESOURCE_DRAM] = fmin(after.total.busy_ns[RESOURCE_DRAM], most_ns);
    after.unexplained_ns *=
        now->warps * (1 - now->at_barriers) / (after.warps * (1 - after.at_barriers));

    double left = pow(time_powered(&after) / time_powered(now), 1 / OVERLAP_EXPONENT);
    return fmax(model->body_ns * (1 - left), 0);
}

double model_use(const struct model *model, enum resource resource) {
    return resource_ns(&model->now, resource) / model->body_ns;
}

enum resource model_busiest(const struct model *model) {
    enum resource busiest = 0;
    for (enum resource resource = 0; resource < RESOURCES; resource++)
        if (model_use(model, resource) > model_use(model, busiest))
            busiest = resource;
    return busiest;
}

double model_latency_share(const struct model *model) {
    return latency_ns(&model->now) / model->body_ns;
}

// Moves all but `kept` of the samples of that stall.
static void charge_queue(const struct model *model, struct instruction *instructions,
                         enum resource resource, enum stall stall, double kept) {
    double total_ns = 0, queued = 0;
    FOR_EACH (instruction, instructions) {
        total_ns += model_demand(model, instruction).busy_ns[resource];
        queued += (1 - kept) * instruction->charged[stall];
    }
    if (!total_ns)
        return;

    FOR_EACH (instruction, instructions) {
        double share = model_demand(model, instruction).busy_ns[resource] / total_ns;
        instruction->charged[stall] = kept * instruction->charged[stall] + share * queued;
    }
}

void model_charge_queues(const struct model *model, struct instruction *instructions) {
    enum { MEMORY = 1 << STALL_MEMORY | 1 << STALL_MEMORY_QUEUE | 1 << STALL_DRAIN };
    // The stalls as which each resource's queue shows.
    static const unsigned queues[RESOURCES] = {
        [RESOURCE_ISSUE... RESOURCE_DOUBLE] = 1 << STALL_PIPE,
        [RESOURCE_SPECIAL] = 1 << STALL_ON_CHIP_QUEUE,
        [RESOURCE_TENSOR] = 1 << STALL_PIPE,
        [RESOURCE_L1] = 1 << STALL_ON_CHIP_QUEUE | MEMORY,
        [RESOURCE_CONSTANT] = 1 << STALL_ON_CHIP_QUEUE | 1 << STALL_ON_CHIP,
        [RESOURCE_TEXTURE] = 1 << STALL_TEXTURE_QUEUE,
        [RESOURCE_L2_WRITES] = MEMORY,
        [RESOURCE_ATOMICS] = MEMORY,
    };

    charge_queue(model, instructions, RESOURCE_ISSUE, STALL_NOT_SELECTED, 0);
    enum resource full = model_busiest(model);
    if (model_use(model, full) < FULL_USE)
        return;
    // A load would take some time even without the queue.
    for (enum stall stall = 0; stall < STALLS; stall++)
        if (queues[full] >> stall & 1)
            charge_queue(model, instructions, full, stall,
                         stall == STALL_MEMORY ? fmin(model_latency_share(model), 1) : 0);
}
