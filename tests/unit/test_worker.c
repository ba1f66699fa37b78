// However a worker ends, the parent learns how, and nothing is left behind.
#include "unit.h"

#include "base/status.h"
#include "base/util.h"
#include "worker/worker.h"

#include <signal.h>
#include <unistd.h>

static int replies(void *text, FILE *reply) {
    fprintf(reply, "%s %s", (char *)text, getenv("TMPDIR"));
    return fail(STATUS_INPUT, "the reason");
}

TEST(the_reply_and_the_failure_come_back) {
    struct worker worker = {replies, "hello"};
    assert_int_equal(worker_run(&worker), STATUS_INPUT);
    assert_string_equal(failure_message(), "the reason");
    assert_true(starts_with(worker.reply, "hello /"));
    assert_int_not_equal(access(worker.reply + strlen("hello "), F_OK), 0);
    free(worker.reply);
}

static int misbehaves(void *how, FILE *reply) {
    (void)reply;
    if (same_text(how, "crash"))
        raise(SIGKILL);
    if (same_text(how, "hang"))
        worker_limit(10 * MILLISECOND_NS);
    sleep_ns(20 * SECOND_NS);
    return STATUS_OK;
}

TEST(a_crash_and_a_hang_are_told_apart) {
    struct worker crash = {misbehaves, "crash"}, hang = {misbehaves, "hang"};
    assert_int_equal(worker_start(&hang), STATUS_OK);
    assert_int_equal(worker_run(&crash), STATUS_SUBJECT);
    assert_int_equal(crash.end, WORKER_CRASHED);
    assert_int_equal(worker_wait(&hang), STATUS_SUBJECT);
    assert_int_equal(hang.end, WORKER_TIMED_OUT);
    free(crash.reply);
    free(hang.reply);
}

static int fails_twice(void *tries, FILE *reply) {
    (void)reply;
    worker_ask_retry();
    return ++*(int *)tries < 3 ? STATUS_SUBJECT : STATUS_OK;
}

TEST(a_worker_can_ask_for_another) {
    int *tries = worker_share(sizeof *tries);
    struct worker worker = {fails_twice, tries};
    assert_int_equal(worker_run(&worker), STATUS_OK);
    assert_int_equal(*tries, 3);
    worker_unshare(tries, sizeof *tries);
    free(worker.reply);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reply_and_the_failure_come_back),
        cmocka_unit_test(a_crash_and_a_hang_are_told_apart),
        cmocka_unit_test(a_worker_can_ask_for_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
