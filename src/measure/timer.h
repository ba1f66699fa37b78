// Times between events move in steps, and a step may begin when the work does. Then every sample is
// rounded the same way, and no number of them gets closer.
//
// So a pad follows the work: a kernel that spins for a varying time, which is taken off the sample
// again. The end then falls anywhere within a step, and the roundings average out. This is known as
// dithering. Where the GPU allows it, the pad is launched to overlap the work and waits for its end
// on the GPU, so that the pad's start is not rounded to a step itself.
//
// Where pads prove to have no such effect, or do not suit the work (see trials.c), every other
// sample gets an untimed event first, which on an H100 moves the work by about half of a step.
#pragma once

#include "gpu/driver.h"

#include <stdbool.h>

// A pad may not be ready yet when very short work ends, as under the Sanitizer library. So the
// overhead is measured with work that lasts this long.
enum { REFERENCE_SPIN_NS = 2000 };

struct timer {
    double step_ns;
    bool pads_fail;
    bool measured; // and not only assumed for the GPU's architecture
    bool gave_up;  // measuring it, since other work kept the GPU busy
};

// Whether results are good even without pads.
bool timer_is_fine(const struct timer *timer);

// How far off the steps may leave a result without pads.
double timer_error_ns(const struct timer *timer);

// As this process knows it so far.
struct timer timer_of(CUdevice device);

struct sampler;

// Measures the sampler's timer, unless that has been done. The SMs' clock must be known.
int timer_measure(struct sampler *sampler, CUstream stream);

// For the sample that follows `taken` others of the same work. It is never 0.
double timer_pad_ns(const struct timer *timer, size_t taken);
