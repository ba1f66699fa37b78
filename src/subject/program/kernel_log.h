// What is known of one kernel of a running program: how often and how long it ran, and the few
// launches that were captured. Which launch matters is known only at the end, and a launch can be
// copied only before it runs. So several are copied on the way, within a bounded pause, and the
// one that best stands for the kernel's time is chosen afterwards.
#pragma once

#include "snapshot/channel.h"
#include "snapshot/snapshot.h"

struct capture {
    struct launch_offer offer;
    int64_t number;            // of the launch, counted from 1
    int64_t duration_ns;       // in the program; 0 if it is not known
    struct snapshot *snapshot; // NULL until it has arrived
    int store_file;
};

// The launches that have one shape and about one duration.
struct duration_bin {
    uint64_t key;
    uint64_t shape_key;
    int64_t launches, total_ns;
};

struct class_count {
    uint64_t key;
    uint64_t shape_key;
    uint64_t launches; // as of the last offer
};

struct kernel_log {
    char *key;  // its symbol
    char *name; // demangled
    bool wanted;
    int64_t offered_launches, timed_launches;
    int64_t total_ns;            // of the timed ones
    struct duration_bin *bins;   // stb_ds map
    struct class_count *classes; // stb_ds map
    struct capture **captures;   // stb_ds array, in the order of their launches
    char *refusal;               // why the last capture that was needed failed; or NULL
    int64_t capture_ns;          // that the last one took
    double captured_weight;      // the greatest, of any captured class when it was captured
};

// What all of a program's kernels share.
struct capture_budget {
    int64_t wanted_launch; // --launch; or 0
    int64_t start_ns;
    int64_t spent_ns; // on captures beyond each kernel's first
    size_t extra_captures;
    bool busiest_only;  // so a kernel that takes next to no time needs no further copies
    int64_t kernels_ns; // of all wanted kernels so far
};

// Counts the offer. Gives the capture that is to be made, or NULL.
struct capture *kernel_log_offer(struct kernel_log *log, const struct launch_offer *offer,
                                 const struct capture_budget *budget);
// The capture has its snapshot now, or else it has failed for that reason.
void kernel_log_settle(struct kernel_log *log, struct capture *capture, const char *refusal,
                       int64_t pause_ns, struct capture_budget *budget);
void kernel_log_time(struct kernel_log *log, const struct launch_time *time);

int64_t kernel_log_launches(const struct kernel_log *log);
// Whether it has run in a shape that was never offered, as it may in a graph's conditional node.
bool kernel_log_has_unseen_shape(const struct kernel_log *log);
// The wanted launch, or the one that best stands for the kernel's time; NULL if there is none.
struct capture *kernel_log_choose(const struct kernel_log *log, int64_t wanted_launch);
// Of the kernel's time, the share of the launches that are like this one; NaN if that is unknown.
double kernel_log_share(const struct kernel_log *log, const struct capture *capture);

void kernel_log_clear(struct kernel_log *log);
