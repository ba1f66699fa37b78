// What conflicts between shared memory's banks cost.
#include "probe/probe.h"
#include "probe/shapes.h"

static const struct {
    const char *kernel, *curve;
} widths[] = {
    {"stride_4", "4-byte loads"}, {"stride_8", "8-byte loads"}, {"stride_16", "16-byte loads"}};

// A block of 32 × 32 threads stores a tile and loads it again.
static const struct tile {
    const char *name;
    bool store_by_column, load_by_column, padded, dynamic;
} tiles[] = {
    {"tile row/row"},
    {"tile column/column", true, true},
    {"tile row/column", false, true},
    {"tile row/column dynamic", false, true, .dynamic = true},
    {"tile row/column padded", false, true, .padded = true},
    {"tile row/column dynamic padded", false, true, true, true},
};

static int measure_strides(struct prober *prober, const char *kernel, const char *curve) {
    for (unsigned stride = 0; stride <= WIDEST_STRIDE; stride++) {
        struct probe_launch launch = {prober, kernel, 1, ON_CHIP_THREADS,
                                      .arguments = {stride, (uintptr_t)prober->reading}};
        struct estimate cycles;
        TRY(probe_cycles(prober, &launch, false, &cycles));
        TRY(probe_add(prober,
                      (struct figure){curve, "cycles", cycles, .x_unit = "stride", .x = stride}));
    }
    return STATUS_OK;
}

static int measure_tile(struct prober *prober, const struct tile *tile, CUdeviceptr out) {
    unsigned pitch = 32 + tile->padded;
    struct probe_launch launch = {
        prober,
        tile->dynamic ? "dynamic_tile" : "static_tile",
        .blocks = 1,
        .x = 32,
        .y = 32,
        .shared_bytes = tile->dynamic ? 32 * pitch * sizeof(int) : 0,
        .arguments = {pitch, tile->store_by_column, tile->load_by_column, out}};
    struct timing timing;
    TRY(probe_time(prober, (struct timing_case){probe_run, NULL, &launch}, &timing));
    const char *note = tile == tiles ? "one 32×32 block; stored by/loaded by" : NULL;
    return probe_add(prober, (struct figure){tile->name, "ns", per_item(&timing, 1), .note = note});
}

int probe_banks(struct prober *prober) {
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        TRY(measure_strides(prober, widths[i].kernel, widths[i].curve));
    CUdeviceptr out;
    TRY_CU(cuMemAlloc, &out, sizeof(int[32][32]));
    int status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(tiles); i++)
        status = measure_tile(prober, &tiles[i], out);
    CU(cuMemFree, out);
    return status;
}
