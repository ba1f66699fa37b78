// What a machine instruction of sm_70 or later is, read from its bits without a disassembler.
#pragma once

#include "cubin/access_form.h"

#include <stdbool.h>
#include <stdint.h>

enum { INSTRUCTION_BYTES = 16, MAX_REGISTERS = 255, OPCODE_BITS = 9, OPCODES = 1 << OPCODE_BITS };

enum {
    OPCODE_ABSOLUTE_CALL = 0x143,
    OPCODE_CALL = 0x144,
    OPCODE_BRANCH = 0x147,
    OPCODE_EXIT = 0x14d,
    OPCODE_RETURN = 0x150,
};

// By the unit that runs it.
enum opcode_kind {
    OP_OTHER, // moves, and the instructions that run once for a whole warp
    OP_INTEGER,
    OP_INTEGER_MULTIPLY,
    OP_FLOAT_COMPARE, // and select: they run on the integer unit
    OP_HALF,
    OP_FLOAT,
    OP_DOUBLE,
    OP_SPECIAL,         // reciprocal, root, sine, exponential and logarithm
    OP_CONVERSION,      // and counting bits: they run on the special-function unit too
    OP_WIDE_CONVERSION, // to or from 64 bits
    OP_TENSOR,
    OP_GLOBAL_LOAD, // or through a generic pointer
    OP_GLOBAL_STORE,
    OP_GLOBAL_ATOMIC,
    OP_SHARED_LOAD,
    OP_SHARED_STORE,
    OP_SHARED_ATOMIC,
    OP_SHUFFLE,
    OP_LOCAL_LOAD,
    OP_LOCAL_STORE,
    OP_CONSTANT,
    OP_INDEXED_CONSTANT, // at an address that each thread computes
    OP_TEXTURE,
    OP_BARRIER,
    OP_FENCE,
    OP_BRANCH,
    OPCODE_KINDS,
};

// Each function takes the instruction's INSTRUCTION_BYTES.

// Its low nine bits, which are the same from sm_70 to sm_120. The next three only tell where its
// operands are.
unsigned opcode_of(const unsigned char *code);
enum opcode_kind opcode_kind(const unsigned char *code);
// The same, but also right for the one opcode that Blackwell gave another meaning.
enum opcode_kind opcode_kind_on(const unsigned char *code, int architecture);

// That one thread does in an OP_HALF, OP_FLOAT or OP_DOUBLE, with a fused multiply-add as two.
int opcode_flops(const unsigned char *code);
// That lie at one thread's address, if it is a load or a store.
int opcode_access_bytes(const unsigned char *code);
// Whether it starts a division of integers by a value that the compiler did not know.
bool opcode_starts_division(const unsigned char *code);
// Whether it is an access to local memory at a fixed place in the thread's frame.
bool opcode_is_at_stack_pointer(const unsigned char *code);
bool opcode_is_compare_and_swap(const unsigned char *code);
// Whether it is a single warp's product on the tensor cores, of a type narrower than double.
bool opcode_is_warp_product(const unsigned char *code);

// An instruction that takes an unknown time holds one of the warp's scoreboards until it is done,
// and those that need its result wait for that.
enum { SCOREBOARDS = 6 };

struct schedule {
    int cycles;         // before the warp's next instruction
    unsigned waits_for; // these three have a bit for each scoreboard
    unsigned holds_until_done;
    unsigned holds_until_started; // when its operands have been read
};

struct schedule opcode_schedule(const unsigned char *code);

// Whether it may jump, and then how many bytes from the instruction that follows it.
bool opcode_jumps(const unsigned char *code, int architecture, int64_t *distance_bytes);
// Whether it calls a function in its own section.
bool opcode_is_near_call(const unsigned char *code);
// That distance, for an instruction that is known to be a jump or a relative call.
int64_t opcode_distance_bytes(const unsigned char *code, int architecture);

enum access_form opcode_access_form(const unsigned char *code);

// The number of the predicate that decides whether a thread takes part, plus NEGATED if it must be
// false. ALWAYS is the one that is always true.
enum { ALWAYS = 7, NEGATED = 8 };
unsigned opcode_guard(const unsigned char *code);
// It may say so of an instruction that does not.
bool opcode_may_set_predicate(const unsigned char *code, unsigned predicate);
