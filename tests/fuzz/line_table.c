// A cubin's line information and machine code, which may come from any program.
#include "base/containers.h"
#include "explain/stalls.h"
#include "explain/subroutines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct cubin cubin = {.image = (unsigned char *)data, .image_bytes = bytes};
    struct evidence evidence = {.architecture = 90};
    evidence_open(&evidence, &cubin, "_Z9broadcastPi");
    FOR_EACH (instruction, evidence.instructions) {
        if (instruction->place.file && instruction->place.line <= 0)
            abort();
        for (int stall = 0; stall < STALLS; stall++)
            instruction->samples[stall] = 1;
    }

    // No sample may be lost.
    subroutines_place(&evidence);
    stalls_charge(&evidence);
    if (stalls_in_kernel(&evidence) < (double)(STALLS * arrlen(evidence.instructions)) - 0.5)
        abort();
    evidence_clear(&evidence);
    return 0;
}
