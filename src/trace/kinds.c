#include "trace/kinds.h"

#include "base/containers.h"
#include "base/names.h"

// The runtime's names end in the release that added them, as in _v3020, which is dropped. The
// driver's _v2 is part of the name.
static char *call_label(const struct label_parts *parts) {
    const char *name = parts->name;
    const char *suffix = strrchr(name, '_');
    if (suffix && suffix[1] == 'v' && strspn(suffix + 2, "0123456789") >= 4)
        return xstrndup(name, (size_t)(suffix - name));
    return xstrdup(name);
}

static char *kernel_label(const struct label_parts *parts) {
    return name_demangle(parts->name);
}

static char *copy_label(const struct label_parts *parts) {
    return xasprintf("[CUDA memcpy %s]", copy_kind_name(parts->site->copy));
}

static char *memset_label(const struct label_parts *parts) {
    (void)parts;
    return xstrdup("[CUDA memset]");
}

static char *sample_label(const struct label_parts *parts) {
    (void)parts;
    return xstrdup("[host code]");
}

// PyTorch's emit_nvtx() follows an operator's name with values that change from call to call, as
// in "aten::mm, seq = 7, op_id = 52".
size_t range_stem_length(const char *name) {
    static const char *const details[] = {", seq = ", ", op_id = ", ", sizes = "};
    for (const char *comma = name; (comma = strchr(comma, ',')); comma++)
        for (size_t i = 0; i < COUNT_OF(details); i++)
            if (starts_with(comma, details[i]))
                return (size_t)(comma - name);
    return strlen(name);
}

static char *nvtx_label(const struct label_parts *parts) {
    return xasprintf("%s:%.*s", parts->domain, (int)range_stem_length(parts->name), parts->name);
}

const struct kind_description site_kinds[SITE_KIND_COUNT] = {
    [SITE_RUNTIME_CALL] = {"runtime", LIST_CALLS, call_label},
    [SITE_DRIVER_CALL] = {"driver", LIST_CALLS, call_label},
    [SITE_OS_CALL] = {"os", LIST_OS_CALLS, call_label},
    [SITE_KERNEL] = {"kernel", LIST_WORK, kernel_label},
    [SITE_COPY] = {"copy", LIST_WORK, copy_label},
    [SITE_MEMSET] = {"memset", LIST_WORK, memset_label},
    [SITE_MARK] = {"nvtx", LIST_MARKS, nvtx_label, KIND_NVTX | KIND_INSTANT},
    [SITE_PUSH] = {"nvtx", LIST_RANGES, nvtx_label, KIND_NVTX | KIND_OPENS_RANGE | KIND_STACKED},
    [SITE_POP] = {"nvtx", LIST_RANGES, nvtx_label, KIND_NVTX | KIND_CLOSES_RANGE | KIND_STACKED},
    [SITE_START] = {"nvtx", LIST_RANGES, nvtx_label, KIND_NVTX | KIND_OPENS_RANGE},
    [SITE_STOP] = {"nvtx", LIST_RANGES, nvtx_label, KIND_NVTX | KIND_CLOSES_RANGE},
    [SITE_SAMPLE] = {"sample", LIST_SAMPLES, sample_label},
    [SITE_GPU_RANGE] = {"gpu_range", LIST_GPU_RANGES, nvtx_label, KIND_NVTX},
};

static const struct {
    const char *name;
    bool migration;
} copy_kinds[COPY_KIND_COUNT] = {
    [COPY_UNKNOWN] = {"Unknown"},
    [COPY_HOST_TO_DEVICE] = {"Host-to-Device"},
    [COPY_DEVICE_TO_HOST] = {"Device-to-Host"},
    [COPY_HOST_TO_ARRAY] = {"Host-to-Array"},
    [COPY_ARRAY_TO_HOST] = {"Array-to-Host"},
    [COPY_ARRAY_TO_ARRAY] = {"Array-to-Array"},
    [COPY_ARRAY_TO_DEVICE] = {"Array-to-Device"},
    [COPY_DEVICE_TO_ARRAY] = {"Device-to-Array"},
    [COPY_DEVICE_TO_DEVICE] = {"Device-to-Device"},
    [COPY_HOST_TO_HOST] = {"Host-to-Host"},
    [COPY_PEER_TO_PEER] = {"Peer-to-Peer"},
    [COPY_MIGRATION_TO_DEVICE] = {"Unified Host-to-Device", .migration = true},
    [COPY_MIGRATION_TO_HOST] = {"Unified Device-to-Host", .migration = true},
    [COPY_MIGRATION_BETWEEN_DEVICES] = {"Unified Device-to-Device", .migration = true},
};

bool site_is_migration(const struct site *site) {
    return site->copy < COPY_KIND_COUNT && copy_kinds[site->copy].migration;
}

const char *copy_kind_name(enum copy_kind kind) {
    return copy_kinds[kind < COPY_KIND_COUNT ? kind : COPY_UNKNOWN].name;
}

const char *memory_kind_name(enum memory_kind kind) {
    static const char *const names[MEMORY_KIND_COUNT] = {
        [MEMORY_PAGEABLE] = "Pageable",
        [MEMORY_PINNED] = "Pinned",
        [MEMORY_DEVICE] = "Device",
        [MEMORY_ARRAY] = "Array",
        [MEMORY_MANAGED] = "Managed",
        [MEMORY_DEVICE_STATIC] = "Device Static",
        [MEMORY_MANAGED_STATIC] = "Managed Static",
    };
    return kind < MEMORY_KIND_COUNT ? names[kind] : NULL;
}
