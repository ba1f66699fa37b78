// The floor under any CUPTI tracer: asks for the same records as gpulap, and throws them away.
// Inject it with GPULAP_CUPTI set. BARE_API=none leaves the calls out.
#include "base/util.h"
#include "gpu/cupti_loader.h"
#include "inject/kinds.h"

enum { BUFFER_BYTES = 1 << 20 };

static void lend(uint8_t **buffer, size_t *bytes, size_t *most_records) {
    *buffer = calloc(1, *bytes = BUFFER_BYTES);
    *most_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                    size_t used) {
    (void)context, (void)stream, (void)bytes, (void)used;
    free(buffer);
}

__attribute__((visibility("default"))) int InitializeInjection(void) {
    const char *api = getenv("BARE_API");
    bool calls = !api || !same_text(api, "none");
    if (cupti_load(getenv("GPULAP_CUPTI")))
        abort();
    choose_fast_buffers();
    bool failed = CUPTI(cuptiActivityRegisterCallbacks, lend, discard) != CUPTI_SUCCESS;
    for (size_t i = 0; i < (calls ? COUNT_OF(recorded_kinds) : WORK_KINDS); i++)
        failed |= CUPTI(cuptiActivityEnable, recorded_kinds[i]) != CUPTI_SUCCESS;
    if (failed)
        abort();
    if (calls)
        mute_getters();
    return 1;
}
