#include "session/space/shapes.h"

#include "args/shape_texts.h"
#include "base/containers.h"

enum { MAX_DEPTH = 64, MAX_ROWS = 65535, MAX_BLOCKS_PER_SM = 128, SECTOR_FLOATS = 8 };

struct shape_list {
    const struct shape *original;
    const int64_t *threads;
    const struct cubin_kernel *code;
    struct shape_rule *tests, *rules; // stb_ds arrays
    struct shape *shapes;             // of the rules
};

static unsigned cluster_side(const struct shape *shape, const struct cubin_kernel *code, int side) {
    return MAX(MAX(shape->cluster[side], code ? code->required_cluster[side] : 0), 1);
}

static unsigned generous_shared_bytes(const struct shape *original, const unsigned block[3]) {
    uint64_t bytes = original->shared_bytes;
    for (int i = 0; i < 3; i++)
        bytes = howmany(bytes * MAX(block[i], original->block[i]), original->block[i]);
    return (unsigned)MIN(bytes, INT32_MAX);
}

struct shape shape_from_rule(const struct shape_rule *rule, const struct shape *original,
                             const int64_t threads[3], const struct cubin_kernel *code) {
    struct shape shape = *original;
    memcpy(shape.block, rule->block, sizeof shape.block);
    shape.shared_bytes = generous_shared_bytes(original, rule->block);

    if (rule->family == FAMILY_COVER)
        shape_cover(&shape, threads);
    else if (rule->family == FAMILY_STRIDE)
        shape.grid[0] = rule->grid_x;
    else if (rule->family == FAMILY_ROWS)
        shape.grid[0] = (unsigned)MIN(
            howmany((uint64_t)original->grid[0] * original->block[1], rule->block[1]), INT32_MAX);

    for (int i = 0; i < 3; i++)
        shape.grid[i] = roundup(shape.grid[i], cluster_side(&shape, code, i));
    return shape;
}

// Barriers of a kernel's own count its warps, so in another block it would wait for ever.
bool shapes_block_is_fixed(const struct cubin_kernel *code) {
    return code->required_block[0] || code->barriers > 1 || code->traits & TRAIT_ASYNC_BARRIERS;
}

static bool is_allowed(const struct shape *shape, const struct shape *original,
                       const struct cubin_kernel *code) {
    uint64_t threads = volume(shape->block);
    if (!threads || threads > MAX_BLOCK_THREADS || shape->grid[0] > INT32_MAX ||
        shape->grid[1] > MAX_ROWS || shape->grid[2] > MAX_ROWS)
        return false;
    if (!code)
        return true;
    if (shapes_block_is_fixed(code))
        return memcmp(original->block, shape->block, sizeof shape->block) == 0;

    // Registers are handed out a warp at a time, in eights.
    uint64_t registers = roundup(threads, WARP_LANES) * roundup((unsigned)code->registers, 8);
    return (!code->max_threads || threads <= code->max_threads) && registers <= SM_REGISTERS;
}

static bool same_sides(const struct shape *a, const struct shape *b) {
    return memcmp(a->grid, b->grid, sizeof a->grid) == 0 &&
           memcmp(a->block, b->block, sizeof a->block) == 0;
}

static void add(struct shape_list *list, struct shape_rule rule) {
    struct shape shape = shape_from_rule(&rule, list->original, list->threads, list->code);
    if (same_sides(&shape, list->original) || !is_allowed(&shape, list->original, list->code))
        return;
    if (rule.is_test) {
        arrput(list->tests, rule);
        return;
    }

    // Only a shape that covers is sure to be tried.
    for (size_t i = 0; i < arrlenu(list->shapes); i++)
        if (list->rules[i].family == FAMILY_COVER && same_sides(&shape, &list->shapes[i]))
            return;
    arrput(list->rules, rule);
    arrput(list->shapes, shape);
}

// The original's block, with one side changed.
static struct shape_rule with_side(const struct shape_list *list, enum shape_family family,
                                   int side, unsigned threads) {
    struct shape_rule rule = {.family = family};
    memcpy(rule.block, list->original->block, sizeof rule.block);
    rule.block[side] = threads;
    return rule;
}

