#include "gpu/toolkit.h"

#include "base/child.h"
#include "base/paths.h"
#include "base/util.h"
#include "gpu/cupti_loader.h"
#include "gpu/driver.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

static char *nvcc_under(const char *root) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/bin/nvcc", root ? root : "");
    return root && *root ? path_of_program(path) : NULL;
}

int toolkit_find_nvcc(char **path) {
    const char *chosen = getenv("GPULAP_NVCC");
    if (chosen && *chosen) {
        *path = path_of_program(chosen);
        return *path ? STATUS_OK : fail(STATUS_NO_GPU, "no nvcc at GPULAP_NVCC='%s'", chosen);
    }
    if ((*path = nvcc_under(getenv("CUDA_HOME"))) || (*path = nvcc_under(getenv("CUDA_PATH"))) ||
        (*path = path_of_program("nvcc")) || (*path = nvcc_under("/usr/local/cuda")))
        return STATUS_OK;
    return fail(STATUS_NO_GPU, "no CUDA toolkit: nvcc is not on PATH or under CUDA_HOME; install "
                               "the toolkit, or set GPULAP_NVCC to its nvcc");
}

int toolkit_version(const char *nvcc, int *version) {
    AUTO_FREE char *output = NULL;
    int exit_code;
    if (child_output((char *[]){(char *)nvcc, "--version", NULL}, &output, &exit_code))
        return STATUS_NO_GPU;
    char *at = strstr(output, "release ");
    if (exit_code || !at)
        return fail(STATUS_NO_GPU, "%s does not tell its version; is it nvcc?", nvcc);
    *version = 1000 * (int)strtol(at + strlen("release "), &at, 10);
    *version += *at == '.' ? 10 * (int)strtol(at + 1, NULL, 10) : 0;
    return STATUS_OK;
}

// The first file under the root that matches one of the patterns, which end with NULL.
static char *file_under(const char *root, const char *const *folders, const char *name) {
    char pattern[2 * PATH_MAX + 256], *end = pattern;
    if (!root || !*root || strlen(root) >= PATH_MAX)
        return NULL;
    for (; *root; *end++ = *root++)
        if (strchr("\\*?[", *root))
            *end++ = '\\';

    char *path = NULL;
    for (; !path && *folders; folders++) {
        snprintf(end, 256, "/%s/%s", *folders, name);
        glob_t found;
        if (glob(pattern, 0, NULL, &found) == 0 && access(found.gl_pathv[0], R_OK) == 0)
            path = strdup(found.gl_pathv[0]);
        globfree(&found);
    }
    return path;
}

static char *file_by_loader(const char *name) {
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? strdup(map->l_name) : NULL;
}

// Each gives NULL if there is none.
static char *toolkit_root(void) {
    AUTO_FREE char *nvcc = NULL;
    AUTO_FREE char *real = toolkit_find_nvcc(&nvcc) ? NULL : realpath(nvcc, NULL);
    return real ? path_folder(real, 2) : NULL;
}

static char *python_root(void) {
    AUTO_FREE char *python = path_of_program("python3");
    return python ? path_folder(python, 2) : NULL;
}

// A file of one of NVIDIA's wheels, whose folder under nvidia/ matches `wheel`, wherever pip puts
// them other than in the program's own environment.
static char *file_in_wheels(const char *wheel, const char *name) {
    char in_folder[96], in_prefix[160];
    snprintf(in_folder, sizeof in_folder, "nvidia/%s", wheel);
    snprintf(in_prefix, sizeof in_prefix, "lib*/python3*/*-packages/%s", in_folder);

    char *path = NULL;
    AUTO_FREE char *folders = strdup(getenv("PYTHONPATH") ? getenv("PYTHONPATH") : "");
    for (char *rest = folders, *folder; !path && (folder = strsep(&rest, ":"));)
        path = file_under(folder, (const char *[]){in_folder, NULL}, name);

    char home[PATH_MAX];
    snprintf(home, sizeof home, "%s/.local", getenv("HOME") ? getenv("HOME") : "");
    AUTO_FREE char *own = path_in_install("."), *python = python_root();
    const char *prefixes[] = {own,         getenv("VIRTUAL_ENV"),    getenv("CONDA_PREFIX"),
                              python,      getenv("PYTHONUSERBASE"), home,
                              "/usr/local"};
    for (size_t i = 0; !path && i < COUNT_OF(prefixes); i++)
        path = file_under(prefixes[i], (const char *[]){in_prefix, NULL}, name);
    return path;
}

