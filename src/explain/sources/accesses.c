// Exact counts for each instruction, from watching every access and basic block of one launch. It
// reads no counter, so it needs no permission.
#include "base/containers.h"
#include "explain/replays.h"
#include "watch/count.h"
#include "watch/sanitizer.h"
#include "worker/worker.h"

#include <math.h>

// Watching takes some hundred times as long as the launch. After this long, the blocks so far stand
// for the rest, once they are several times as many as run at once.
static const int64_t BRIEF_WATCH_NS = SECOND_NS;
enum { ENOUGH_WAVES = 4 };

// The worker's reply starts with this. The blocks follow, and then the instructions' records.
struct totals {
    bool has_runs;
    double counted_share, read_bytes, written_bytes;
    size_t block_count;
};

// For each kernel, whether it has faulted with marks. The workers share this with the parent.
static bool *marks_failed;

static bool *marks_failed_for(const struct gathering *gathering, const struct explanation *kernel) {
    return &marks_failed[kernel - gathering->explanations];
}

// A program's memory may hold the addresses of functions. A replay can adjust them only if the
// functions keep their distances.
static bool may_be_marked(const struct entry *entry) {
    FOR_EACH (variable, entry->cubin->variables)
        if (variable->function_offset >= 0 && !entry->source)
            return false;
    return true;
}

static int prepare(const struct gathering *gathering) {
    FOR_EACH (explanation, gathering->explanations)
        if (may_be_marked(explanation->entry) && !*marks_failed_for(gathering, explanation))
            count_mark_blocks(explanation->entry->cubin, explanation->entry->symbol);
    return sanitizer_ready();
}

// The marks may be to blame, as on a GPU that is newer than gpulap. Another worker tries without.
static int retry_if_faulted(const struct replay *replay, int status) {
    bool *failed = marks_failed_for(replay->gathering, replay->explanation);
    if (status && !*failed && CU(cuCtxSynchronize) != CUDA_SUCCESS) {
        *failed = true;
        worker_ask_retry();
    }
    return status;
}

// Gives the share of the launch that was counted.
static int count(struct replay *replay, struct count_report *report, double *share) {
    const struct evidence *evidence = &replay->explanation->evidence;
    int64_t timeout_ns = replay->gathering->subject->request.timeout_ns;
    double at_once = (double)MAX(evidence->occupancy.blocks, 1) * replay->peaks.sms;
    struct count_limits limits = {.limit_ns = timeout_ns,
                                  .timeout_ns = 2 * timeout_ns,
                                  .enough_blocks = (uint32_t)(ENOUGH_WAVES * at_once),
                                  .brief_limit_ns = BRIEF_WATCH_NS};
    TRY(replay_restore(replay));
    TRY(retry_if_faulted(replay, count_launch(&replay->launch, limits, report)));

    *share = 1;
    if (!report->cut_short)
        return STATUS_OK;
    // The blocks that were running at the end were half done, on average.
    double started = (double)report->blocks_started;
    *share = (started - at_once / 2) / (double)volume(evidence->shape.grid);
    if (started < 2 * at_once)
        return fail(
            STATUS_SUBJECT,
            "watching its accesses takes too long; raise --timeout, or use a smaller problem");
    return STATUS_OK;
}

static struct instruction_record record_of(const struct counted_instruction *counted,
                                           double scale) {
    const unsigned long long *tallies = counted->site.tallies;
    double requests = (double)tallies[TALLY_REQUESTS];
    double runs = (double)tallies[TALLY_WARPS];
    double counts[INSTRUCTION_COUNTS] = {
        [COUNT_RUNS] = runs ? runs : requests,
        [COUNT_LANES] = (double)counted->lanes,
        [COUNT_LANES_ON] = (double)counted->lanes_on,
        [COUNT_SHARED_WAVEFRONTS] = (double)tallies[TALLY_SHARED_WAVEFRONTS],
        [COUNT_SHARED_IDEAL] = (double)tallies[TALLY_SHARED_IDEAL],
        [COUNT_GLOBAL_SECTORS] = (double)tallies[TALLY_GLOBAL_SECTORS],
        [COUNT_GLOBAL_IDEAL] = (double)tallies[TALLY_GLOBAL_IDEAL],
        [COUNT_GLOBAL_LINES] = (double)tallies[TALLY_GLOBAL_LINES],
        [COUNT_LOCAL_SECTORS] = (double)tallies[TALLY_LOCAL_SECTORS],
        [COUNT_REQUESTS] = requests,
        [COUNT_HOTTEST_ADDRESS] = counted->site.hottest_address,
    };

    struct instruction_record record = {.offset = counted->offset};
    for (int kind = 0; kind < INSTRUCTION_COUNTS; kind++)
        record.counts[kind] = llround(scale * counts[kind]);
    return record;
}

static int measure(struct replay *replay, FILE *reply) {
    AUTO_COUNT_REPORT struct count_report report = {0};
    double share;
    TRY(count(replay, &report, &share));

    double scale = 1 / share;
    struct totals totals = {.has_runs = report.has_runs,
                            .counted_share = share,
                            .read_bytes = scale * SECTOR_BYTES * (double)report.sectors_read,
                            .written_bytes = scale * SECTOR_BYTES * (double)report.sectors_written,
                            .block_count = report.cut_short ? 0 : arrlenu(report.blocks)};
    fwrite(&totals, sizeof totals, 1, reply);
    if (totals.block_count)
        fwrite(report.blocks, sizeof *report.blocks, totals.block_count, reply);
    FOR_EACH (counted, report.instructions) {
        struct instruction_record record = record_of(counted, scale);
        record_write(reply, counted->function, &record);
    }
    return STATUS_OK;
}

static void keep(struct evidence *evidence, const char *reply, size_t bytes) {
    struct totals totals;
    memcpy(&totals, reply, sizeof totals);
    size_t block_bytes = totals.block_count * sizeof *evidence->blocks;
    if (block_bytes)
        memcpy(arraddnptr(evidence->blocks, totals.block_count), reply + sizeof totals,
               block_bytes);
    size_t used = sizeof totals + block_bytes;
    evidence_add_records(evidence, reply + used, bytes - used);

    evidence->watched = true;
    evidence->counted_share = totals.counted_share;
    evidence->read_bytes = totals.read_bytes;
    evidence->written_bytes = totals.written_bytes;
    evidence->known_counts = (1U << INSTRUCTION_COUNTS) - 1;
    if (!totals.has_runs)
        evidence->known_counts &= ~(1U << COUNT_RUNS | 1U << COUNT_LANES | 1U << COUNT_LANES_ON);
}

static void *start(const struct gathering *gathering) {
    static const struct replay_steps steps = {.progress = "watching accesses",
                                              .before_driver = sanitizer_start,
                                              .prepare = prepare,
                                              .measure = measure,
                                              .keep = keep};
    marks_failed = worker_share(arrlenu(gathering->explanations) * sizeof *marks_failed);
    return replays_start(gathering, &steps);
}

static void collect(const struct gathering *gathering, void *state) {
    replays_collect(gathering, state);
    worker_unshare(marks_failed, arrlenu(gathering->explanations) * sizeof *marks_failed);
}

const struct counter_source accesses_counter_source = {.start = start, .collect = collect};
