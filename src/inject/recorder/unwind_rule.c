// .eh_frame has an entry (FDE) for each function, which points to one that many share (CIE). Both
// hold a small program. Run from the function's start, it says how each instruction changes the way
// to the CFA and to the saved registers. DWARF 5 describes it in section 6.4.
//
// libgcc finds the FDE. It can run the program too, but keeps the outcome to itself, so that could
// not be cached. This runs it for the two registers that a walk needs.
#include "inject/recorder/unwind_rule.h"

#include "base/util.h"

#include <dwarf.h>

enum { FP_REGISTER = 6, SP_REGISTER = 7, RETURN_REGISTER = 16, MAX_REMEMBERED = 4 };

// libgcc exports this function, but installs no header for it.
struct fde_bases {
    void *text, *data, *function;
};

const uint8_t *find_fde(void *address, struct fde_bases *bases) __asm__("_Unwind_Find_FDE");

// Reading past the end gives zeros, and sets `failed`.
struct reader {
    const uint8_t *at, *end;
    bool failed;
};

struct cfi_machine {
    uint64_t code_factor;
    int64_t data_factor;
    uintptr_t location, target; // it stops once the first has passed the second
    struct unwind_rule rule, initial, remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

// Takes the next bytes, as a reader of their own.
static struct reader read_block(struct reader *in, uint64_t bytes) {
    if (bytes > (uint64_t)(in->end - in->at)) {
        in->failed = true;
        bytes = 0;
    }
    in->at += bytes;
    return (struct reader){.at = in->at - bytes, .end = in->at};
}

static uint64_t read_fixed(struct reader *in, size_t bytes) {
    struct reader block = read_block(in, bytes);
    uint64_t value = 0;
    memcpy(&value, block.at, (size_t)(block.end - block.at));
    return value;
}

// LEB128 has seven bits in each byte, low ones first. The eighth says that more follow.
static int64_t read_leb(struct reader *in, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = read_fixed(in, 1);
        value |= (byte & 0x7f) << shift;
    }

    if (is_signed && byte & 0x40 && shift < 64)
        value |= UINT64_MAX << shift;
    return (int64_t)value;
}

static int64_t read_unsigned(struct reader *in) {
    return read_leb(in, false);
}

static int64_t read_signed(struct reader *in) {
    return read_leb(in, true);
}

static void skip_pointer(struct reader *in, uint64_t encoding) {
    static const uint8_t sizes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    size_t bytes = sizes[encoding % COUNT_OF(sizes)];
    in->failed |= !bytes;
    read_block(in, bytes);
}

static struct stack_place place_at(enum place_base base, int64_t offset) {
    return (struct stack_place){.base = offset == (int32_t)offset ? base : BASE_OTHER,
                                .offset = (int32_t)offset};
}

static enum place_base base_of(int64_t number) {
    if (number == SP_REGISTER)
        return BASE_SP;
    return number == FP_REGISTER ? BASE_FP : BASE_OTHER;
}

// Realigned frames and signal frames use expressions, but only of one form: a register plus an
// offset, and then perhaps a load from there.
static struct stack_place read_expression(struct reader *in, uint32_t *loads) {
    struct reader code = read_block(in, (uint64_t)read_unsigned(in));
    enum place_base base = base_of((int64_t)read_fixed(&code, 1) - DW_OP_breg0);
    int64_t offset = read_signed(&code);

    *loads = code.at < code.end && *code.at == DW_OP_deref;
    return place_at(code.at + *loads == code.end && !code.failed ? base : BASE_OTHER, offset);
}

static void set_register(struct unwind_rule *rule, int64_t number, struct stack_place place) {
    if (number == FP_REGISTER)
        rule->fp = place;
    else if (number == RETURN_REGISTER)
        rule->return_address = place;
}

static void save_register(struct cfi_machine *machine, int64_t number, int64_t factored_offset) {
    set_register(&machine->rule, number,
                 place_at(BASE_CFA, factored_offset * machine->data_factor));
}

static void restore_register(struct cfi_machine *machine, int64_t number) {
    const struct unwind_rule *initial = &machine->initial;
    set_register(&machine->rule, number,
                 number == FP_REGISTER ? initial->fp : initial->return_address);
}

static void set_cfa(struct unwind_rule *rule, enum place_base base, int64_t offset) {
    rule->cfa = place_at(base, offset);
    rule->cfa_is_saved = false;
}

