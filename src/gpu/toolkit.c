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

static char *cupti_under(const char *root, int major) {
    static const char *const folders[] = {
        "lib*/python3*/*-packages/nvidia/cu*/lib", // NVIDIA's wheels
        "lib64", "lib", "extras/CUPTI/lib64", "targets/*/lib"};
    char pattern[2 * PATH_MAX + 128], *end = pattern;
    if (!root || !*root || strlen(root) >= PATH_MAX)
        return NULL;
    for (; *root; *end++ = *root++)
        if (strchr("\\*?[", *root))
            *end++ = '\\';
    char *path = NULL;
    for (size_t i = 0; !path && i < COUNT_OF(folders); i++) {
        snprintf(end, 128, "/%s/libcupti.so.%d", folders[i], major);
        glob_t found;
        if (glob(pattern, 0, NULL, &found) == 0)
            path = strdup(found.gl_pathv[0]);
        globfree(&found);
    }
    return path;
}

static char *cupti_by_loader(int major) {
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%d", major);
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? strdup(map->l_name) : NULL;
}

int toolkit_find_cupti(const char *program, char **path) {
    const char *chosen = getenv(CUPTI_VARIABLE);
    if (chosen && *chosen) {
        *path = realpath(chosen, NULL);
        return *path ? STATUS_OK : fail(STATUS_NO_GPU, "no CUPTI at GPULAP_CUPTI='%s'", chosen);
    }
    AUTO_FREE char *own = program ? path_folder(program, 2) : NULL;
    AUTO_FREE char *nvcc = NULL;
    AUTO_FREE char *real = toolkit_find_nvcc(&nvcc) ? NULL : realpath(nvcc, NULL);
    AUTO_FREE char *toolkit = real ? path_folder(real, 2) : NULL;
    // A launcher such as mpirun or a shell script hides the interpreter; PATH usually leads to it.
    AUTO_FREE char *python = path_of_program("python3");
    AUTO_FREE char *active = python ? path_folder(python, 2) : NULL;
    const char *roots[] = {own, active, getenv("CUDA_HOME"), toolkit, "/usr/local/cuda"};
    int newest = (driver_version() ? driver_version() : CUDA_VERSION) / 1000;
    int oldest = OLDEST_DRIVER / 1000;
    for (size_t i = 0; i <= COUNT_OF(roots); i++) {
        for (int major = newest; major >= oldest; major--) {
            *path = i < COUNT_OF(roots) ? cupti_under(roots[i], major) : cupti_by_loader(major);
            if (*path)
                return STATUS_OK;
        }
    }
    return fail(STATUS_NO_GPU,
                "no CUPTI: libcupti.so.%d is not in the toolkit, the Python environment or the "
                "loader's path; run `pip install nvidia-cuda-cupti%s`, or set GPULAP_CUPTI to it",
                newest, newest == 12 ? "-cu12" : "");
}
