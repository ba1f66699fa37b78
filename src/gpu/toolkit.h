// Where the CUDA toolkit and its libraries are on this machine. The caller frees each path.
#pragma once

// GPULAP_NVCC, or else nvcc under CUDA_HOME or CUDA_PATH, on PATH, or in /usr/local/cuda.
int toolkit_find_nvcc(char **path);

// GPULAP_NVDISASM, or else the toolkit's, the one on PATH, or NVIDIA's wheel's. NULL if there is
// none.
char *toolkit_find_nvdisasm(void);

// Asks nvcc for its release, as 1000 × major + 10 × minor.
int toolkit_version(const char *nvcc, int *version);

// The CUPTI to use for `program` (NULL for none) under this driver: GPULAP_CUPTI, or else the
// copy that the program's Python environment holds, the toolkit's, or one that the loader finds.
// The program's comes first because two copies with one soname cannot share a process.
int toolkit_find_cupti(const char *program, char **path);

// GPULAP_SANITIZER, or else libsanitizer-public.so in gpulap's own lib folder, the toolkit,
// NVIDIA's wheel or the loader's path.
int toolkit_find_sanitizer(char **path);
