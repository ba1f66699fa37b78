// The patches that count, on the simulated device.
#include "sim/sim.h"

#include "device.h"

#include "watch/count_patches.cu"

#include <map>

// The host's code is not the cubin's. So the Nth place at which a kernel makes an access stands for
// its Nth instruction, and only totals can be trusted, not lines.
SanitizerPatchResult sim::count_access(const Kernel &kernel, void *pc, bool shared, void *address,
                                       size_t bytes, uint32_t flags) {
    static std::map<const void *, std::map<void *, uint64_t>> places;
    auto &own = places[kernel.code];
    uint64_t place = (uint64_t)kernel.code + 16 * own.emplace(pc, own.size()).first->second;
    return (shared ? gpulap_count_shared : gpulap_count_global)(kernel.watch_state, place, address,
                                                                bytes, flags, nullptr);
}

// Under SIM_BLOCKS=N, every thread starts by running each marked basic block once, but those of the
// grid's first warp N times. Otherwise no mark is ever met, as if the driver had loaded other code.
// With N = -1, marked code faults.
void sim::count_blocks(const Kernel &kernel) {
    static const int first_rounds = setting("SIM_BLOCKS", 0);
    count_state *state = (count_state *)kernel.watch_state;
    const site_plan *plans = (const site_plan *)state->plans;
    if (first_rounds < 0 && std::any_of(plans, plans + state->kernel.sites,
                                        [](site_plan plan) { return plan.block_length; }))
        fault = CUDA_ERROR_ILLEGAL_INSTRUCTION;

    bool is_first = !block_number() && thread_number() < WARP_LANES;
    for (int round = is_first ? first_rounds : min(first_rounds, 1); round > 0; round--)
        for (uint32_t i = 0; i < state->kernel.sites; i++) {
            if (!plan_of(state, i).block_length)
                continue;
            converge(i);
            gpulap_count_block(state, state->kernel.pc + 16 * i, 0, 0);
        }
}

// A warp comes to a barrier as a whole.
void sim::count_barrier(const Kernel &kernel) {
    converge(UINT64_MAX);
    gpulap_count_barrier(kernel.watch_state, 0, 0, 0, 0);
}

// For test_count_rules.py: what the patches count for one warp's access. `patch` is the first
// letter of its name. A lane whose address is negative takes no part; `targets` are for a copy.
extern "C" void sim_count_request(char patch, uint32_t bytes, uint32_t flags, uint32_t form,
                                  const int *addresses, const int *targets,
                                  unsigned long long *tallies) {
    enum : uint64_t { GLOBAL_START = 1 << 20 };
    static std::vector<uint32_t> zeros(2 * FOOTPRINT_WORDS);
    site_plan plan = {0, form};
    count_shard shard = {};
    count_site site = {};
    count_state state = {};
    state.stopper.limit_ns = state.brief_limit_ns = UINT32_MAX;
    state.site_count = 1;
    state.plans = (uint64_t)&plan;
    state.shards = (uint64_t)&shard;
    state.sites = (uint64_t)&site;
    state.footprints = state.atomic_buckets = (uint64_t)zeros.data();

    sim::Kernel kernel;
    kernel.is_users = true;
    kernel.call = [&](void **) {
        int64_t address = addresses[threadIdx.x];
        if (address < 0)
            return;
        sim::converge(0);
        void *global = (void *)(GLOBAL_START + address);
        if (patch == 'g')
            gpulap_count_global(&state, 0, global, bytes, flags, nullptr);
        else if (patch == 's')
            gpulap_count_shared(&state, 0, (void *)address, bytes, flags, nullptr);
        else if (patch == 'l')
            gpulap_count_local(&state, 0, (void *)address, bytes, flags, nullptr);
        else if (patch == 'm')
            gpulap_count_matrix(&state, 0, address, 16, flags, bytes / 16, nullptr);
        else
            gpulap_count_async_copy(&state, 0, global, targets[threadIdx.x], bytes);
    };

    uint64_t accesses;
    sim::run_threads({&kernel, {1, 1, 1}, {32, 1, 1}}, sim::Patches::NONE, &accesses);
    memcpy(tallies, site.tallies, sizeof site.tallies);
}
