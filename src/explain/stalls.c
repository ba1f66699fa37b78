#include "explain/stalls.h"

#include "base/containers.h"

#include <math.h>

// How far back the instruction that is waited for is sought.
enum { MAX_SEARCHED = 2048, MAX_BARRIER_DISTANCE = 8 };

// The ways that lead to each instruction, other than from the one before it.
struct flow {
    struct evidence *evidence;
    size_t **jumps_to; // for each instruction, an stb_ds array
    size_t *seen_in;   // for each instruction, the last search that passed it
    size_t search;
    struct instruction **stores; // stb_ds array of what a warp that ends may wait for
};

static bool may_have_run(const struct evidence *evidence, const struct instruction *instruction) {
    return instruction->counts[COUNT_RUNS] || !evidence_knows(evidence, COUNT_RUNS);
}

static struct flow flow_of(struct evidence *evidence) {
    size_t count = arrlenu(evidence->instructions);
    struct flow flow = {.evidence = evidence,
                        .jumps_to = xcalloc(count, sizeof *flow.jumps_to),
                        .seen_in = xcalloc(count, sizeof *flow.seen_in)};
    for (size_t from = 0; from < count; from++) {
        enum opcode_kind kind = evidence->instructions[from].kind;
        if ((kind == OP_GLOBAL_STORE || kind == OP_GLOBAL_ATOMIC) &&
            may_have_run(evidence, &evidence->instructions[from]))
            arrput(flow.stores, &evidence->instructions[from]);

        int64_t bytes;
        if (!opcode_jumps(evidence->instructions[from].code, evidence->architecture, &bytes))
            continue;
        size_t to = from + 1 + (size_t)(bytes / INSTRUCTION_BYTES);
        if (to < count)
            arrput(flow.jumps_to[to], from);
    }
    return flow;
}

static void flow_clear(struct flow *flow) {
    for (size_t i = 0; i < arrlenu(flow->evidence->instructions); i++)
        arrfree(flow->jumps_to[i]);
    arrfree(flow->stores);
    free(flow->jumps_to);
    free(flow->seen_in);
}

static void add_predecessors(const struct flow *flow, size_t index, size_t **queue) {
    if (flow->evidence->instructions[index].offset)
        arrput(*queue, index - 1);
    FOR_EACH (from, flow->jumps_to[index])
        arrput(*queue, *from);
}

// Adds the instructions that may hold the scoreboard when a warp reaches `waiter`.
static void find_holders(struct flow *flow, size_t waiter, unsigned scoreboard,
                         struct instruction ***holders) {
    AUTO_ARRAY size_t *queue = NULL;
    add_predecessors(flow, waiter, &queue);
    flow->search++;
    for (size_t next = 0; next < MIN(arrlenu(queue), MAX_SEARCHED); next++) {
        size_t index = queue[next];
        struct instruction *instruction = &flow->evidence->instructions[index];
        if (flow->seen_in[index] == flow->search || !may_have_run(flow->evidence, instruction))
            continue;
        flow->seen_in[index] = flow->search;

        struct schedule schedule = opcode_schedule(instruction->code);
        if ((schedule.holds_until_done | schedule.holds_until_started) & scoreboard)
            arrput(*holders, instruction);
        if (!(schedule.waits_for & scoreboard))
            add_predecessors(flow, index, &queue);
    }
}

static bool goes_through_l1(enum opcode_kind kind) {
    return kind == OP_GLOBAL_LOAD || kind == OP_GLOBAL_STORE || kind == OP_GLOBAL_ATOMIC ||
           kind == OP_LOCAL_LOAD || kind == OP_LOCAL_STORE || kind == OP_TEXTURE;
}

// How much of a wait falls to each of several instructions: more to one that moves more.
static double weight_of(const struct instruction *holder, enum stall stall) {
    if (goes_through_l1(holder->kind) == (stall == STALL_ON_CHIP))
        return 0;
    const int64_t *counts = holder->counts;
    return 1 + (double)MAX(counts[COUNT_RUNS],
                           counts[COUNT_SHARED_WAVEFRONTS] + counts[COUNT_GLOBAL_LINES]);
}

static void charge_holders(struct instruction *waiter, enum stall stall,
                           struct instruction **holders) {
    double total = 0, samples = (double)waiter->samples[stall];
    FOR_EACH (holder, holders)
        total += weight_of(*holder, stall);
    if (!total) {
        waiter->charged[stall] += samples;
        return;
    }
    FOR_EACH (holder, holders)
        (*holder)->charged[stall] += samples * weight_of(*holder, stall) / total;
}

static void charge_scoreboards(struct flow *flow, size_t index) {
    struct instruction *waiter = &flow->evidence->instructions[index];
    if (!waiter->samples[STALL_MEMORY] && !waiter->samples[STALL_ON_CHIP])
        return;

    AUTO_ARRAY struct instruction **holders = NULL;
    unsigned scoreboards = opcode_schedule(waiter->code).waits_for;
    for (int i = 0; i < SCOREBOARDS; i++)
        if (scoreboards >> i & 1)
            find_holders(flow, index, 1U << i, &holders);
    charge_holders(waiter, STALL_MEMORY, holders);
    charge_holders(waiter, STALL_ON_CHIP, holders);
}

