// A launch ends in a call to the driver, which is an undefined symbol of the cubin. The cubin's
// call graph leads from there back to the kernels.
#include "inject/recorder/device_launches.h"

#include "base/hash.h"
#include "base/util.h"
#include "inject/recorder/writer.h"

#include <elf.h>

enum {
    MAX_LAUNCHERS = 4096,
    KERNEL_MARK = 0x10,                  // in a symbol's st_other
    SECTION_CALL_GRAPH = SHT_LOPROC + 1, // .nv.callgraph
};

// An entry of the call graph, as two numbers of symbols. One without a caller is a heading, and its
// callee says what the entries after it are.
struct call_edge {
    uint32_t caller, callee;
};
#define HEADING_DIRECT_CALLS UINT32_MAX

// The writer's lock guards these.
static uint64_t launchers[MAX_LAUNCHERS]; // hashes of their names
static size_t launcher_count;
static bool noted;

// The driver has accepted the file, so its offsets are sound. But it need not be aligned.
struct loaded_cubin {
    const char *bytes;
    Elf64_Ehdr header;
    Elf64_Shdr symbols, calls;
    const char *names;
    bool *launches; // for each symbol
};

static Elf64_Shdr section_at(const struct loaded_cubin *cubin, size_t index) {
    Elf64_Shdr section = {0};
    if (index < cubin->header.e_shnum)
        memcpy(&section, cubin->bytes + cubin->header.e_shoff + index * sizeof section,
               sizeof section);
    return section;
}

static size_t symbol_count(const struct loaded_cubin *cubin) {
    return cubin->symbols.sh_size / sizeof(Elf64_Sym);
}

static Elf64_Sym symbol_at(const struct loaded_cubin *cubin, size_t index) {
    Elf64_Sym symbol = {0};
    if (index < symbol_count(cubin))
        memcpy(&symbol, cubin->bytes + cubin->symbols.sh_offset + index * sizeof symbol,
               sizeof symbol);
    return symbol;
}

// Such as cudaGraphLaunch and __cuda_syscall_cnpv2LaunchDeviceV2.
static bool is_drivers_launch(const struct loaded_cubin *cubin, Elf64_Sym symbol) {
    const char *name = cubin->names + symbol.st_name;
    return symbol.st_shndx == SHN_UNDEF && strstr(name, "Launch");
}

static void find_sections(struct loaded_cubin *cubin) {
    for (size_t i = 0; i < cubin->header.e_shnum; i++) {
        Elf64_Shdr section = section_at(cubin, i);
        if (section.sh_type == SHT_SYMTAB)
            cubin->symbols = section;
        if (section.sh_type == SECTION_CALL_GRAPH)
            cubin->calls = section;
    }
    cubin->names = cubin->bytes + section_at(cubin, cubin->symbols.sh_link).sh_offset;
}

static bool has_any_launch(const struct loaded_cubin *cubin) {
    for (size_t i = 0; i < symbol_count(cubin); i++)
        if (is_drivers_launch(cubin, symbol_at(cubin, i)))
            return true;
    return false;
}

// Marks the functions that call the driver's launch or a marked one, and returns whether any was
// new.
static bool mark_callers(struct loaded_cubin *cubin) {
    bool found = false, direct = false;
    struct call_edge edge;
    for (size_t at = 0; at + sizeof edge <= cubin->calls.sh_size; at += sizeof edge) {
        memcpy(&edge, cubin->bytes + cubin->calls.sh_offset + at, sizeof edge);
        if (!edge.caller)
            direct = edge.callee == HEADING_DIRECT_CALLS;
        if (!direct || MAX(edge.caller, edge.callee) >= symbol_count(cubin) ||
            cubin->launches[edge.caller])
            continue;

        if (cubin->launches[edge.callee] ||
            is_drivers_launch(cubin, symbol_at(cubin, edge.callee))) {
            cubin->launches[edge.caller] = true;
            found = true;
        }
    }
    return found;
}

static uint64_t hash_of(const char *name) {
    return XXH3_64bits(name, strlen(name));
}

static bool is_launcher(const char *name) {
    uint64_t hash = hash_of(name);
    for (size_t i = 0; i < launcher_count; i++)
        if (launchers[i] == hash)
            return true;
    return false;
}

static void remember_launchers(const struct loaded_cubin *cubin) {
    for (size_t i = 0; i < symbol_count(cubin) && launcher_count < MAX_LAUNCHERS; i++) {
        Elf64_Sym symbol = symbol_at(cubin, i);
        const char *name = cubin->names + symbol.st_name;
        if (symbol.st_other & KERNEL_MARK && cubin->launches[i] && !is_launcher(name))
            launchers[launcher_count++] = hash_of(name);
    }
}

void device_launches_scan(const char *cubin, size_t bytes) {
    struct loaded_cubin loaded = {.bytes = cubin};
    if (!cubin || bytes < sizeof loaded.header || memcmp(cubin, ELFMAG, SELFMAG) != 0)
        return;
    memcpy(&loaded.header, cubin, sizeof loaded.header);
    if (loaded.header.e_shoff + loaded.header.e_shnum * sizeof(Elf64_Shdr) > bytes)
        return;
    find_sections(&loaded);
    if (!has_any_launch(&loaded))
        return;

    AUTO_FREE bool *launches = calloc(symbol_count(&loaded), sizeof *launches);
    if (!launches)
        return;
    loaded.launches = launches;
    while (mark_callers(&loaded))
        continue;

    if (writer_lock()) {
        remember_launchers(&loaded);
        writer_unlock();
    }
}

void device_launches_check(const char *kernel) {
    if (!launcher_count || noted || !kernel || !is_launcher(kernel))
        return;

    noted = true;
    struct notes notes = {0};
    notes_add(&notes, "device_launcher", "%s", kernel);
    writer_notes(CHUNK_PROCESS, &notes);
}

void device_launches_forget(void) {
    noted = false;
}
