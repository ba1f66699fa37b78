#include "trace/source_path.h"

#include "base/util.h"

// Traces also come from Windows.
static const char separators[] = "/\\";

static bool is_absolute(const char *path) {
    return *path && (strchr("/\\~", *path) || path[1] == ':');
}

static const char *last_name(const char *path) {
    for (const char *separator; (separator = strpbrk(path, separators));)
        path = separator + 1;
    return path;
}

// What follows the innermost folder that holds Python's packages or its standard library.
static const char *within_packages(const char *path) {
    const char *rest = NULL, *parent = "";
    for (const char *folder = path, *end; (end = strpbrk(folder, separators)); folder = end + 1) {
        if (in_word_list("site-packages dist-packages", folder, (size_t)(end - folder)) ||
            (starts_with(parent, "lib") && starts_with(folder, "python3")))
            rest = end + 1;
        parent = folder;
    }
    return rest;
}

static const char *within_folder(const char *path, const char *folder) {
    if (!folder || !starts_with(path, folder) || path[strlen(folder)] != '/')
        return NULL;
    return path + strlen(folder) + 1;
}

static bool is_systems(const char *path) {
    static const char *const folders[] = {"/lib", "/lib64", "/usr/lib", "/usr/lib64",
                                          "/usr/include"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (within_folder(path, folders[i]))
            return true;
    return starts_with(path, "/usr/local/cuda");
}

struct source_path source_path_of(const char *path, const char *working_folder) {
    const char *packaged = within_packages(path), *local = within_folder(path, working_folder);
    struct source_path result = {.shown = path, .installed = packaged || is_systems(path)};
    if (packaged)
        result.shown = packaged;
    else if (local)
        result.shown = local;

    if (is_absolute(result.shown) || strstr(result.shown, ".."))
        result.shown = last_name(result.shown);
    return result;
}

bool source_is_system_header(const char *path) {
    static const char *const marks[] = {"/bin/../",         "/usr/include/", "/usr/local/include/",
                                        "-linux/include/",  "/include/c++/", "/include/cccl/",
                                        "/include/thrust/", "/include/cub/", "/include/cuda/std/"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(path, marks[i]))
            return true;
    return false;
}

// Inductor names a module by its hash, wherever its cache is.
static bool is_inductors(const char *path) {
    enum { HASH_LETTERS = 52 };
    const char *name = last_name(path);
    if (*name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LETTERS)
        return true;

    for (const char *folder = path; folder < name; folder += strcspn(folder, separators) + 1)
        if (starts_with(folder, "torchinductor_") || starts_with(folder, "torch_compile_cache"))
            return true;
    return false;
}

bool source_is_generated(const char *path, const char *function, bool runs_command) {
    static const char *const prompts[] = {"<stdin", "<python-input", "<ipython-input", "<timed "};
    for (size_t i = 0; i < COUNT_OF(prompts); i++)
        if (starts_with(path, prompts[i]))
            return false;

    // A dataclass's special methods come from exec(), and so does what launches Inductor's kernels.
    if (runs_command && same_text(path, "<string>"))
        return ends_with(function, "__") || same_text(function, "launcher");
    return *path == '<' || is_inductors(path);
}
