#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "trace/recorder/recorder.h"
#include "trace/trace.h"

enum {
    STRAGGLERS = 100,
    STEP = 1000
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

/* Thread N's event has the time N * STEP, and each comes after a later one. */
static void record_backwards(const char *folder)
{
    const struct probe probe = {.provider = "p", .module = "m", .function = "f", .name = "n"};
    const struct event_class class = {.probe = &probe};
    struct event_sink *sink;
    struct error err;

    assert_int_equal(recorder_create(folder, &sink, &err), 0);
    assert_int_equal(sink->operations->begin(sink, 1), 0);
    assert_int_equal(sink->operations->declare(sink, &class), 0);
    for (uint32_t tid = STRAGGLERS; tid; tid--) {
        struct recorded_event event = {&class, (uint64_t)tid * STEP, {.tid = tid}, "", 0};

        assert_int_equal(sink->operations->write(sink, &event), 0);
    }
    assert_int_equal(sink->operations->end(sink), 0);
    recorder_destroy(sink);
}

static void late_events_keep_their_times(void **state)
{
    char folder[] = "/tmp/dowse-recorder-XXXXXX";
    struct trace trace = {0};
    struct trace_source *source;
    struct error err;

    (void)state;
    assert_non_null(mkdtemp(folder));
    record_backwards(folder);
    assert_int_equal(trace_open(&trace, folder, &err), 0);
    assert_int_equal(nftw(folder, remove_entry, 1, FTW_DEPTH), 0);
    for (uint32_t tid = 1; tid <= STRAGGLERS; tid++) {
        assert_int_equal(trace_peek(&trace, &source, &err), 1);
        assert_int_equal(source->event.tid, tid);
        assert_int_equal(source->event.time - source->event.class->clock_offset, tid * STEP);
        trace_take(&trace);
    }
    assert_int_equal(trace_peek(&trace, &source, &err), 0);
    trace_release(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(late_events_keep_their_times)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
