#include "cli/input.h"

#include "base/gunzip.h"
#include "base/paths.h"
#include "base/status.h"
#include "cli/output.h"
#include "cli/report_options.h"
#include "cli/terminal.h"
#include "report/filter.h"
#include "report/graph_notes.h"
#include "report/job/sample.h"
#include "report/report.h"
#include "report/totals.h"
#include "table/load.h"
#include "trace/finish.h"
#include "trace/load.h"
#include "trace/spool.h"
#include "trace/sqlite_load.h"
#include "trace/torch_load.h"

#include <errno.h>
#include <sys/stat.h>

static struct filter filter = {.device = -1};

static const struct option_spec filters[] = {
    {"kernel", 'k', OPTION_LIST, &filter.kernels, "NAME",
     "Keep only these kernels and their launches: a name, glob or template instance"},
    {"range", 0, OPTION_LIST, &filter.ranges, "NAME",
     "Keep only what was called or launched inside these NVTX ranges: a name, DOMAIN:NAME or glob"},
    {"process", 0, OPTION_LIST, &filter.processes, "WHICH",
     "Keep only these processes: a pid, a name, or rank:N"},
    {"device", 0, OPTION_INTEGER, &filter.device, "N", "Keep only the work on this GPU"},
    {"from", 0, OPTION_DURATION, &filter.from_ns, "TIME",
     "Keep only what starts this long or longer after the program, such as 1.5s"},
    {"to", 0, OPTION_DURATION, &filter.to_ns, "TIME", "Keep only what starts before this time"},
};

const struct option_group filter_options = OPTION_GROUP("Filtering a trace", filters);

static int64_t max_records = 20000000;

static const struct option_spec merging[] = {
    {"max-records", 0, OPTION_INTEGER, &max_records, "N",
     "If the files hold more records, sum them one by one, and take the steps and findings from a "
     "few (default: 20000000)",
     .min = 1},
};

const struct option_group merge_options = OPTION_GROUP("Many ranks", merging);

int filter_options_check(void) {
    if (filter.to_ns && filter.to_ns <= filter.from_ns)
        return fail(STATUS_INPUT, "--to must be later than --from");
    return STATUS_OK;
}

static int read_result(FILE *in, const char *path, bool alone, struct input *input) {
    TRY(result_load(in, path, &input->result));
    if (!alone)
        return fail(STATUS_INPUT, "%s is not a trace, and only traces can be merged", path);
    if (filter_is_set(&filter))
        return fail(STATUS_INPUT, "%s is not a trace, and only traces can be filtered", path);
    if (report_options.step_range || report_options.what_ifs)
        return fail(STATUS_INPUT, "%s is not a trace, which --step and --what-if need", path);
    input->is_trace = false;
    return STATUS_OK;
}

static int read_json(FILE *in, const char *path, bool alone, struct input *input) {
    AUTO_STRING struct string_builder other = {0};
    size_t process_count = arrlenu(input->trace.processes);
    TRY(trace_load_torch(&input->trace, in, path, &other));
    if (arrlenu(input->trace.processes) > process_count)
        return STATUS_OK;

    AUTO_CLOSE FILE *again = other.length ? fmemopen(other.text, other.length, "r") : NULL;
    if (!again)
        return fail(STATUS_INPUT, "%s unpacks to nothing", path);
    return read_result(again, path, alone, input);
}

