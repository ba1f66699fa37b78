#include "cubin/opcodes.h"

// NVIDIA does not publish the encoding. This follows what nvdisasm prints for sm_75 to sm_120.
enum {
    FMUL = 0x020,
    FADD = 0x021,
    FFMA = 0x023,
    DMUL = 0x028,
    DADD = 0x029,
    DFMA = 0x02b,
    HADD2 = 0x030,
    HFMA2 = 0x031,
    HMUL2 = 0x032,
    HFMA2_MMA = 0x035, // an integer addition from sm_100 on
    FFMA2 = 0x049,     // these three work on pairs
    FMUL2 = 0x04a,
    FADD2 = 0x04b,
    IMAD = 0x024,
    LDSM = 0x03b,
    STSM = 0x044,
    I2F = 0x106,
    I2F_64 = 0x112,
    DEPBAR = 0x11a,
    LDC = 0x182,
    LDGDEPBAR = 0x1af, // ends a group of asynchronous copies, and is waited for in their place
    STACK_REGISTER = 1,
    ZERO_REGISTER = 255,
};

static const unsigned char KINDS[OPCODES] = {
    [0x007] = OP_INTEGER,                 // SEL
    [0x008 ... 0x00b] = OP_FLOAT_COMPARE, // FSEL, FMNMX, FSET, FSETP
    [0x00c ... 0x01c] = OP_INTEGER,       // ISETP, IADD3, LEA, LOP3, PRMT, SHF and their kin
    [FMUL... FFMA] = OP_FLOAT,
    [IMAD... 0x027] = OP_INTEGER_MULTIPLY, // and IDP
    [DMUL... DFMA] = OP_DOUBLE,            // and DSETP
    [HADD2... HFMA2_MMA] = OP_HALF,
    [0x036] = OP_INTEGER_MULTIPLY, // VIADD, which runs on the same unit
    [0x037] = OP_TENSOR,           // IMMA
    [LDSM] = OP_SHARED_LOAD,
    [0x03c ... 0x03d] = OP_TENSOR, // HMMA, BMMA
    [0x03e] = OP_FLOAT_COMPARE,    // F2FP
    [0x03f] = OP_TENSOR,           // DMMA
    [0x040] = OP_FLOAT_COMPARE,    // HMNMX2
    [STSM] = OP_SHARED_STORE,
    [0x045] = OP_FLOAT_COMPARE,     // I2FP
    [0x046 ... 0x048] = OP_INTEGER, // VIADDMNMX, VIMNMX
    [FFMA2... FADD2] = OP_FLOAT,
    [0x07a] = OP_TENSOR,                    // QMMA
    [0x07f] = OP_TENSOR,                    // OMMA
    [0x100 ... 0x107] = OP_CONVERSION,      // FLO, BREV, FCHK, F2F, F2I, I2F, FRND
    [0x108] = OP_SPECIAL,                   // MUFU
    [0x109] = OP_CONVERSION,                // POPC
    [0x110 ... 0x113] = OP_WIDE_CONVERSION, // F2F, F2I, I2F, FRND
    [0x11d] = OP_BARRIER,                   // BAR
    [0x141 ... 0x150] = OP_BRANCH,          // BSYNC, CALL, BRA, EXIT, RET and their kin
    [0x160 ... 0x16d] = OP_TEXTURE,         // TEX, TLD4, TLD, TXD
    [0x180 ... 0x181] = OP_GLOBAL_LOAD,     // LD, LDG
    [LDC] = OP_CONSTANT,
    [0x183] = OP_LOCAL_LOAD,                // LDL
    [0x184] = OP_SHARED_LOAD,               // LDS
    [0x185 ... 0x186] = OP_GLOBAL_STORE,    // ST, STG
    [0x187] = OP_LOCAL_STORE,               // STL
    [0x188] = OP_SHARED_STORE,              // STS
    [0x189] = OP_SHUFFLE,                   // SHFL
    [0x18a ... 0x18b] = OP_GLOBAL_ATOMIC,   // ATOM
    [0x18c ... 0x18d] = OP_SHARED_ATOMIC,   // ATOMS
    [0x18e] = OP_GLOBAL_ATOMIC,             // RED
    [0x192] = OP_FENCE,                     // MEMBAR
    [0x197 ... 0x19f] = OP_TEXTURE,         // SULD, SUST, SURED
    [0x1a3] = OP_GLOBAL_ATOMIC,             // ATOMG of a float
    [0x1a6] = OP_GLOBAL_ATOMIC,             // REDG of a float
    [0x1a8 ... 0x1a9] = OP_GLOBAL_ATOMIC,   // ATOMG
    [0x1ae ... LDGDEPBAR] = OP_GLOBAL_LOAD, // and LDGSTS
    [0x1c7] = OP_BARRIER,                   // UCGABAR
    [0x1ea] = OP_TENSOR,                    // UTCHMMA and its kin
    [0x1f0 ... 0x1f3] = OP_TENSOR,          // HGMMA, IGMMA, BGMMA, QGMMA
};

