#include "inject/recorder/native_frames.h"

#include "base/util.h"
#include "inject/recorder/backtrace.h"
#include "inject/recorder/id_cache.h"
#include "inject/recorder/loader_guard.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/writer.h"
#include "trace/module_version.h"
#include "trace/recorder_settings.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>

static struct id_cache module_numbers;
static uint32_t module_count; // under the writer's lock

void native_forget(void) {
    id_cache_clear(&module_numbers);
    module_count = 0;
}

static _Thread_local struct native_thread this_thread;

const void *native_thread(void) {
    if (!this_thread.cpu_clock)
        pthread_getcpuclockid(pthread_self(), &this_thread.cpu_clock);
    return &this_thread;
}

uint64_t native_hash(void) {
    struct backtrace trace, *last = &this_thread.last;
    backtrace_take(&trace);

    uint64_t hash = last->generation = trace.generation;
    last->count = trace.count;
    for (size_t i = 0; i < trace.count; i++) {
        hash = hash_add(hash, trace.addresses[i]);
        last->addresses[i] = trace.addresses[i];
        last->slots[i] = trace.slots[i];
    }
    return hash;
}

// What this points to stays valid, since a module with a frame on the stack cannot be unloaded.
struct module_search {
    uintptr_t address;
    uintptr_t base;
    const char *name;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

static int match_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct module_search *search = argument;
    search->base = module->dlpi_addr;
    search->name = module->dlpi_name;
    search->segments = module->dlpi_phdr;
    search->segment_count = module->dlpi_phnum;

    for (size_t i = 0; i < search->segment_count; i++) {
        const ElfW(Phdr) *segment = &search->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            search->address - search->base - segment->p_vaddr < segment->p_memsz)
            return 1;
    }
    return 0;
}

static bool find_module(struct module_search *search) {
    if (!loader_guard_enter())
        return false;
    bool found = dl_iterate_phdr(match_module, search);
    loader_guard_leave();
    return found;
}

static struct module_version version_of(const struct module_search *module, const char *path) {
    struct module_version version = module_version_of_file(path);
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == PT_NOTE)
            module_version_from_notes((const void *)(module->base + segment->p_vaddr),
                                      segment->p_filesz, &version);
    }
    return version;
}

// The loader has no name for the program itself.
static void describe_module(const struct module_search *module, struct notes *notes) {
    const char *file = *module->name ? module->name : "/proc/self/exe";
    char path[PATH_MAX];
    if (!realpath(file, path))
        *path = '\0';

    notes_add(notes, "name", "%s", basename(*module->name ? module->name : path));
    notes_add(notes, "path", "%s", path);
    notes_add(notes, "version", "%s", version_of(module, file).text);
    notes_add(notes, "folder", "%s", setting(SETTING_FOLDER));
}

// Writes the module if it is new. 0 if that fails.
static uint32_t number_of_module(const struct module_search *module, uint64_t generation) {
    uint64_t key = hash_add(generation, (uintptr_t)module->segments);
    uint32_t number = id_cache_get(&module_numbers, key);
    if (number)
        return number;

    struct notes notes = {0};
    describe_module(module, &notes);
    if (!writer_lock())
        return 0;
    writer_notes(CHUNK_MODULE, &notes);
    number = ++module_count;
    writer_unlock();

    id_cache_put(&module_numbers, key, number);
    return number;
}

// The loader is never asked under the writer's lock: a thread that holds the loader's may be
// waiting for that one. Code in no module, as a JIT compiler's is, gets no frame.
static uint32_t write_frame(uintptr_t address, uint64_t generation, uint32_t parent) {
    struct module_search module = {.address = address};
    if (!find_module(&module) || address - module.base > UINT32_MAX)
        return parent;

    uint32_t number = number_of_module(&module, generation);
    if (!number || !writer_lock())
        return parent;
    uint32_t frame = writer_frame((struct frame){.parent = parent,
                                                 .function = number,
                                                 .line = (uint32_t)(address - module.base),
                                                 .kind = FRAME_ADDRESS});
    writer_unlock();
    return frame;
}

uint32_t native_write_outer_frames(const struct backtrace *trace, size_t innermost) {
    uint32_t stack = 0;
    for (size_t i = trace->count; i-- > innermost;)
        stack = write_frame(trace->addresses[i], trace->generation, stack);
    return stack;
}

uint32_t native_write_frames(void) {
    int saved = errno;
    struct backtrace trace;
    backtrace_take(&trace);
    uint32_t stack = native_write_outer_frames(&trace, 0);
    errno = saved;
    return stack;
}