// The first byte tells the formats apart, so a pipe can be read too.
static int read_by_format(FILE *in, int first_byte, const char *path, bool alone,
                          struct input *input) {
    if (first_byte == (unsigned char)TRACE_MAGIC[0])
        return trace_load_file(&input->trace, in, path);
    if (first_byte == 'S') // "SQLite format 3"
        return trace_load_sqlite(&input->trace, path);
    if (first_byte && strchr("{[ \t\r\n\xef\xfe\xff", first_byte)) // JSON, or a byte order mark
        return read_json(in, path, alone, input);
    if (first_byte == GZIP_FIRST_BYTE) {
        AUTO_CLOSE FILE *unpacked = gunzip_open(in);
        return read_json(unpacked, path, alone, input);
    }

    if (ends_with(path, ".nsys-rep") || ends_with(path, ".qdrep"))
        return fail(STATUS_INPUT,
                    "%s is in Nsight Systems' own format; gpulap reads its SQLite exports", path);
    return fail(
        STATUS_INPUT,
        "%s is not a gpulap trace, a saved result, an SQLite export or torch.profiler's JSON",
        path);
}

// If gpulap was killed while it recorded, the trace's file is empty and its spool has the run.
static int read_empty_file(const char *path, const char *spool, struct input *input) {
    if (path_is_folder(spool))
        return trace_load_spool(&input->trace, spool);
    if (!ends_with(path, ".gpulap"))
        return fail(STATUS_INPUT, "%s is empty", path);
    return fail(STATUS_INPUT,
                "%s is empty; if it stands for a trace that never finished, the folder %s must be "
                "beside it",
                path, spool);
}

static int read_path(const char *path, bool alone, struct input *input) {
    if (path_is_folder(path))
        return trace_load_spool(&input->trace, path);
    AUTO_CLOSE FILE *in = fopen(path, "re");
    if (!in)
        return fail(STATUS_INPUT, "cannot read %s: %s", path, strerror(errno));

    AUTO_FREE char *spool = concat(path, SPOOL_SUFFIX, NULL);
    int first_byte = ungetc(getc(in), in);
    if (first_byte == EOF)
        return read_empty_file(path, spool, input);
    if (path_is_folder(spool))
        notice("%s holds a later run that has not finished; name that folder to read it", spool);
    return read_by_format(in, first_byte, path, alone, input);
}

struct named_file {
    struct file_identity {
        uint64_t device, inode;
    } key;
};

// Overlapping globs name a file twice, which must not count its work twice. `named` is a hash set,
// since a large job has thousands of files.
static bool was_named_before(struct named_file **named, const char *path) {
    struct stat info;
    if (stat(path, &info) != 0)
        return false;

    struct named_file file = {.key = {.device = info.st_dev, .inode = info.st_ino}};
    bool known = hmgeti(*named, file.key) >= 0;
    hmputs(*named, file);
    return known;
}

// An stb_ds array.
static const char **distinct_paths(char *const *paths, size_t count) {
    struct named_file *named = NULL;
    const char **distinct = NULL;
    for (size_t i = 0; i < count; i++)
        if (!was_named_before(&named, paths[i]))
            arrput(distinct, paths[i]);
    hmfree(named);
    return distinct;
}

static int read_alone(const char *path, struct input *input) {
    TRY(read_path(path, false, input));
    trace_finish(&input->trace);
    return STATUS_OK;
}

static int open_job(const char *lead, struct job *job) {
    AUTO_INPUT struct input file = {0};
    TRY(read_alone(lead, &file));
    return job_open(job, &file.trace, report_options.step_range);
}

static int read_job(const char **paths, size_t lead, struct input *input) {
    struct job *job = &input->job;
    TRY(open_job(paths[lead], job));
    FOR_EACH (path, paths) {
        AUTO_INPUT struct input file = {0};
        TRY(read_alone(*path, &file));
        job_add(job, &file.trace);
    }
    job_finish(job);

    AUTO_FREE bool *picked = sample_choose(job, lead, (size_t)max_records);
    for (ptrdiff_t i = 0; i < arrlen(paths); i++)
        if (picked[i])
            TRY(read_path(paths[i], false, input));
    const struct trace *outline = &job->outline;
    trace_add_run(&input->trace, outline->start_unix_ns, outline->start_unix_ns + outline->end_ns);
    return STATUS_OK;
}