static void add_covering_block(struct shape_list *list, unsigned x, unsigned y, unsigned z) {
    const int64_t *threads = list->threads;
    bool idle =
        (x >= 2 * threads[0] && x > WARP_LANES) || y >= 2 * threads[1] || z >= 2 * threads[2];
    // In three dimensions there are too many narrow blocks to try them at every size.
    bool needless = x < SECTOR_FLOATS && threads[2] > 1 && x * y * z != 128 && x * y * z != 256;
    if (x * y * z >= WARP_LANES && !idle && (!needless || threads[0] < SECTOR_FLOATS))
        add(list, (struct shape_rule){.family = FAMILY_COVER, .block = {x, y, z}});
}

// Wide blocks first: they usually win, and then the others need fewer samples to lose.
static void add_covering(struct shape_list *list) {
    bool flat = list->threads[1] == 1 && list->threads[2] == 1;
    for (unsigned x = MAX_BLOCK_THREADS; x; x /= 2) {
        for (unsigned y = 1; x * y <= MAX_BLOCK_THREADS; y *= 2)
            for (unsigned z = 1; x * y * z <= MAX_BLOCK_THREADS && z <= MAX_DEPTH; z *= 2)
                add_covering_block(list, x, y, z);
        if (flat && x >= 2 * WARP_LANES && x < MAX_BLOCK_THREADS)
            add_covering_block(list, x + x / 2, 1, 1);
    }
}

static void add_striding(struct shape_list *list, int sms) {
    const struct shape *original = list->original;
    struct shape_rule test = with_side(list, FAMILY_STRIDE, 0, original->block[0]);
    unsigned cluster = cluster_side(original, list->code, 0);
    test.is_test = true;
    test.grid_x = original->grid[0] >= 2 * cluster ? original->grid[0] / 2 : 2 * cluster;
    add(list, test);

    const unsigned blocks[] = {original->block[0], 128, 256, 512, 1024};
    bool flat = volume(original->block) == original->block[0];
    for (size_t i = 0; i < (flat ? COUNT_OF(blocks) : 1); i++) {
        struct shape_rule rule = with_side(list, FAMILY_STRIDE, 0, blocks[i]);
        for (unsigned per_sm = 1; (!i || blocks[i] != blocks[0]) && per_sm <= MAX_BLOCKS_PER_SM;
             per_sm *= 2) {
            rule.grid_x = per_sm * (unsigned)sms;
            add(list, rule);
        }
    }
}

// The test has fewer threads where it can, since with more, a kernel that tests its index passes.
static void add_free_side(struct shape_list *list, enum shape_family family, int side) {
    unsigned own = list->original->block[side];
    unsigned others = (unsigned)volume(list->original->block) / own;
    unsigned smaller = 1U << (31 - __builtin_clz(MAX(own - 1, 1)));
    bool can_shrink = own > 1 && smaller * others >= WARP_LANES;
    struct shape_rule test = with_side(list, family, side, can_shrink ? smaller : 2 * own);
    test.is_test = true;
    add(list, test);

    for (unsigned threads = 1; threads * others <= MAX_BLOCK_THREADS; threads *= 2) {
        if (threads * others >= WARP_LANES)
            add(list, with_side(list, family, side, threads));
        if (others == 1 && threads >= 2 * WARP_LANES)
            add(list, with_side(list, family, side, threads + threads / 2));
    }
}

struct shape_rule *shapes_list(const struct shape *original, const int64_t threads[3], int sms,
                               const struct cubin_kernel *code) {
    struct shape_list list = {.original = original, .threads = threads, .code = code};
    add_covering(&list);

    // Without a GPU, no test can be run.
    bool flat_grid = volume(original->grid) == original->grid[0];
    if (sms && flat_grid)
        add_striding(&list, sms);
    if (sms)
        add_free_side(&list, FAMILY_BLOCK_X, 0);
    if (sms && original->block[1] > 1)
        add_free_side(&list, FAMILY_BLOCK_Y, 1);
    if (sms && flat_grid && original->grid[0] > 1 &&
        (original->block[1] > 1 || original->block[0] == WARP_LANES))
        add_free_side(&list, FAMILY_ROWS, 1);

    FOR_EACH (rule, list.rules)
        arrput(list.tests, *rule);
    arrfree(list.rules);
    arrfree(list.shapes);
    return list.tests;
}
