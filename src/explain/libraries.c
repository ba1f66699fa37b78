#include "explain/libraries.h"

#include "base/containers.h"
#include "base/names.h"

#include <fnmatch.h>

// Machine code does not say who shipped it, so this goes by the names that libraries give.
static const struct {
    const char *library, *pattern;
} marks[] = {
    {"PyTorch", "at::*"},
    {"PyTorch", "at_cuda_detail::*"},
    {"PyTorch", "pytorch_flash::*"},
    {"PyTorch", "fmha_cutlass*"},
    {"PyTorch", "triton_???_fused*"},
    {"cuDNN", "*cudnn[A-Z_:]*"},
    {"cuDNN", "sm[0-9]*_xmma_[fdw][pg]r[oa][pd]_*"},
    {"cuDNN", "implicit_convolve_*"},
    {"cuBLAS", "sm[0-9]*_xmma_*"},
    {"cuBLAS", "nvjet_*"},
    {"cuBLAS", "*cublas[A-Z]*"},
    {"cuBLAS", "cutlass::Kernel*<cutlass_[0-9]*"},
    {"cuBLAS", "cutlass3x_sm*"},
    {"cuBLAS", "volta_*gemm_*"},
    {"cuBLAS", "turing_*gemm_*"},
    {"cuBLAS", "ampere_*gemm_*"},
    {"cuFFT", "vector_fft*<*"},
    {"cuFFT", "regular_fft*<*"},
    {"NCCL", "nccl*Kernel*"},
    {"CUB", "cub::*"},
    {"Thrust", "thrust::*"},
};

static const char *library_by_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (fnmatch(marks[i].pattern, name_without_return_type(name), 0) == 0)
            return marks[i].library;
    return NULL;
}

const char *library_of(const struct entry *entry) {
    const char *library = library_by_name(entry->name);
    if (library || !entry->cubin)
        return library;

    // Some of PyTorch's kernels are in no namespace, but their neighbours are.
    FOR_EACH (kernel, entry->cubin->kernels)
        if (starts_with(name_without_return_type(kernel->name), "at::native::"))
            return "PyTorch";
    return NULL;
}

const char *library_advice(const char *cause) {
    static const struct {
        const char *causes, *advice;
    } advice[] = {
        {"uncoalesced", "moves data that is not contiguous, as after a transpose. Keep the data in "
                        "the layout in which it is next used."},
        {"small-grid tail", "has too little work to keep the whole GPU busy. Give it a larger "
                            "batch, or join several such calls into one."},
        {"launch", "is so short that starting it is most of its time. Join such calls into one, as "
                   "torch.compile and fused optimisers do."},
        {"dram", "is limited by the bytes that it moves. Use a smaller type, or fuse it with the "
                 "operations around it, as torch.compile does."},
        {"double-precision", "computes in double precision. Use float where it is precise enough."},
        {"atomics", "updates a few addresses from many threads, which take turns. Sort or combine "
                    "the repeated indices first."},
    };
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (is_one_of(cause, advice[i].causes))
            return advice[i].advice;
    return NULL;
}
