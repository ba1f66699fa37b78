#include "report/job/sample.h"

#include "base/text.h"
#include "table/summary.h"

enum { USUAL_FILES = 16, MAX_FOR_ERRORS = 8, MIN_PUNCTUAL = 2 };

struct picks {
    struct job *job;
    bool *picked;
    size_t records;
};

static void pick(struct picks *picks, size_t file) {
    if (picks->picked[file])
        return;
    picks->picked[file] = true;
    picks->records += picks->job->files[file].records;
    picks->job->sampled_files++;
}

static void pick_errors_and_peaks(struct picks *picks) {
    const struct job_file *files = picks->job->files;
    size_t errors = 0, fullest[PEAK_KINDS] = {0};
    for (size_t i = 0; i < arrlenu(files); i++) {
        if (files[i].has_new_error && errors++ < MAX_FOR_ERRORS)
            pick(picks, i);
        for (int kind = 0; kind < PEAK_KINDS; kind++)
            if (files[i].peak_bytes[kind] > files[fullest[kind]].peak_bytes[kind])
                fullest[kind] = i;
    }

    for (int kind = 0; kind < PEAK_KINDS; kind++)
        if (files[fullest[kind]].peak_bytes[kind])
            pick(picks, fullest[kind]);
}

// For each file, how late its latest straggler is; 0 if it has none.
static int64_t *lateness_by_file(const struct job *job) {
    const struct run *run = &job->run;
    int64_t *late_ns = XCNEWVEC(int64_t, arrlenu(job->files));
    size_t file = 0;
    FOR_EACH (rank, run->roles.ranks) {
        while (file + 1 < arrlenu(job->files) &&
               job->files[file + 1].first_process <= rank->process)
            file++;
        const struct rank_times *times = &run->rank_times[rank - run->roles.ranks];
        if (times->is_straggler)
            late_ns[file] = MAX(late_ns[file], times->late_ns);
    }
    return late_ns;
}

// The latest rank shows what the others lose, and punctual ranks show what it could do. Those are
// taken from all over the job, by halving the distance between them.
bool *sample_choose(struct job *job, size_t lead, size_t max_records) {
    size_t count = arrlenu(job->files), latest = lead, punctual = 0;
    struct picks picks = {.job = job, .picked = XCNEWVEC(bool, count)};
    AUTO_FREE int64_t *late_ns = lateness_by_file(job);
    for (size_t i = 0; i < count; i++)
        if (late_ns[i] > late_ns[latest])
            latest = i;
    pick(&picks, lead);
    pick(&picks, latest);
    pick_errors_and_peaks(&picks);

    for (size_t stride = count; stride; stride /= 2) {
        for (size_t i = stride / 2; i < count; i += stride) {
            bool has_room = job->sampled_files < USUAL_FILES &&
                            picks.records + job->files[i].records <= max_records;
            if (picks.picked[i] || late_ns[i] || (!has_room && punctual >= MIN_PUNCTUAL))
                continue;
            pick(&picks, i);
            punctual++;
        }
    }
    return picks.picked;
}

void sample_tell(const struct job *job, struct result *result) {
    int64_t faulty = 0;
    FOR_EACH (file, job->files)
        faulty += file->has_error;

    AUTO_FREE char *errors =
        xasprintf(" Of all the files, %s had errors.", format_count(faulty).text);
    summary_add(result,
                "Steps and findings are from %zu of the %s files, with any late or failing rank "
                "that stands out; --max-records merges more. Sums are of all.%s",
                job->sampled_files, format_count(arrlen(job->files)).text, faulty ? errors : "");
}
