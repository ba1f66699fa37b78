// Runs a launch's threads one after another. A thread that meets a barrier keeps its stack until
// the rest of its block has come there too. While accesses are counted, the lanes of a warp also
// wait for each other before each one.
//
// Users' kernels are compiled with -fsanitize=thread, which makes them call __tsan_read4() and the
// like before each access. Those are defined here, and call gpulap's real patches.
#include "sim/sim.h"

#include "device.h"

#include <sanitizer_patching.h>

#include <dlfcn.h>
#include <link.h>
#include <ucontext.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <map>

extern "C" {
SanitizerPatchResult gpulap_on_global(void *, uint64_t, void *, uint32_t, uint32_t, const void *);
SanitizerPatchResult gpulap_on_shared(void *, uint64_t, void *, uint32_t, uint32_t, const void *);
SanitizerPatchResult gpulap_on_barrier(void *, uint64_t, uint32_t, uint32_t, uint32_t);

// With room on both sides, for the kernels that overrun it.
alignas(16) char sim_shared_window[3 * sim::MAX_SHARED_BYTES];
extern char __ehdr_start[], _end[];
}

static_assert(sim::MAX_SHARED_BYTES == 65536);
asm(".globl shared, shared_words\n"
    ".hidden shared, shared_words\n"
    ".set shared, sim_shared_window + 65536\n"
    ".set shared_words, sim_shared_window + 65536");

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

struct Fiber {
    std::array<char, 32 << 10> stack;
    void *resume[5];
    uint3 thread;
    uint64_t pc; // at which it waits for its warp
};

const sim::Launch *launch;
std::vector<void *> arguments;
sim::Patches patches;
bool faulted;
uint64_t access_count, watch_clock_ns;
unsigned next_thread;
std::deque<Fiber> fibers;
std::vector<Fiber *> idle, waiting, converging;
std::deque<Fiber *> runnable;
uint32_t active_lanes;
Fiber *current;
void *scheduler[5];

[[noreturn, gnu::noinline]] void jump(void **target) {
    __builtin_longjmp(target, 1);
}

[[noreturn]] void end_fiber() {
    idle.push_back(current);
    jump(scheduler);
}

// One fiber serves threads until one of them has to wait.
void serve() {
    while (next_thread < blockDim.x * blockDim.y * blockDim.z && !faulted) {
        unsigned number = next_thread++;
        threadIdx = {number % blockDim.x, number / blockDim.x % blockDim.y,
                     number / (blockDim.x * blockDim.y)};
        if (patches == sim::Patches::COUNTING)
            sim::count_blocks(*launch->kernel);
        launch->kernel->call(arguments.data());
    }
    end_fiber();
}

[[gnu::noinline]] void start_fiber() {
    if (idle.empty())
        idle.push_back(&fibers.emplace_back());
    current = idle.back();
    idle.pop_back();

    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {current->stack.data(), 0, current->stack.size()};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    if (!__builtin_setjmp(scheduler))
        setcontext(&context);
}

[[gnu::noinline]] void resume_fiber(Fiber *fiber) {
    current = fiber;
    threadIdx = fiber->thread;
    if (!__builtin_setjmp(scheduler))
        jump(fiber->resume);
}

// Puts the thread on a list, and returns when it is resumed.
template <class List> [[gnu::noinline]] void park(List &list) {
    current->thread = threadIdx;
    list.push_back(current);
    if (!__builtin_setjmp(current->resume))
        jump(scheduler);
}

unsigned number_of(uint3 thread) {
    return (thread.z * blockDim.y + thread.y) * blockDim.x + thread.x;
}

// Of one warp, the lanes that are furthest behind go on together.
void release_lanes() {
    auto place = [](Fiber *fiber) { return std::pair(number_of(fiber->thread) / 32, fiber->pc); };
    auto first = place(*std::min_element(converging.begin(), converging.end(),
                                         [&](Fiber *a, Fiber *b) { return place(a) < place(b); }));
    active_lanes = 0;
    for (Fiber *fiber : std::exchange(converging, {})) {
        if (place(fiber) != first) {
            converging.push_back(fiber);
            continue;
        }
        active_lanes |= 1u << number_of(fiber->thread) % 32;
        runnable.push_back(fiber);
    }
}

void run_lanes() {
    for (; !runnable.empty() || !converging.empty(); runnable.pop_front()) {
        if (runnable.empty())
            release_lanes();
        if (faulted)
            idle.push_back(runnable.front());
        else
            resume_fiber(runnable.front());
    }
}

void run_block() {
    for (next_thread = 0; next_thread < blockDim.x * blockDim.y * blockDim.z && !faulted;)
        start_fiber();
    for (run_lanes(); !waiting.empty(); run_lanes())
        for (Fiber *fiber : std::exchange(waiting, {}))
            runnable.push_back(fiber);
}