// A warp that waits at a barrier or a fence has moved on to an instruction after it.
static struct instruction *recent(struct instruction *waiter, enum opcode_kind kind) {
    struct instruction *earlier = waiter;
    for (int i = 0; i < MAX_BARRIER_DISTANCE && earlier->offset; i++)
        if ((--earlier)->kind == kind)
            return earlier;
    return waiter;
}

static void charge(struct flow *flow, size_t index) {
    struct instruction *waiter = &flow->evidence->instructions[index];
    bool has_one_predecessor = waiter->offset && !flow->jumps_to[index];
    for (int stall = 0; stall < STALLS; stall++) {
        struct instruction *blamed = waiter;
        if (stall == STALL_MEMORY || stall == STALL_ON_CHIP || stall == STALL_DRAIN)
            continue;
        if (stall == STALL_BARRIER)
            blamed = recent(waiter, OP_BARRIER);
        else if (stall == STALL_FENCE)
            blamed = recent(waiter, OP_FENCE);
        else if ((stall == STALL_DEPENDENCY || stall == STALL_BRANCH) && has_one_predecessor)
            blamed = waiter - 1;
        blamed->charged[stall] += (double)waiter->samples[stall];
    }
    charge_scoreboards(flow, index);
    if (waiter->samples[STALL_DRAIN])
        charge_holders(waiter, STALL_DRAIN, flow->stores);
}

void stalls_charge(struct evidence *evidence) {
    struct flow flow = flow_of(evidence);
    for (size_t i = 0; i < arrlenu(evidence->instructions); i++)
        charge(&flow, i);
    flow_clear(&flow);
}

double stalls_total(const double samples[STALLS]) {
    double total = 0;
    for (int stall = 0; stall < STALLS; stall++)
        total += samples[stall];
    return total;
}

double stalls_in_kernel(const struct evidence *evidence) {
    double total = 0;
    FOR_EACH (instruction, evidence->instructions)
        total += stalls_total(instruction->charged);
    return total;
}

double stalls_share(const struct evidence *evidence, enum stall stall) {
    double samples = 0;
    FOR_EACH (instruction, evidence->instructions)
        samples += instruction->charged[stall];
    return samples / fmax(stalls_in_kernel(evidence), 1);
}

// For a warp that waits for the instruction's result, or for room in its unit.
static const char *unit_words(enum opcode_kind kind) {
    static const char *const words[OPCODE_KINDS] = {
        [OP_INTEGER] = "integer arithmetic",
        [OP_INTEGER_MULTIPLY] = "integer arithmetic",
        [OP_DOUBLE] = "double precision",
        [OP_SPECIAL] = "special function",
        [OP_CONVERSION] = "conversion",
        [OP_WIDE_CONVERSION] = "conversion",
        [OP_TENSOR] = "tensor cores",
        [OP_GLOBAL_LOAD] = "global load",
        [OP_GLOBAL_STORE] = "global store",
        [OP_GLOBAL_ATOMIC] = "global atomic",
        [OP_SHARED_LOAD] = "shared load",
        [OP_SHARED_STORE] = "shared store",
        [OP_SHARED_ATOMIC] = "shared atomic",
        [OP_SHUFFLE] = "shuffle",
        [OP_LOCAL_LOAD] = "local memory",
        [OP_LOCAL_STORE] = "local memory",
        [OP_CONSTANT] = "constant memory",
        [OP_INDEXED_CONSTANT] = "constant memory",
        [OP_TEXTURE] = "texture",
    };
    return words[kind];
}

const char *stall_words(enum stall stall, enum opcode_kind kind) {
    static const struct {
        const char *words;
        bool names_unit; // where that has a name
    } reasons[STALLS] = {
        [STALL_ISSUING] = {"nothing"},
        [STALL_NOT_SELECTED] = {"its turn"},
        [STALL_DEPENDENCY] = {"previous result"},
        [STALL_PIPE] = {"arithmetic", true},
        [STALL_MEMORY] = {"memory", true},
        [STALL_ON_CHIP] = {"special register", true},
        [STALL_MEMORY_QUEUE] = {"memory queue", true},
        [STALL_ON_CHIP_QUEUE] = {"memory queue", true},
        [STALL_TEXTURE_QUEUE] = {"texture", true},
        [STALL_CONSTANT] = {"constant memory"},
        [STALL_BARRIER] = {"barrier"},
        [STALL_FENCE] = {"memory fence"},
        [STALL_BRANCH] = {"branch"},
        [STALL_FETCH] = {"instruction fetch"},
        [STALL_TENSOR] = {"tensor cores"},
        [STALL_DRAIN] = {"stores to finish", true},
        [STALL_SLEEP] = {"sleep"},
        [STALL_OTHER] = {"other"},
    };

    const char *unit = reasons[stall].names_unit ? unit_words(kind) : NULL;
    return unit ? unit : reasons[stall].words;
}
