// A simulated GPU: a driver, CUPTI and the Sanitizer API in one library. Device memory is the
// host's, kernels are the same source compiled as C++ functions, and time is a model. So the real
// checking, tuning, replay and probing code runs without a GPU. It never yields a published figure.
#pragma once

#include <cuda.h>
#include <sanitizer_patching.h>

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace sim {

constexpr int SMS = 4, MAX_SHARED_BYTES = 64 << 10, RESERVED_SHARED_BYTES = 1024;
constexpr size_t MEMORY_BYTES = size_t(1) << 30;

struct Kernel {
    void *code;
    std::function<void(void **)> call;
    std::vector<std::pair<size_t, size_t>> parameters; // offsets and sizes
    bool is_users = false;                             // so its accesses are seen
    std::string name;
    CUmodule module = nullptr;
    void *watch_state = nullptr;
    int max_dynamic_bytes = 48 << 10;
};

template <class... Types, size_t... Indices>
void call_with(void (*function)(Types...), void **arguments, std::index_sequence<Indices...>) {
    function(*static_cast<Types *>(arguments[Indices])...);
}

template <class... Types> Kernel kernel_of(void (*function)(Types...)) {
    Kernel kernel;
    kernel.code = reinterpret_cast<void *>(function);
    kernel.call = [function](void **arguments) {
        call_with(function, arguments, std::index_sequence_for<Types...>());
    };
    size_t end = 0;
    [[maybe_unused]] auto add = [&](size_t bytes, size_t alignment) {
        size_t offset = (end + alignment - 1) / alignment * alignment;
        kernel.parameters.emplace_back(offset, bytes);
        end = offset + bytes;
    };
    (add(sizeof(Types), alignof(Types)), ...);
    return kernel;
}

// settings.cpp, which lists the variables that make it another kind of machine.
int setting(const char *name, int usual);
CUcomputemode compute_mode();
// Sees each launch end.
void apply_watchdog(const Kernel &kernel, uint64_t duration_ns);

// own_kernels.cpp.
std::vector<Kernel> own_kernels();

struct Launch {
    Kernel *kernel;
    unsigned grid[3], block[3], shared_bytes;
    std::vector<char> arguments;
};

enum class Patches { NONE, CHECKING, COUNTING };

// threads.cpp. False if it faulted. Gives the number of accesses that it made.
bool run_threads(const Launch &launch, Patches patches, uint64_t *accesses);
// Returns when the lanes of the thread's warp that run this place together have all come to it.
void converge(uint64_t pc);

// counting.cpp. These call the patches that count.
SanitizerPatchResult count_access(const Kernel &kernel, void *pc, bool shared, void *address,
                                  size_t bytes, uint32_t flags);
void count_blocks(const Kernel &kernel);
void count_barrier(const Kernel &kernel);

// memory.cpp.
bool is_mapped(uint64_t address, size_t bytes);
void add_variable(uint64_t address, size_t bytes);

// streams.cpp. A fault stays, as it does on a GPU.
extern CUresult fault;
// Runs the work now, or makes it a node of the graph that the stream is being captured into.
struct Node {
    CUgraphNodeType type;
    Launch launch;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    std::vector<void *> pointers; // to the launch's arguments
};
CUresult submit(CUstream stream, Node node);
CUresult run_node(const Node &node, CUstream stream);
CUresult make_launch(CUfunction function, const unsigned sides[6], unsigned shared_bytes,
                     void **arguments, Launch *launch);

// graphs.cpp. False unless the stream is being captured.
bool record_in_graph(CUstream stream, const Node &node);

// tools.cpp. Runs a call between CUPTI's two callbacks.
CUresult traced(const char *name, int id, const void *parameters,
                const std::function<CUresult()> &body, const char *symbol = nullptr);
void tell_module_loaded(const void *image, size_t bytes);
void tell_kernel_ran(const Launch &launch, uint64_t start_ns, uint64_t end_ns);
Patches patches_of(CUmodule module);

} // namespace sim

#define TRACED(name, parameters, ...)                                                              \
    sim::traced(#name, CUPTI_DRIVER_TRACE_CBID_##name, parameters, [&] { __VA_ARGS__; })
