#include "inject/kinds.h"

#include "base/util.h"
#include "inject/settings.h"
#include "trace/calls.h"

// Past the last call's number in any release so far.
enum { CALL_ID_LIMIT = 1500 };

const CUpti_ActivityKind recorded_kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
};

void choose_fast_buffers(void) {
    // Both only save time, so a CUPTI that lacks them will do.
    size_t bytes = 1;
    uint8_t on = 1;
    CUPTI(cuptiActivitySetAttribute, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &bytes, &on);
#if CUPTI_API_VERSION >= 21 // CUDA 12.3
    CUPTI(cuptiActivitySetAttribute, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &bytes, &on);
#endif
}

static void mute_domain(CUpti_CallbackDomain domain) {
    for (CUpti_CallbackId id = 1; id < CALL_ID_LIMIT; id++) {
        const char *name = NULL;
        if (CUPTI(cuptiGetCallbackName, domain, id, &name) != CUPTI_SUCCESS)
            break;
        if (!name || !in_word_list(MUTED_CALLS, name, call_stem_length(name)))
            continue;
        if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
            CUPTI(cuptiActivityEnableRuntimeApi, id, 0);
        else
            CUPTI(cuptiActivityEnableDriverApi, id, 0);
    }
}

void mute_getters(void) {
    mute_domain(CUPTI_CB_DOMAIN_RUNTIME_API);
    mute_domain(CUPTI_CB_DOMAIN_DRIVER_API);
}
