// What limits a kernel that has no plain fault: a resource that is nearly full, or else what its
// warps wait for.
#include "explain/causes/limits.h"

#include "base/containers.h"
#include "base/text.h"
#include "explain/stalls.h"

// Shares of the time. A resource that is not full is the limit only if nothing else is.
static const double BUSY = 0.6, MOST = 0.5, MUCH_WAITING = 0.4;
// Below this, a kernel that waits for memory still gains from more loads under way.
static const double SURELY_FULL = 0.78;
enum { FEW_WARPS = 24 }; // in an SM

static struct diagnosis launch_limit(const struct inquiry *inquiry) {
    const struct evidence *evidence = inquiry->evidence;
    double work_ns = 0;
    for (int resource = 0; resource < RESOURCES; resource++)
        work_ns = fmax(work_ns, inquiry->model->now.total.busy_ns[resource]);

    return (struct diagnosis){
        .cause = SLOW_LAUNCH,
        .at = inquiry->hottest,
        .saving_ns = fmax(evidence->median_ns - work_ns, 0),
        .problem = xasprintf("It is so short that starting and ending it is most of its time: its "
                             "work would keep the GPU busy for %s.",
                             format_ns(work_ns).text),
        .fix = xstrdup("Give one launch the work of many, or fuse it with the kernels around it.")};
}

static struct diagnosis resource_limit(const struct inquiry *inquiry, enum resource resource) {
    if (resource == RESOURCE_DRAM)
        return dram_limit(inquiry);
    if (resource == RESOURCE_L2_READS || resource == RESOURCE_L2_WRITES)
        return l2_limit(inquiry, resource);
    if (resource > RESOURCE_L1) // each has a rule of its own
        return (struct diagnosis){0};

    // The counters may show these two full of instructions whose runs or kinds are unknown.
    if (resource == RESOURCE_TENSOR)
        return arithmetic_limit(inquiry, resource, SLOW_TENSOR);
    enum slow_cause cause = resource == RESOURCE_L1 ? SLOW_L1 : main_purpose(inquiry, resource);
    if (cause == SLOW_L1)
        return l1_limit(inquiry);
    if (cause == SLOW_INTEGER)
        return integer_limit(inquiry);
    if (cause == SLOW_SPECIAL_FUNCTION)
        return special_limit(inquiry, resource);
    return arithmetic_limit(inquiry, resource, cause);
}

// By the samples, or else by the model.
static double share_waiting_for_memory(const struct inquiry *inquiry) {
    const struct model *model = inquiry->model;
    if (model->samples)
        return stalls_share(inquiry->evidence, STALL_MEMORY) / (1 - model->now.at_barriers);

    double waiting_ns = 0;
    FOR_EACH (instruction, inquiry->evidence->instructions)
        if (instruction->kind == OP_GLOBAL_LOAD)
            waiting_ns += model_demand(model, instruction).warp_ns;
    return waiting_ns / model->now.total.warp_ns;
}

struct diagnosis find_limit(const struct inquiry *inquiry) {
    const struct model *model = inquiry->model;
    if (model_is_short(model)) {
        struct diagnosis diagnosis = launch_limit(inquiry);
        if (2 * diagnosis.saving_ns > inquiry->evidence->median_ns)
            return diagnosis;
        diagnosis_clear(&diagnosis);
    }

    enum resource busiest = model_busiest(model);
    double use = model_use(model, busiest), memory_share = share_waiting_for_memory(inquiry);
    double latency = model_latency_share(model);
    if (evidence_ran(inquiry->evidence, OP_TENSOR) && !inquiry->evidence->values && use < 0.9)
        return (struct diagnosis){0}; // only counters show how busy the tensor cores are
    if (model_use(model, RESOURCE_TENSOR) >= FULL_USE)
        return resource_limit(inquiry, RESOURCE_TENSOR);
    bool may_be_latency =
        busiest == RESOURCE_DRAM || (busiest == RESOURCE_ISSUE && memory_share > MUCH_WAITING);
    if (use >= (may_be_latency ? SURELY_FULL : FULL_USE))
        return resource_limit(inquiry, busiest);

    if (memory_share > MUCH_WAITING && (model->samples || latency > MOST)) {
        struct diagnosis diagnosis =
            latency_limit(inquiry, memory_share * (1 - model->now.at_barriers));
        if (diagnosis.saving_ns >= MIN_SAVED_SHARE * inquiry->evidence->median_ns)
            return diagnosis;
        diagnosis_clear(&diagnosis);
    }
    if (latency * (1 - memory_share) > fmax(use, MOST) && warps_in_sm(model) <= FEW_WARPS)
        return chain_limit(inquiry, main_purpose(inquiry, RESOURCES));
    return use >= BUSY ? resource_limit(inquiry, busiest) : (struct diagnosis){0};
}