char *toolkit_find_nvdisasm(void) {
    static const char name[] = "nvdisasm";
    const char *chosen = getenv("GPULAP_NVDISASM");
    if (chosen && *chosen)
        return path_of_program(chosen);

    AUTO_FREE char *toolkit = toolkit_root();
    char *path = file_under(toolkit, (const char *[]){"bin", NULL}, name);
    if (!path)
        path = path_of_program(name);
    return path ? path : file_in_wheels("cu*/bin", name);
}

static int driver_major(void) {
    return (driver_load() ? CUDA_VERSION : driver_version()) / 1000;
}

static char *cupti_under(const char *root, const char *name) {
    static const char *const folders[] = {
        "lib*/python3*/*-packages/nvidia/cu*/lib", // NVIDIA's wheels
        "lib64",
        "lib",
        "extras/CUPTI/lib64",
        "targets/*/lib",
        NULL};
    return file_under(root, folders, name);
}

static char *cupti_by_loader(const char *unused, const char *name) {
    (void)unused;
    return file_by_loader(name);
}

// Of those in one place that the driver can run.
static char *newest_cupti(char *(*find)(const char *place, const char *name), const char *place) {
    char *path = NULL;
    for (int major = driver_major(); !path && major >= OLDEST_DRIVER / 1000; major--) {
        char name[32];
        snprintf(name, sizeof name, "libcupti.so.%d", major);
        path = find(place, name);
    }
    return path;
}

int toolkit_find_cupti(const char *program, char **path) {
    const char *chosen = getenv(CUPTI_VARIABLE);
    if (chosen && *chosen) {
        *path = realpath(chosen, NULL);
        return *path ? STATUS_OK : fail(STATUS_NO_GPU, "no CUPTI at GPULAP_CUPTI='%s'", chosen);
    }

    // A program must get the CUPTI that it would load itself, which is a wheel's if it is Python. A
    // launcher such as mpirun or a shell script hides the interpreter; PATH usually leads to it.
    AUTO_FREE char *own = program ? path_folder(program, 2) : NULL;
    AUTO_FREE char *python = python_root(), *toolkit = toolkit_root();
    if ((*path = newest_cupti(cupti_under, own)) || (*path = newest_cupti(cupti_under, python)) ||
        (*path = newest_cupti(file_in_wheels, "cu*/lib")))
        return STATUS_OK;

    const char *roots[] = {getenv("CONDA_PREFIX"), getenv("CUDA_HOME"), toolkit, "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if ((*path = newest_cupti(cupti_under, roots[i])))
            return STATUS_OK;
    if ((*path = newest_cupti(cupti_by_loader, NULL)))
        return STATUS_OK;

    int newest = driver_major();
    return fail(STATUS_NO_GPU,
                "no CUPTI: libcupti.so.%d is not in the toolkit, the Python environment or the "
                "loader's path; run `pip install nvidia-cuda-cupti%s`, or set GPULAP_CUPTI to it",
                newest, newest == 12 ? "-cu12" : "");
}

int toolkit_find_sanitizer(char **path) {
    static const char name[] = "libsanitizer-public.so";
    const char *chosen = getenv("GPULAP_SANITIZER");
    if (chosen && *chosen) {
        *path = realpath(chosen, NULL);
        if (!*path)
            return fail(STATUS_NO_GPU, "no Sanitizer library at GPULAP_SANITIZER='%s'", chosen);
        return STATUS_OK;
    }

    // The file's name has no version, so of NVIDIA's wheels only the driver's own release will do.
    bool old = driver_major() == 12;
    const char *wheel = old ? "cuda_sanitizer_api/*" : "cu13/*";
    char beside_package[64];
    snprintf(beside_package, sizeof beside_package, "../nvidia/%s", wheel);
    const char *own_folders[] = {"lib/gpulap", "lib", NULL};
    const char *toolkit_folders[] = {"compute-sanitizer", "lib64", "lib", NULL};
    const char *wheel_folders[] = {beside_package, NULL};

    AUTO_FREE char *own = path_in_install("."), *toolkit = toolkit_root();
    const struct {
        const char *root, *const *folders;
    } places[] = {{own, own_folders},
                  {toolkit, toolkit_folders},
                  {"/usr/local/cuda", toolkit_folders},
                  {own, wheel_folders}};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if ((*path = file_under(places[i].root, places[i].folders, name)))
            return STATUS_OK;
    if ((*path = file_in_wheels(wheel, name)) || (*path = file_by_loader(name)))
        return STATUS_OK;
    return fail(STATUS_NO_GPU,
                "no Sanitizer library: run `pip install nvidia-cuda-sanitizer-api%s`, or set "
                "GPULAP_SANITIZER to a toolkit's %s",
                old ? "-cu12" : "", name);
}