// At most 57 bits, counted from the instruction's lowest.
static uint64_t field(const unsigned char *code, int first, int count) {
    uint64_t bits = 0;
    for (int byte = (first + count - 1) / 8; byte >= first / 8; byte--)
        bits = bits << 8 | code[byte];
    return bits >> first % 8 & ((UINT64_C(1) << count) - 1);
}

static bool first_operand_is_zero(const unsigned char *code) {
    return field(code, 24, 8) == ZERO_REGISTER;
}

unsigned opcode_of(const unsigned char *code) {
    return (unsigned)field(code, 0, OPCODE_BITS);
}

enum opcode_kind opcode_kind(const unsigned char *code) {
    enum opcode_kind kind = KINDS[opcode_of(code)];
    if (kind == OP_CONSTANT && !first_operand_is_zero(code))
        return OP_INDEXED_CONSTANT;
    // The compiler multiplies by zero to move a value on a unit that is idle.
    if ((kind == OP_HALF || opcode_of(code) == IMAD) && first_operand_is_zero(code))
        return OP_OTHER;
    return kind;
}

enum opcode_kind opcode_kind_on(const unsigned char *code, int architecture) {
    return architecture >= 100 && opcode_of(code) == HFMA2_MMA ? OP_INTEGER : opcode_kind(code);
}

int opcode_flops(const unsigned char *code) {
    static const unsigned char FLOPS[OPCODES] = {
        [FMUL] = 1, [FADD] = 1, [FFMA] = 2,  [FMUL2] = 2, [FADD2] = 2, [FFMA2] = 4,    [DMUL] = 1,
        [DADD] = 1, [DFMA] = 2, [HADD2] = 2, [HMUL2] = 2, [HFMA2] = 4, [HFMA2_MMA] = 4};
    return FLOPS[opcode_of(code)];
}

int opcode_access_bytes(const unsigned char *code) {
    enum { MATRIX_ROW_BYTES = 16 };
    static const int BYTES[] = {1, 1, 2, 2, 4, 8, 16, 16};
    if (opcode_of(code) == LDSM || opcode_of(code) == STSM)
        return MATRIX_ROW_BYTES;
    if (opcode_of(code) == LDGDEPBAR)
        return 0;
    return BYTES[field(code, 73, 3)];
}

// The divisor is turned into a float, rounded upwards, whose reciprocal is then refined.
bool opcode_starts_division(const unsigned char *code) {
    enum { ROUND_UP = 2 };
    return (opcode_of(code) == I2F || opcode_of(code) == I2F_64) && field(code, 78, 2) == ROUND_UP;
}

bool opcode_is_at_stack_pointer(const unsigned char *code) {
    return field(code, 24, 8) == STACK_REGISTER;
}

