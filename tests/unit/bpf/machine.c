/*
 * Firings in the kernel race with each other and with dowse, and lose nothing unreported. The
 * threads have the kernel run the program; nothing is attached.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "../dif/builder.h"
#include "executor/bpf/machine.h"

enum {
    THREADS = 3,
    FIRINGS = 20000,
};

static const struct probe tick = {PROBE_ID_ERROR + 1, PROBE_TICK, "profile", "", "",
                                  .name = "tick"};

struct tally {
    struct builder builder;
    struct options options;
    struct engine_sink sink;
    struct ebpf_machine *machine;
    unsigned threads_done;
    uint64_t records, counted, first_value, last_value;
    uint64_t drops[DROP_COUNT];
};

static int take_record(void *context, const struct record *record)
{
    struct tally *tally = context;

    memcpy(&tally->last_value, record->data + sizeof(uint16_t), sizeof(uint64_t));
    if (tally->records++ == 0)
        tally->first_value = tally->last_value;
    return 0;
}

static int take_delta(void *context, const struct aggregation_delta *delta)
{
    ((struct tally *)context)->counted += delta->words[0];
    return 0;
}

static void take_drops(void *context, enum drop kind, uint64_t count)
{
    ((struct tally *)context)->drops[kind] += count;
}

/* tick { self->count++; @[self->count] = count(); trace(self->count); } */
static int set_up(void **state)
{
    struct tally *tally = test_calloc(1, sizeof(*tally));
    struct builder *builder = &tally->builder;
    struct dif_field word = INTEGER_FIELD(8, false);
    unsigned count = builder_variable(builder, "count", DIF_SCOPE_THREAD, word, NO_FIELDS);

    builder->program.strsize = 16;
    emit_indexed(builder, DIF_LDTS, count, 1);
    emit_integer(builder, 1, 2);
    emit(builder, DIF_ADD, 1, 2, 1);
    emit_indexed(builder, DIF_STTS, count, 1);
    emit(builder, DIF_PUSHTV, 0, 0, 1);
    emit_labelled(builder, DIF_AGG,
                  builder_update(builder, "", (struct aggregating){0}, FIELDS(word)));
    emit(builder, DIF_PUSHTV, 0, 0, 1);
    emit_labelled(
        builder, DIF_REC,
        builder_action(builder, (struct dif_action){DIF_ACTION_TRACE, .fields = FIELDS(word)}));
    emit(builder, DIF_RET, 0, 0, 2);
    builder_finish(builder);
    options_init(&tally->options);
    tally->options.bufsize = tally->options.aggsize = tally->options.dynvarsize = 8 << 10;
    tally->sink =
        (struct engine_sink){tally, take_record, .delta = take_delta, .drops = take_drops};
    *state = tally;
    return 0;
}

static int tear_down(void **state)
{
    struct tally *tally = *state;

    ebpf_machine_destroy(tally->machine);
    options_release(&tally->options);
    builder_release(&tally->builder);
    test_free(tally);
    return 0;
}

static void start(struct tally *tally, enum buffer_policy policy)
{
    struct enabling enabling = {&tick, .object = tally->builder.program.objects.items[0]};
    struct error err;
    int rc;

    tally->options.bufpolicy = policy;
    rc = ebpf_machine_create(&tally->builder.program, &tally->options, &tally->sink, 0,
                             &tally->machine, &err);
    if (rc == -EPERM || rc == -ENOSYS) {
        print_message("%s\n", err.message);
        skip();
    }
    if (rc < 0 || ebpf_machine_enable(tally->machine, &enabling, 1, &err) < 0)
        fail_msg("%s", err.message);
}

static void gather(struct tally *tally)
{
    struct error err;

    assert_int_equal(ebpf_machine_drain(tally->machine, &err), 0);
    assert_int_equal(ebpf_machine_collect(tally->machine, &err), 0);
}

static void *fire_often(void *context)
{
    struct tally *tally = context;
    struct error err;

    for (unsigned i = 0; i < FIRINGS; i++)
        ebpf_machine_fire(tally->machine, &tick, NULL, &err);
    __atomic_add_fetch(&tally->threads_done, 1, __ATOMIC_RELEASE);
    return NULL;
}

static void what_is_gathered_and_dropped_adds_up(void **state)
{
    struct tally *tally = *state;
    pthread_t threads[THREADS];
    uint64_t fired;

    start(tally, BUFFER_SWITCH);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, fire_often, tally), 0);
    while (__atomic_load_n(&tally->threads_done, __ATOMIC_ACQUIRE) < THREADS)
        gather(tally);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ebpf_machine_stop(tally->machine);
    gather(tally);
    fired = THREADS * FIRINGS - tally->drops[DROP_NESTED];
    assert_true(tally->records > 0 && tally->counted > 0);
    assert_int_equal(tally->records + tally->drops[DROP_RECORD], fired);
    assert_int_equal(tally->counted + tally->drops[DROP_AGGREGATION], fired);
    assert_in_range(tally->last_value, 1, FIRINGS); /* as each thread counts for itself */
}

static void fire_and_stop(struct tally *tally, enum buffer_policy policy)
{
    struct error err;

    start(tally, policy);
    for (unsigned i = 0; i < 1000; i++) {
        assert_int_equal(ebpf_machine_fire(tally->machine, &tick, NULL, &err), 0);
        gather(tally);
    }
    assert_int_equal(tally->records, 0);
    ebpf_machine_stop(tally->machine);
    gather(tally);
    assert_int_equal(tally->records, tally->options.bufsize / (sizeof(struct record_header) + 10));
}

static void a_ring_keeps_the_last_records(void **state)
{
    struct tally *tally = *state;

    fire_and_stop(tally, BUFFER_RING);
    assert_int_equal(tally->first_value, 1001 - tally->records);
    assert_int_equal(tally->last_value, 1000);
}

static void a_fill_buffer_keeps_the_first_and_ends_tracing(void **state)
{
    struct tally *tally = *state;
    int status;

    fire_and_stop(tally, BUFFER_FILL);
    assert_int_equal(tally->last_value, tally->records);
    assert_int_equal(ebpf_machine_state(tally->machine, &status), ENGINE_FINISHED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(what_is_gathered_and_dropped_adds_up, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_ring_keeps_the_last_records, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_fill_buffer_keeps_the_first_and_ends_tracing, set_up,
                                        tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