// The instructions whose first operand is a register. False for any other.
static bool run_on_register(struct cfi_machine *machine, struct reader *in, unsigned opcode) {
    struct unwind_rule *rule = &machine->rule;
    int64_t number = read_unsigned(in);
    uint32_t loads = false;
    switch (opcode) {
    case DW_CFA_def_cfa:
        set_cfa(rule, base_of(number), read_unsigned(in));
        return true;
    case DW_CFA_def_cfa_sf:
        set_cfa(rule, base_of(number), read_signed(in) * machine->data_factor);
        return true;
    case DW_CFA_def_cfa_register:
        set_cfa(rule, base_of(number), rule->cfa.offset);
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        save_register(machine, number, read_leb(in, opcode == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_restore_extended:
        restore_register(machine, number);
        return true;
    case DW_CFA_undefined:
        set_register(rule, number, place_at(BASE_NONE, 0));
        return true;
    case DW_CFA_same_value:
        set_register(rule, number, place_at(BASE_UNCHANGED, 0));
        return true;
    case DW_CFA_register:
        set_register(rule, number, place_at(BASE_OTHER, read_unsigned(in)));
        return true;
    case DW_CFA_expression:
        set_register(rule, number, read_expression(in, &loads));
        return !loads;
    default:
        return false;
    }
}

// False if the instruction is not known here.
static bool run_instruction(struct cfi_machine *machine, struct reader *in) {
    // Three instructions have an operand in the low bits of their opcode.
    enum { OPERAND_MASK = 0x3f };
    struct unwind_rule *rule = &machine->rule;
    unsigned opcode = (unsigned)read_fixed(in, 1), operand = opcode & OPERAND_MASK;
    switch (opcode > OPERAND_MASK ? opcode - operand : opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc:
        machine->location += operand * machine->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            read_fixed(in, (size_t)1 << (opcode - DW_CFA_advance_loc1)) * machine->code_factor;
        return true;
    case DW_CFA_offset:
        save_register(machine, operand, read_unsigned(in));
        return true;
    case DW_CFA_restore:
        restore_register(machine, operand);
        return true;
    case DW_CFA_def_cfa_offset:
        rule->cfa = place_at(rule->cfa.base, read_unsigned(in));
        return true;
    case DW_CFA_def_cfa_expression:
        rule->cfa = read_expression(in, &rule->cfa_is_saved);
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(in);
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *rule;
        return true;
    case DW_CFA_restore_state:
        if (!machine->remembered_count)
            return false;
        *rule = machine->remembered[--machine->remembered_count];
        return true;
    default:
        return run_on_register(machine, in, opcode);
    }
}

static bool run_program(struct cfi_machine *machine, struct reader *in) {
    while (in->at < in->end && !in->failed && machine->location <= machine->target)
        if (!run_instruction(machine, in))
            return false;
    return !in->failed;
}

// An entry starts with its length.
static struct reader open_entry(const uint8_t *entry) {
    uint32_t bytes;
    memcpy(&bytes, entry, sizeof bytes);
    const uint8_t *start = entry + sizeof bytes;
    return (struct reader){.at = start, .end = start + bytes, .failed = bytes == UINT32_MAX};
}

// Runs the CIE, and gives the encoding of its FDEs' pointers. Each letter of its "augmentation"
// stands for one further field, and the leading z for the length of them all.
static bool run_cie(struct cfi_machine *machine, struct reader cie, uint64_t *encoding) {
    read_fixed(&cie, sizeof(uint32_t));
    uint64_t version = read_fixed(&cie, 1);
    const char *augmentation = (const char *)cie.at;
    read_block(&cie, strlen(augmentation) + 1);
    machine->code_factor = (uint64_t)read_unsigned(&cie);
    machine->data_factor = read_signed(&cie);
    if (version > 3 || *augmentation != 'z' || read_unsigned(&cie) != RETURN_REGISTER)
        return false;

    struct reader fields = read_block(&cie, (uint64_t)read_unsigned(&cie));
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            *encoding = read_fixed(&fields, 1);
        else if (*letter == 'P')
            skip_pointer(&fields, read_fixed(&fields, 1));
        else if (*letter == 'L')
            read_fixed(&fields, 1);
        else if (*letter == 'S')
            machine->rule.is_signal_frame = true;
        else
            return false;
    }
    return !fields.failed && run_program(machine, &cie);
}

static bool run_fde(struct cfi_machine *machine, struct reader fde) {
    const uint8_t *link = fde.at;
    uint64_t encoding = DW_EH_PE_absptr;
    if (fde.failed ||
        !run_cie(machine, open_entry(link - read_fixed(&fde, sizeof(uint32_t))), &encoding))
        return false;
    machine->initial = machine->rule;

    // The function's start and length, and the further fields.
    skip_pointer(&fde, encoding);
    skip_pointer(&fde, encoding);
    read_block(&fde, (uint64_t)read_unsigned(&fde));
    return run_program(machine, &fde);
}

struct unwind_rule unwind_rule_at(uintptr_t address) {
    struct fde_bases bases;
    const uint8_t *fde = find_fde((void *)address, &bases);
    if (!fde)
        return (struct unwind_rule){.return_address.base = BASE_NONE};

    struct cfi_machine machine = {
        .location = (uintptr_t)bases.function,
        .target = address,
        .rule = {.cfa.base = BASE_OTHER,
                 .return_address.base = BASE_OTHER,
                 .fp.base = BASE_UNCHANGED},
    };
    if (!run_fde(&machine, open_entry(fde)))
        return (struct unwind_rule){.return_address.base = BASE_OTHER};
    return machine.rule;
}

uintptr_t unwind_function_at(uintptr_t address) {
    struct fde_bases bases;
    return find_fde((void *)address, &bases) ? (uintptr_t)bases.function : 0;
}
