// A cubin, a fatbin or a program, as inspect reads them and explain marks them.
#include "base/containers.h"
#include "cubin/basic_blocks.h"
#include "cubin/fatbin.h"
#include "cubin/occupancy.h"
#include "cubin/signature.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    AUTO_ARRAY struct packed_code *codes = NULL;
    AUTO_FREE void *aligned = xmemdup(data, bytes, bytes + 1);
    fatbin_list(aligned, bytes, &codes);
    FOR_EACH (code, codes) {
        AUTO_FREE char *image = NULL;
        size_t image_bytes;
        struct cubin cubin;
        if (fatbin_unpack(code, &image, &image_bytes) || cubin_read(image, image_bytes, &cubin))
            continue;
        struct marked_image marked = marked_image_of(&cubin);
        FOR_EACH (kernel, cubin.kernels) {
            AUTO_CODE_MARKS struct code_marks marks = basic_blocks_mark(&marked, kernel->symbol);
            (void)marks;
            if (occupancy_of(kernel, cubin.architecture, 256, 0).fraction > 1)
                abort();
            struct declaration *parameters = signature_parameters(&(struct cubin){0}, kernel);
            declarations_clear(&parameters);
        }
        free(marked.bytes);
        cubin_clear(&cubin);
    }
    return 0;
}
