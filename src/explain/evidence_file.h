// A kernel's evidence as JSON, for working on the rules without a GPU: see docs/developing.md. Only
// the tests read it, so its format may change.
#pragma once

#include "explain/explanation.h"

// Does nothing unless GPULAP_EVIDENCE names a file, to which it then adds one line.
void evidence_file_append(const struct explanation *explanation, const char **metrics);

// The fields of struct evidence that are plain numbers.
// clang-format off
#define EVIDENCE_NUMBERS \
    X(median_ns) X(architecture) X(registers) X(known_counts) X(sampled) \
    X(memory_bytes) X(read_bytes) X(written_bytes) X(watched) X(counted_share) X(hot_cache) \
    X(shape.grid[0]) X(shape.grid[1]) X(shape.grid[2]) \
    X(shape.block[0]) X(shape.block[1]) X(shape.block[2]) X(shape.shared_bytes) \
    X(occupancy.fraction) X(occupancy.blocks) \
    X(peaks.dram_bytes_per_s) X(peaks.fp16_flop_per_s) X(peaks.fp32_flop_per_s) X(peaks.fp64_flop_per_s) \
    X(peaks.clock_hz) X(peaks.sms) X(peaks.l2_bytes) X(peaks.on_chip_bytes_per_s)
// clang-format on
