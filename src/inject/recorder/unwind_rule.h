// How to get from a frame to its caller's on x86-64, as the code's .eh_frame section says.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The CFA, or canonical frame address, is what the caller's stack pointer was before the call.
enum place_base {
    BASE_SP,
    BASE_FP,
    BASE_CFA,
    BASE_UNCHANGED, // the register still holds the caller's value
    BASE_NONE,      // there is no caller, or nothing says where it is
    BASE_OTHER,     // it takes more than these to find
};

// An address on the stack.
struct stack_place {
    int32_t base; // enum place_base
    int32_t offset;
};

struct unwind_rule {
    struct stack_place cfa;
    struct stack_place return_address, fp; // where the caller's are saved
    uint32_t cfa_is_saved;                 // `cfa` is where it is saved, and not its value
    uint32_t is_signal_frame;              // the "caller" was interrupted, and made no call
};

// For a frame that is at the instruction which holds this address. Any address may be given.
struct unwind_rule unwind_rule_at(uintptr_t address);
// The start of the function that holds it; 0 if there is none.
uintptr_t unwind_function_at(uintptr_t address);
