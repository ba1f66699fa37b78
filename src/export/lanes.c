#include "export/lanes.h"

#include "base/containers.h"

static void set_free(struct lanes *lanes, size_t lane, int64_t free_ns) {
    int64_t *tree = lanes->free_ns;
    size_t node = lanes->leaves + lane;
    for (tree[node] = free_ns; (node /= 2);)
        tree[node] = MIN(tree[2 * node], tree[2 * node + 1]);
}

static void double_lanes(struct lanes *lanes) {
    AUTO_FREE int64_t *old = lanes->free_ns;
    size_t old_leaves = lanes->leaves;
    lanes->leaves = MAX(2 * old_leaves, 1);
    lanes->free_ns = XCNEWVEC(int64_t, 2 * lanes->leaves);
    for (size_t lane = 0; lane < lanes->leaves; lane++)
        set_free(lanes, lane, lane < old_leaves ? old[old_leaves + lane] : INT64_MIN);
}

static size_t first_free(struct lanes *lanes, int64_t time_ns) {
    if (!lanes->leaves || lanes->free_ns[1] > time_ns)
        double_lanes(lanes);
    size_t node = 1;
    while (node < lanes->leaves)
        node = 2 * node + (lanes->free_ns[2 * node] > time_ns);
    return node - lanes->leaves;
}

uint32_t lanes_place(struct lanes *lanes, int64_t start_ns, int64_t end_ns, bool nests,
                     uint32_t *depth) {
    while (arrlen(lanes->open_ns) && arrlast(lanes->open_ns) <= start_ns)
        (void)arrpop(lanes->open_ns);
    size_t lane = 0;
    if (!arrlen(lanes->open_ns) || arrlast(lanes->open_ns) < end_ns) {
        lane = first_free(lanes, start_ns);
        set_free(lanes, lane, end_ns);
    }
    *depth = lane ? 0 : (uint32_t)arrlen(lanes->open_ns);
    if (nests && !lane)
        arrput(lanes->open_ns, end_ns);
    return (uint32_t)lane;
}

void lanes_clear(struct lanes *lanes) {
    arrfree(lanes->open_ns);
    free(lanes->free_ns);
}
