// Each record is read through its oldest struct that has what is needed: later versions of CUPTI
// only add fields at the end.
#include "inject/recorder/records.h"

#include "base/util.h"
#include "inject/recorder/device_launches.h"
#include "inject/recorder/graph_launches.h"
#include "inject/recorder/graph_nodes.h"
#include "inject/recorder/window.h"
#include "inject/recorder/writer.h"

enum { KNOWN_CONTEXTS = 1024 };

// For a green context, its parent's number plus 1. The writer's lock guards it.
static uint32_t parent_of_context[KNOWN_CONTEXTS];

static void set_context(struct site *site, uint32_t context) {
    uint32_t parent = context < KNOWN_CONTEXTS ? parent_of_context[context] : 0;
    if (parent) {
        site->context = parent - 1;
        site->green_context = context;
    } else {
        site->context = context;
    }
}

// `place` says where it ran. A launch whose end is not known has no duration.
static void write_whole_graph(const struct site *place, int64_t start_ns, int64_t end_ns,
                              uint32_t correlation) {
    char name[32];
    snprintf(name, sizeof name, "[CUDA graph %u]", place->graph);
    struct site site = {.kind = SITE_KERNEL,
                        .basis = BASIS_WHOLE_GRAPH,
                        .name = writer_string(name),
                        .device = place->device,
                        .context = place->context,
                        .green_context = place->green_context,
                        .stream = place->stream,
                        .graph = place->graph};
    writer_span(&site, start_ns, end_ns, correlation);
}

static void write_work(const struct site *site, int64_t start_ns, int64_t end_ns,
                       uint32_t correlation, uint64_t graph_node_id) {
    enum node_use use = site->graph ? graph_launches_use_of_node(correlation) : USE_ALL;
    if (use == USE_START)
        write_whole_graph(site, start_ns, start_ns, correlation);
    if (use != USE_ALL)
        return;

    uint32_t stack = graph_node_stack(graph_node_id);
    if (stack)
        writer_attribute(ATTRIBUTE_STACK, stack);
    writer_span(site, start_ns, end_ns, correlation);
}

// Kernels, copies and memsets have these fields in common, but no struct that holds them.
#define WRITE_WORK(site, record)                                                                   \
    do {                                                                                           \
        (site).device = (record)->deviceId;                                                        \
        (site).stream = (record)->streamId;                                                        \
        (site).graph = (record)->graphId;                                                          \
        set_context(&(site), (record)->contextId);                                                 \
        write_work(&(site), (record)->start, (record)->end, (record)->correlationId,               \
                   (record)->graphNodeId);                                                         \
    } while (0)

#define COPY_SITE(record)                                                                          \
    {                                                                                              \
        .kind = SITE_COPY, .copy = (record)->copyKind, .source_memory = (record)->srcKind,         \
        .target_memory = (record)->dstKind, .bytes = (record)->bytes                               \
    }

static void write_kernel(const CUpti_ActivityKernel9 *kernel) {
    struct site site = {.kind = SITE_KERNEL,
                        .name = writer_string(kernel->name),
                        .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                        .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
                        .registers = kernel->registersPerThread,
                        .static_shared_bytes = kernel->staticSharedMemory,
                        .dynamic_shared_bytes = kernel->dynamicSharedMemory};
    WRITE_WORK(site, kernel);
    device_launches_check(kernel->name);
}

// One that was launched from the device. CUPTI reports these only on some GPUs.
static void write_child_kernel(const CUpti_ActivityCdpKernel *child) {
    write_kernel(&(CUpti_ActivityKernel9){
        .name = child->name,
        .start = child->start,
        .end = child->end,
        .correlationId = child->correlationId,
        .deviceId = child->deviceId,
        .contextId = child->contextId,
        .streamId = child->streamId,
        .gridX = child->gridX,
        .gridY = child->gridY,
        .gridZ = child->gridZ,
        .blockX = child->blockX,
        .blockY = child->blockY,
        .blockZ = child->blockZ,
        .registersPerThread = child->registersPerThread,
        .staticSharedMemory = child->staticSharedMemory,
        .dynamicSharedMemory = child->dynamicSharedMemory,
    });
}

static void write_copy(const CUpti_ActivityMemcpy5 *copy) {
    struct site site = COPY_SITE(copy);
    WRITE_WORK(site, copy);
}

static void write_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy) {
    struct site site = COPY_SITE(copy);
    WRITE_WORK(site, copy);
}

static void write_memset(const CUpti_ActivityMemset4 *set) {
    struct site site = {.kind = SITE_MEMSET, .target_memory = set->memoryKind, .bytes = set->bytes};
    WRITE_WORK(site, set);
}

static void write_graph(const CUpti_ActivityGraphTrace *graph) {
    struct site place = {
        .device = graph->deviceId, .stream = graph->streamId, .graph = graph->graphId};
    set_context(&place, graph->contextId);
    write_whole_graph(&place, graph->start, graph->end, graph->correlationId);
}

static void write_migration(const CUpti_ActivityUnifiedMemoryCounter2 *move) {
    struct site site = {
        .kind = SITE_COPY,
        .copy = COPY_MIGRATION_BETWEEN_DEVICES,
        .source_memory = MEMORY_MANAGED,
        .target_memory = MEMORY_MANAGED,
        .device = move->dstId,
        .bytes = move->value,
    };
    if (move->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD) {
        site.copy = COPY_MIGRATION_TO_DEVICE;
    } else if (move->counterKind ==
               CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH) {
        site.copy = COPY_MIGRATION_TO_HOST;
        site.device = move->srcId;
    }

    if (window_was_open(move->start))
        writer_span(&site, move->start, move->end, 0);
}

static void write_device(const CUpti_ActivityDevice5 *device) {
    char uuid[2 * sizeof device->uuid.bytes + 1];
    for (size_t i = 0; i < sizeof device->uuid.bytes; i++)
        snprintf(uuid + 2 * i, 3, "%02x", (unsigned char)device->uuid.bytes[i]);

    struct notes notes = {0};
    notes_add(&notes, "device", "%u", device->id);
    notes_add(&notes, "uuid", "%s", uuid);
    notes_add(&notes, "name", "%s", device->name ? device->name : "");
    notes_add(&notes, "sm_count", "%u", device->numMultiprocessors);
    writer_notes(CHUNK_DEVICE, &notes);
}

// Green contexts came with CUDA 12.4.
#define GREEN_CONTEXT_VERSION 22

static void note_context(const void *record) {
    const CUpti_ActivityContext2 *context = record;
    uint32_t version = 0;
    CUPTI(cuptiGetVersion, &version);
    if (version >= GREEN_CONTEXT_VERSION && context->isGreenContext &&
        context->contextId < KNOWN_CONTEXTS)
        parent_of_context[context->contextId] = context->parentContextId + 1;
}

void records_write(const CUpti_Activity *record) {
    const void *any = record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        write_kernel(any);
        break;
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL:
        write_child_kernel(any);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        write_copy(any);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        write_peer_copy(any);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        write_memset(any);
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        write_graph(any);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        write_migration(any);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        write_device(any);
        break;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        note_context(any);
        break;
    default:
        break;
    }
}