bool opcode_is_compare_and_swap(const unsigned char *code) {
    enum { ATOM_CAS = 0x18b, ATOMS_CAS = 0x18d, ATOMG_CAS = 0x1a9 };
    unsigned opcode = opcode_of(code);
    return opcode == ATOM_CAS || opcode == ATOMS_CAS || opcode == ATOMG_CAS;
}

bool opcode_is_warp_product(const unsigned char *code) {
    enum { IMMA = 0x037, HMMA = 0x03c };
    return opcode_of(code) == IMMA || opcode_of(code) == HMMA;
}

// The number 7 stands for none.
static unsigned scoreboard_bit(uint64_t number) {
    return number < SCOREBOARDS ? 1U << number : 0;
}

struct schedule opcode_schedule(const unsigned char *code) {
    struct schedule schedule = {.cycles = (int)field(code, 105, 4),
                                .holds_until_done = scoreboard_bit(field(code, 110, 3)),
                                .holds_until_started = scoreboard_bit(field(code, 113, 3)),
                                .waits_for = (unsigned)field(code, 116, SCOREBOARDS)};
    if (opcode_of(code) == DEPBAR) // which waits for asynchronous copies
        schedule.waits_for |= scoreboard_bit(field(code, 44, 3));
    return schedule;
}

bool opcode_jumps(const unsigned char *code, int architecture, int64_t *distance_bytes) {
    if (opcode_of(code) != OPCODE_BRANCH)
        return false;
    *distance_bytes = opcode_distance_bytes(code, architecture);
    return true;
}

bool opcode_is_near_call(const unsigned char *code) {
    return opcode_of(code) == OPCODE_CALL;
}

// In words of four bytes. From sm_90 on, its low eight bits lie apart.
int64_t opcode_distance_bytes(const unsigned char *code, int architecture) {
    int64_t words = (int32_t)field(code, 34, 32);
    if (architecture >= 90)
        words = words * 256 + (int64_t)field(code, 16, 8);
    return 4 * words;
}

enum access_form opcode_access_form(const unsigned char *code) {
    enum { ATOMS = 0x18c, ATOMS_CAS = 0x18d, LDGSTS = 0x1ae, FIRST_POPC_OPERATION = 10 };
    switch (opcode_of(code)) {
    case ATOMS:
        return field(code, 87, 4) >= FIRST_POPC_OPERATION ? FORM_INCREMENT : FORM_PLAIN;
    case ATOMS_CAS:
        return field(code, 87, 1) ? FORM_TRY_SWAP : FORM_SWAP;
    case LDGSTS:
        return field(code, 81, 1) ? FORM_PLAIN : FORM_BYPASS;
    default:
        return FORM_PLAIN;
    }
}

// Instructions that run once for a whole warp have predicates of their own, which do not count
// here.
unsigned opcode_guard(const unsigned char *code) {
    enum { FIRST_UNIFORM = 0x080, END_OF_UNIFORM = 0x100 };
    bool uniform = opcode_of(code) >= FIRST_UNIFORM && opcode_of(code) < END_OF_UNIFORM;
    return uniform ? ALWAYS : (unsigned)field(code, 12, 4);
}

// Floating-point arithmetic and moves set none, and have zeros or other things in those fields.
bool opcode_may_set_predicate(const unsigned char *code, unsigned predicate) {
    enum { MOV = 0x002, R2P = 0x004, SEL = 0x007, FSEL = 0x008, SHF = 0x019 };
    unsigned opcode = opcode_of(code);
    enum opcode_kind kind = KINDS[opcode];
    if (opcode_flops(code) || kind == OP_SPECIAL || opcode == MOV || opcode == SEL ||
        opcode == FSEL || opcode == SHF)
        return false;
    bool has_second =
        kind == OP_INTEGER || kind == OP_FLOAT_COMPARE || kind == OP_DOUBLE || kind == OP_HALF;
    return opcode == R2P || field(code, 81, 3) == predicate ||
           (has_second && field(code, 84, 3) == predicate);
}