bool is_own(const char *address) {
    bool on_stack = address >= current->stack.data() && address < (const char *)(current + 1);
    bool in_library = address >= __ehdr_start && address < _end;
    return on_stack || (in_library && !sim::is_mapped((uint64_t)address, 1)) ||
           (address >= launch->arguments.data() &&
            address < launch->arguments.data() + launch->arguments.size()) ||
           (address >= (char *)arguments.data() &&
            address < (char *)(arguments.data() + arguments.size()));
}

SanitizerPatchResult patch(bool shared, void *address, size_t bytes, uint32_t flags, void *pc) {
    void *state = launch->kernel->watch_state;
    if (patches == sim::Patches::CHECKING)
        return (shared ? gpulap_on_shared : gpulap_on_global)(state, (uint64_t)pc, address, bytes,
                                                              flags, nullptr);
    if (patches == sim::Patches::NONE)
        return SANITIZER_PATCH_SUCCESS;

    sim::converge((uint64_t)pc);
    return sim::count_access(*launch->kernel, pc, shared, address, bytes, flags);
}

void access(void *address, size_t bytes, uint32_t flags, void *pc) {
    if (!current)
        return;
    char *place = (char *)address;
    SanitizerPatchResult result;
    bool valid;
    if (place >= sim_shared_window && place < sim_shared_window + sizeof sim_shared_window) {
        int64_t offset = place - sim_shared_window - sim::MAX_SHARED_BYTES;
        valid = offset >= 0 && offset < launch->shared_bytes + 1024;
        result = patch(true, (void *)(offset + sim::RESERVED_SHARED_BYTES), bytes, flags, pc);
    } else if (is_own(place)) {
        return;
    } else {
        valid = sim::is_mapped((uint64_t)address, bytes);
        result = patch(false, address, bytes, flags, pc);
    }

    access_count++;
    faulted |= !valid && result == SANITIZER_PATCH_SUCCESS;
    if (faulted || result != SANITIZER_PATCH_SUCCESS)
        end_fiber();
}

} // namespace

uint64_t global_ns() {
    static const char *step = getenv("SIM_WATCH_NS");
    return watch_clock_ns += step ? strtoull(step, nullptr, 10) : 1;
}

unsigned sim_cycles() {
    return 4 * access_count;
}

void __syncthreads() {
    if (patches == sim::Patches::CHECKING)
        gpulap_on_barrier(launch->kernel->watch_state, 0, 0, 0, 0);
    if (patches == sim::Patches::COUNTING)
        sim::count_barrier(*launch->kernel);
    park(waiting);
}

void sim::converge(uint64_t pc) {
    current->pc = pc;
    park(converging);
}

uint32_t __activemask() {
    return active_lanes;
}

const uint64_t *sim_exchange(uint32_t lanes, uint64_t value) {
    static struct Meeting {
        uint32_t arrived, round;
        std::array<uint64_t, 32> given, values;
    } whole;
    static std::map<uint32_t, Meeting> parts;
    Meeting &meeting = lanes == active_lanes ? whole : parts[lanes];
    unsigned lane = number_of(threadIdx) % 32, round = meeting.round;
    meeting.given[lane] = value;
    meeting.arrived |= 1u << lane;
    if (meeting.arrived == lanes)
        meeting = {0, round + 1, {}, meeting.given};
    while (meeting.round == round)
        park(runnable);
    return meeting.values.data();
}

void sim_atomic(void *address, size_t bytes, void *pc) {
    access(address, bytes, SANITIZER_MEMORY_DEVICE_FLAG_READ | SANITIZER_MEMORY_DEVICE_FLAG_WRITE,
           pc);
}

#define HOOK(name, bytes, flag)                                                                    \
    extern "C" [[gnu::visibility("hidden")]] void __tsan_##name##bytes(void *address) {            \
        access(address, bytes, SANITIZER_MEMORY_DEVICE_FLAG_##flag, __builtin_return_address(0));  \
    }
#define HOOKS(bytes) HOOK(read, bytes, READ) HOOK(write, bytes, WRITE)
// clang-format off
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
extern "C" [[gnu::visibility("hidden")]] void __tsan_init() {}
// clang-format on

bool sim::run_threads(const Launch &given, Patches given_patches, uint64_t *accesses) {
    launch = &given;
    patches = given_patches;
    faulted = false;
    access_count = 0;
    arguments.clear();
    for (auto [offset, bytes] : given.kernel->parameters)
        arguments.push_back((void *)(given.arguments.data() + offset));

    gridDim = {given.grid[0], given.grid[1], given.grid[2]};
    blockDim = {given.block[0], given.block[1], given.block[2]};
    // gpulap's own kernels stride over their data.
    if (!given.kernel->is_users)
        gridDim = blockDim = {1, 1, 1};
    for (uint64_t i = 0; i < (uint64_t)gridDim.x * gridDim.y * gridDim.z && !faulted; i++) {
        blockIdx = {unsigned(i % gridDim.x), unsigned(i / gridDim.x % gridDim.y),
                    unsigned(i / gridDim.x / gridDim.y)};
        run_block();
    }
    current = nullptr;
    *accesses = access_count;
    return !faulted;
}
