// Linked into the sanitized command alone, in front of a few of its functions.
#include "session/run/work.h"
#include "verify/checker.h"
#include "watch/count.h"

void __gcov_dump(void);
void __gcov_reset(void);
__typeof__(count_report_clear) __real_count_report_clear;
worker_job __real_session_work;
__typeof__(checker_judge) __real_checker_judge;

// A worker never calls exit(), which is what would save its coverage.
int __wrap_session_work(void *session, FILE *reply) {
    int status = __real_session_work(session, reply);
    __gcov_dump();
    return status;
}

// The same for explain's worker, after each kernel that it has counted.
void __wrap_count_report_clear(struct count_report *report) {
    __real_count_report_clear(report);
    __gcov_dump();
    __gcov_reset();
}

// Under SIM_ACCEPT_ALL the checker passes every launch, so that a test can see the others notice.
int __wrap_checker_judge(struct checker *checker, struct launch *launch,
                         struct check_options options, struct verdict *verdict) {
    int status = __real_checker_judge(checker, launch, options, verdict);
    if (getenv("SIM_ACCEPT_ALL"))
        verdict->check = CHECK_OK;
    return status;
}
