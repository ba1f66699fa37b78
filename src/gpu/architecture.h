// Facts about each GPU architecture that the driver does not tell, or that are needed without one.
// A new architecture is one row of the table in architecture.c.
#pragma once

struct architecture {
    int number; // 90 for sm_90

    // What one SM holds, from the programming guide's table of compute capabilities.
    int max_threads;
    int shared_kib;
    int reserved_shared_bytes; // of that, what the driver takes for each block

    // What one SM does in a cycle. The results of fused multiply-adds are from NVIDIA's tables of
    // instruction throughput and of the ratio of the two precisions, and are 0 where NVIDIA gives
    // none.
    int fp16_lanes, fp32_lanes, fp64_lanes;
    int on_chip_bytes; // that shared memory or L1 delivers

    // The step in which the time between two events moves. Before Hopper, the timer that events
    // read moves by a microsecond. From then on it is finer, but an H100 notices the end of a
    // kernel only about every 170 ns.
    int event_step_ns;
};

// NULL if the table has no row for it.
const struct architecture *architecture_find(int number);

// For facts that carry over to later GPUs: its own row, or else the newest before it, or else the
// first.
const struct architecture *architecture_nearest(int number);
