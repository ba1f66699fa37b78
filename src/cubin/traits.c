#include "cubin/traits.h"

#include "base/util.h"

static const unsigned char TRAITS[OPCODES] = {
    [0x189] = TRAIT_COMBINES,               // SHFL
    [0x188] = TRAIT_COMBINES,               // STS
    [0x18c] = TRAIT_COMBINES,               // ATOMS
    [0x18d] = TRAIT_COMBINES,               // ATOMS.CAS
    [0x192] = TRAIT_FENCES,                 // MEMBAR
    [0x160 ... 0x16d] = TRAIT_HIDDEN_READS, // TEX, TLD4, TLD, TXD and their kin
    [0x197 ... 0x19a] = TRAIT_HIDDEN_READS | TRAIT_SURFACE_READS, // SULD
    [0x19b ... 0x19f] = TRAIT_HIDDEN_WRITES,                      // SUST, SURED
    [0x1b4] = TRAIT_HIDDEN_READS,                                 // UTMALDG
    [0x1b5 ... 0x1b6] = TRAIT_HIDDEN_WRITES,                      // UTMASTG, UTMAREDG
    [0x1ba] = TRAIT_HIDDEN_READS,   // UBLKCP, which may also write: see below
    [0x1bb] = TRAIT_HIDDEN_WRITES,  // UBLKRED
    [0x1a7] = TRAIT_ASYNC_BARRIERS, // SYNCS
    [0x1b2] = TRAIT_ASYNC_BARRIERS, // SYNCS.EXCH
    [0x1c7] = TRAIT_ASYNC_BARRIERS, // UCGABAR
};

// Whether a bulk copy goes from shared to global memory.
static bool is_bulk_store(const unsigned char *instruction) {
    enum { SPACES_BYTE = 9, TARGET_IS_SHARED = 2 };
    return !(instruction[SPACES_BYTE] & TARGET_IS_SHARED);
}

unsigned traits_of_code(const unsigned char *code, size_t bytes) {
    enum { BULK_COPY = 0x1ba };
    unsigned traits = 0;
    for (size_t at = 0; at + INSTRUCTION_BYTES <= bytes; at += INSTRUCTION_BYTES) {
        unsigned operation = opcode_of(code + at);
        if (operation == BULK_COPY && is_bulk_store(code + at))
            traits |= TRAIT_HIDDEN_WRITES;
        else
            traits |= TRAITS[operation];
    }
    return traits;
}

unsigned traits_of_call(const char *symbol) {
    if (strstr(symbol, "LaunchDevice"))
        return TRAIT_CALLS_DRIVER | TRAIT_HIDDEN_READS | TRAIT_HIDDEN_WRITES | TRAIT_COMBINES;
    if (ends_with(symbol, "malloc")) // the aligned one too
        return TRAIT_CALLS_DRIVER | TRAIT_ALLOCATES;
    if (same_text(symbol, "free"))
        return TRAIT_CALLS_DRIVER | TRAIT_FREES;
    // A failed assertion ends the kernel, so a launch that is sound never makes that call.
    return same_text(symbol, "__assertfail") ? 0 : TRAIT_CALLS_DRIVER;
}