// The largest file; or -1 if one of them, such as a pipe, cannot be read twice.
static ptrdiff_t lead_of(const char **paths) {
    ptrdiff_t lead = 0;
    off_t max_bytes = 0;
    FOR_EACH (path, paths) {
        struct stat info;
        if (stat(*path, &info) != 0 || !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)))
            return -1;
        if (info.st_size > max_bytes) {
            max_bytes = info.st_size;
            lead = path - paths;
        }
    }
    return lead;
}

// How many records a file holds shows only when it is read. So a merge is tried first.
static int read_paths(char *const *named, size_t count, bool must_merge, struct input *input) {
    enum { MAX_ALWAYS_MERGED = 4 };
    AUTO_ARRAY const char **paths = distinct_paths(named, count);
    ptrdiff_t lead = must_merge || arrlen(paths) <= MAX_ALWAYS_MERGED ? -1 : lead_of(paths);
    FOR_EACH (path, paths) {
        TRY(read_path(*path, count == 1, input));
        if (lead >= 0 && record_count(&input->trace) > (size_t)max_records) {
            trace_clear(&input->trace);
            input->trace = (struct trace){0};
            return read_job(paths, (size_t)lead, input);
        }
    }
    return STATUS_OK;
}

static int open_paths(char *const *paths, size_t count, bool must_merge, struct input *input) {
    TRY(filter_options_check());
    TRY(report_options_check());
    input->is_trace = true;
    TRY(read_paths(paths, count, must_merge, input));
    if (!input->is_trace)
        return STATUS_OK;

    trace_finish(&input->trace);
    return filter_apply(&filter, &input->trace);
}

int input_open(char *const *paths, size_t count, struct input *input) {
    return open_paths(paths, count, true, input);
}

int input_open_to_print(char *const *paths, size_t count, struct input *input) {
    bool must_merge = filter_is_set(&filter);
    AUTO_FREE char *picked = output_picked();
    for (char *rest = picked, *name; picked && (name = strtok_r(rest, " ", &rest));)
        must_merge = must_merge || !is_one_of(name, JOB_TABLES);
    return open_paths(paths, count, must_merge, input);
}

int input_build_usual(struct input *input, const char *more, struct overlay *overlay) {
    if (!input->is_trace)
        return STATUS_OK;

    AUTO_FREE char *tables = report_usual_tables(&input->trace, more);
    struct report_request request = report_options;
    request.tables = tables;
    request.overview = true;
    request.overlay = overlay;
    return report_answer(&input->trace, &request, &input->result);
}

// A row for each step suits a script, but not a first screen.
static char *tables_to_show(const struct trace *trace) {
    if (report_options.what_ifs)
        return xstrdup("summary what_if");
    return report_usual_tables(trace, output.format == FORMAT_JSON ? "steps" : "");
}

static void tell_of_graphs(const struct input *input) {
    struct gpu_usage usage = input->job.files ? input->job.run.usage : usage_of(&input->trace);
    AUTO_FREE char *note = graph_note(&usage);
    if (note)
        notice("%s", note);
}

int input_print(struct input *input) {
    if (!input->is_trace) {
        bool whole = output.format == FORMAT_JSON;
        return output_print(&input->result, whole ? NULL : result_text(&input->result, "shown"),
                            false);
    }

    TRY(output_check_tables(report_tables));
    AUTO_FREE char *picked = output_picked();
    AUTO_FREE char *usual = tables_to_show(&input->trace);
    struct report_request request = report_options;
    request.tables = picked ? picked : usual;
    request.overview = !picked;
    request.job = input->job.files ? &input->job : NULL;
    TRY(report_answer(&input->trace, &request, &input->result));
    if (!result_find(&input->result, "summary"))
        tell_of_graphs(input);
    return output_print(&input->result, usual, true);
}

void input_clear(struct input *input) {
    result_clear(&input->result);
    trace_clear(&input->trace);
    job_clear(&input->job);
}
