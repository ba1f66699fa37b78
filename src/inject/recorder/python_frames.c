#include "inject/recorder/python_frames.h"

#include "base/util.h"
#include "inject/recorder/id_cache.h"
#include "inject/recorder/readable.h"
#include "inject/recorder/settings.h"
#include "inject/recorder/utf8.h"
#include "inject/recorder/writer.h"
#include "trace/recorder_settings.h"
#include "trace/source_path.h"

#include <dlfcn.h>
#include <limits.h>

// Nothing is read unless this is set.
static const struct python_layout *_Atomic known_layout;
static _Atomic bool trusted;
static char working_folder[PATH_MAX];
static bool runs_command; // as in `python -c`

// These need no GIL.
static struct {
    const char *(*this_thread)(void);
    int (*line_at)(const char *code, int offset);
    const char *code_type, *string_type;
} python;

// glibc hands a library's constructors the program's arguments. multiprocessing starts its workers
// with a command too, but their code is in files.
__attribute__((constructor)) static void read_arguments(int count, char **arguments) {
    int at = 1;
    while (at < count && *arguments[at] == '-' && !is_one_of(arguments[at], "-c -m"))
        at += is_one_of(arguments[at], "-X -W") ? 2 : 1;
    runs_command = at + 1 < count && same_text(arguments[at], "-c") &&
                   !starts_with(arguments[at + 1], "from multiprocessing.");
}

static const char *top_frame(const struct python_layout *layout) {
    const char *thread = python.this_thread();
    const char *top = thread ? pointer_at(thread, layout->top) : NULL;
    return top && layout->top_within >= 0 ? pointer_at(top, layout->top_within) : top;
}

// Checking the layout.

static bool has_type(const char *object, const char *type) {
    return object && can_read(object + OBJECT_TYPE) && pointer_at(object, OBJECT_TYPE) == type;
}

static bool frame_fits(const struct python_layout *layout, const char *frame) {
    if (!can_read(frame) || !can_read(frame + layout->place))
        return false;
    const char *code = code_of(layout, frame);
    return !code || (has_type(code, python.code_type) &&
                     has_type(pointer_at(code, layout->file), python.string_type) &&
                     has_type(pointer_at(code, layout->name), python.string_type));
}

static void give_up(const char *why) {
    known_layout = NULL;
    writer_note("problem", "its Python stacks were not recorded, since %s", why);
}

// The same walk as any other, but it makes sure of each pointer before it follows it.
static void check_layout(const struct python_layout *layout) {
    const char *thread = python.this_thread();
    const char *top = thread ? pointer_at(thread, layout->top) : NULL;
    bool fits = !top || can_read(top);

    const char *frame = fits ? top_frame(layout) : NULL;
    int depth = 0;
    for (; frame && depth < MAX_PYTHON_FRAMES && (fits = frame_fits(layout, frame)); depth++)
        frame = pointer_at(frame, layout->previous);

    if (!fits)
        give_up("this build of Python lays out its frames in an unknown way");
    else if (depth)
        trusted = true;
}

bool python_start(void) {
    const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    python.this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.line_at = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    python.string_type = dlsym(RTLD_DEFAULT, "PyUnicode_Type");
    if (!get_version || !python.this_thread || !python.line_at)
        return false;

    const char *version = get_version();
    snprintf(working_folder, sizeof working_folder, "%s", setting(SETTING_FOLDER));
    for (size_t i = 0; i < COUNT_OF(PYTHON_LAYOUTS) && starts_with(version, "3."); i++)
        if (strtol(version + strlen("3."), NULL, 10) == PYTHON_LAYOUTS[i].minor)
            known_layout = &PYTHON_LAYOUTS[i];

    if (!known_layout || strstr(version, "free-threading"))
        give_up("gpulap knows only Python 3.9 to 3.14, with the GIL");
    return true;
}

// Walking.

const void *python_thread(void) {
    return known_layout ? python.this_thread() : NULL;
}

const struct python_layout *python_trusted_layout(void) {
    return trusted ? known_layout : NULL;
}

uint64_t python_hash(void) {
    const struct python_layout *layout = known_layout;
    if (layout && !trusted)
        check_layout(layout);
    if (!layout || !trusted)
        return 0;

    uint64_t hash = 0;
    const char *frame = top_frame(layout);
    for (int depth = 0; frame && depth < MAX_PYTHON_FRAMES; depth++) {
        const char *code = code_of(layout, frame);
        if (code) {
            hash = hash_add(hash, (uint64_t)code ^ (uint64_t)offset_of(layout, frame) << 44);
            hash += identity_of(layout, code);
        }
        frame = pointer_at(frame, layout->previous);
    }
    return hash ? hash_add(hash, 0) : 0;
}

static struct utf8_text text_of(const struct python_layout *layout, const char *string) {
    struct string_shape shape = shape_of(layout, string);
    if (!shape.width)
        return (struct utf8_text){"?"};
    return utf8_from_characters(string + shape.start, shape.width, length_of(string));
}

uint32_t python_write_place(const struct python_layout *layout, struct python_place place,
                            uint32_t parent) {
    if (place.line <= 0) // the code that ends a call of __init__ has no lines
        return parent;

    struct utf8_text file = text_of(layout, place.file), name = text_of(layout, place.name);
    struct source_path path = source_path_of(file.text, *working_folder ? working_folder : NULL);
    bool is_users = !path.installed && !source_is_generated(file.text, name.text, runs_command);
    return writer_frame((struct frame){.parent = parent,
                                       .function = writer_string(name.text),
                                       .file = writer_string(path.shown),
                                       .line = (uint32_t)place.line,
                                       .kind = is_users ? FRAME_USER : FRAME_LIBRARY});
}

static uint32_t write_frame(const struct python_layout *layout, const char *frame,
                            uint32_t parent) {
    const char *code = code_of(layout, frame);
    if (!code)
        return parent;

    struct python_place place = {.file = pointer_at(code, layout->file),
                                 .name = pointer_at(code, layout->name),
                                 .line = python.line_at(code, offset_of(layout, frame))};
    return python_write_place(layout, place, parent);
}

uint32_t python_write_frames(void) {
    const struct python_layout *layout = known_layout;
    const char *frames[MAX_PYTHON_FRAMES];
    size_t count = 0;
    for (const char *frame = layout ? top_frame(layout) : NULL; frame && count < MAX_PYTHON_FRAMES;
         frame = pointer_at(frame, layout->previous))
        frames[count++] = frame;

    if (!writer_lock())
        return 0;
    uint32_t stack = 0;
    while (count)
        stack = write_frame(layout, frames[--count], stack);
    writer_unlock();
    return stack;
}
