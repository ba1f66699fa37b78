// What bench, tune and explain work on: a source file with arguments, or a program's own launches.
//
// A subject is opened in a process that has not started the driver, and workers inherit it. It is a
// list of entries. Those of one problem start from the same memory and are compared with each
// other. Nothing outside this folder needs to know which kind of subject it has.
#pragma once

#include "args/scope.h"
#include "args/shape_texts.h"
#include "compile/compile.h"
#include "table/result.h"
#include "worker/launch.h"

// The command line, as typed. Lists are stb_ds arrays; an option that was not given is NULL.
struct subject_request {
    const char *command;  // for messages
    const char **kernels; // -k
    const char **swept;   // the names that --sweep varies
    struct shape_texts shape;
    struct compile_options compile; // subject_architecture() fills in a missing architecture
    int64_t device;
    int64_t timeout_ns; // for one launch

    // For a source file.
    const char *file;
    const char **bindings; // NAME=VALUE
    const char *reference; // --ref

    // For a program.
    char **program;    // ends with NULL
    int64_t launch;    // counted from 1; 0 for the one that best stands for the kernel's time
    bool busiest_only; // of its kernels, only those that take most of the time; the busiest first
    const char *edited_file;
    int64_t idle_limit_ns;
    void (*notice)(const char *format, ...);
};

enum entry_role {
    ENTRY_PLAIN,
    ENTRY_REFERENCE, // another kernel, whose results the others of its problem must compute
    ENTRY_CAPTURED, // a launch as its program made it, which the others of its problem are forms of
};

// Another launch of the same kernel, with memory and arguments of its own.
struct other_launch {
    int64_t number;
    struct shape shape;
};

// What a kernel came to in its program.
struct program_use {
    int64_t launches;
    double total_ns;    // 0 if the program did not tell
    double alike_share; // of that time, in launches like the entry's; NaN if unknown
};

// One kernel with its arguments.
struct entry {
    // The subject frees these.
    char *name;    // demangled, with its signature
    char *symbol;  // in `cubin`
    char *variant; // what tells it from others of that name, such as "edited.cu"; or NULL
    char *source;  // the file that gpulap compiled it from; NULL for a program's own code

    const struct cubin *cubin;
    size_t problem; // counted from 0; the entries of one problem are adjacent
    enum entry_role role;
    struct shape shape;
    struct shape base_shape; // which --block and the like change: a captured one, or zeros
    unsigned sms;            // that it runs on; 0 for all of the GPU's
    const char *caveat;      // added to the reason if the entry, as it is, faults; or NULL
    const char *pattern;     // the -k that chose it, if that may name settings or a shape
    const char **settings;   // a sweep's NAME=VALUE, which come before the bindings; stb_ds array
    const struct other_launch *other_launches; // stb_ds array
    bool needs_own_worker;    // it cannot follow, or be followed by, another problem
    bool has_hidden_launches; // of other shapes, which nothing can be checked on
    struct program_use use;
    void *detail; // the kind's own
};

struct subject;

// Stands for an entry's own launch, where the index of one of its others may be given.
#define OWN_LAUNCH SIZE_MAX

// What differs between the two kinds.
struct subject_kind {
    // Whether its memory is made from the request, so that a sweep can give it other sizes and
    // arguments. Then each worker opens it for each size. Otherwise it is opened once, beforehand.
    bool makes_memory;

    // Refuses what is wrong whatever the kernel, before the compiler, a program or the GPU has
    // taken its time.
    int (*check)(const struct subject_request *request);
    // Sets `entries` and `state` from `request`, which is filled in already.
    int (*open)(struct subject *subject);
    void (*close)(struct subject *subject);
    // Whether a sweep may set the name: it is a parameter's or a variable's, or a field's of one.
    bool (*takes)(const struct subject *subject, const char *name);
    // Optional: adds tables of its own.
    void (*report)(const struct subject *subject, struct result *result);

    // The rest run in a worker. An entry that they are given may be a copy with another shape or,
    // if it has a `source`, with another cubin and symbol.

    // Optional: runs before the driver starts.
    void (*before_driver)(const struct entry *entry);
    // Creates the starting memory of the entry's problem, in the current context. The first time,
    // it runs before anything else of gpulap's takes device memory.
    int (*load)(const struct subject *subject, const struct entry *entry, size_t launch,
                struct stage *stage);
    // Loads the entry's code and fills in all of the launch. Launches nothing of the user's.
    int (*prepare)(const struct subject *subject, const struct entry *entry, struct stage *stage,
                   struct launch *launch);
    // Frees what `load` made, even if that failed.
    void (*unload)(struct stage *stage);
};

// A problem that cannot be run, such as a launch that cannot be replayed safely.
struct refusal {
    char *name, *reason;
};

struct subject {
    const struct subject_kind *kind;
    struct subject_request request;
    struct entry *entries;    // stb_ds array
    struct refusal *refusals; // stb_ds array; each becomes a failed row
    char **remarks;           // stb_ds array of sentences for the summary
    size_t kernel_count;      // that a program launched
    double kernels_ns;        // that the wanted ones took there
    int toolkit;              // of nvcc, if it was used
    void *state;              // the kind's own
};

const struct subject_kind *subject_kind_of(const struct subject_request *request);
// The file or the program, and the source that a sweep may vary (NULL for none).
const char *request_name(const struct subject_request *request);
const char *request_source(const struct subject_request *request);

// The request's lists must outlive the subject, which is to be closed even if this fails.
int subject_open(const struct subject_request *request, struct subject *subject);
void subject_close(struct subject *subject);

#define AUTO_SUBJECT __attribute__((cleanup(subject_close)))

// Makes sure that request.compile names an architecture: that of the GPU, unless one was given.
int subject_architecture(struct subject *subject);

// The scope of the request's expressions. `source` may be NULL.
struct scope request_scope(const struct subject_request *request, const struct source *source);

// NULL if the entry's code cannot be read.
const struct cubin_kernel *entry_code(const struct entry *entry);

// Applies the request's --grid, --block and so on, and then those in the entry's pattern, to its
// base shape.
int entry_shape(const struct subject_request *request, struct scope *scope, struct entry *entry);

// In a fresh worker: starts the GPU that the entry runs on.
int subject_start_gpu(const struct subject *subject, const struct entry *entry);
// Frees the stage's memory and its list, and unloads all code.
void subject_unload(const struct subject *subject, struct stage *stage);
