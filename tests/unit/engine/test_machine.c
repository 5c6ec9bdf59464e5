/*
 * The machine reads memory that a traced process can write. These tests play that process.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "executor/native/layout.h"
#include "executor/native/machine.h"
#include "runtime/table.h"

enum {
    SLOTS = 3,
    MOST_RECORDS = 64
};

struct fixture {
    struct options options;
    struct dif_program program;
    struct dif_object object;
    struct engine_sink sink;
    struct machine *machine;
    const struct layout *layout;
    uint8_t *shared;

    uint64_t timestamps[MOST_RECORDS];
    size_t record_count;
    uint64_t total;
    uint64_t drops[DROP_COUNT];
};

static int on_record(void *context, const struct record *record)
{
    struct fixture *fixture = context;

    assert_int_equal(record->epid, 1);
    assert_in_range(record->size, 0, fixture->layout->ring.size);
    fixture->timestamps[fixture->record_count++ % MOST_RECORDS] = record->timestamp;
    return 0;
}

static int on_fault(void *context, const struct fault_report *report)
{
    (void)context;
    assert_int_equal(report->epid, 1);
    return 0;
}

static int on_delta(void *context, const struct aggregation_delta *delta)
{
    assert_int_equal(delta->update, 0);
    ((struct fixture *)context)->total += delta->words[0];
    return 0;
}

static void on_drops(void *context, enum drop kind, uint64_t count)
{
    ((struct fixture *)context)->drops[kind] += count;
}

static int set_up(void **state)
{
    static const struct probe probe = {PROBE_ID_BEGIN, PROBE_BEGIN, "dtrace", "", "",
                                       .name = "BEGIN"};
    static uint32_t code[] = {DIF_RET << 24};
    struct fixture *fixture = calloc(1, sizeof(*fixture));
    struct error err;

    assert_non_null(fixture);
    options_init(&fixture->options);
    fixture->options.bufsize = 4096;
    fixture->options.aggsize = 4096;
    fixture->options.is_set[OPTION_ID_bufsize] = fixture->options.is_set[OPTION_ID_aggsize] = true;
    fixture->object = (struct dif_object){.code = code, .length = 1};
    fixture->program.strsize = 256;
    assert_int_equal(vector_push(&fixture->program.aggregations, (struct dif_aggregation){0}), 0);
    assert_int_equal(vector_push(&fixture->program.updates, (struct dif_update){0}), 0);
    fixture->sink = (struct engine_sink){fixture, on_record, on_fault, on_delta, .drops = on_drops};
    assert_int_equal(machine_create(&fixture->program, &fixture->options, &fixture->sink,
                                    &fixture->machine, &err),
                     0);
    assert_int_equal(machine_enable(fixture->machine,
                                    &(struct enabling){.probe = &probe, .object = &fixture->object},
                                    1, &err),
                     0);
    machine_add_process(fixture->machine, true);
    fixture->layout = machine_layout(fixture->machine);
    fixture->shared = mmap(NULL, layout_size(fixture->layout, SLOTS), PROT_READ | PROT_WRITE,
                           MAP_SHARED, machine_descriptor(fixture->machine), 0);
    assert_true(fixture->shared != MAP_FAILED);
    ((struct control *)fixture->shared)->slots_used = SLOTS;
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    munmap(fixture->shared, layout_size(fixture->layout, SLOTS));
    machine_destroy(fixture->machine);
    vector_release(&fixture->program.aggregations);
    vector_release(&fixture->program.updates);
    free(fixture);
    return 0;
}

static struct firing *slot(struct fixture *fixture, uint32_t index)
{
    return (void *)(fixture->shared + layout_size(fixture->layout, index));
}

static void put_bytes(struct fixture *fixture, uint32_t index, const void *bytes, size_t size)
{
    struct firing *firing = slot(fixture, index);

    memcpy(firing_slot_part(firing, fixture->layout->ring) + firing->ring.head, bytes, size);
    firing->ring.head += size;
}

static void put_record(struct fixture *fixture, uint32_t index, uint32_t id, uint64_t timestamp,
                       struct long_event about)
{
    struct packet_header header = {PACKET_MAGIC, .begin = timestamp};
    uint8_t event[EVENT_HEADER_SIZE];

    packet_put_event(event, id, timestamp);
    put_bytes(fixture, index, &header, sizeof(header));
    put_bytes(fixture, index, event, sizeof(event));
    put_bytes(fixture, index, &about, sizeof(about));
}

static void put_event(struct fixture *fixture, uint32_t index, uint64_t timestamp)
{
    put_record(fixture, index, RING_LONG_EVENT, timestamp, (struct long_event){.epid = 1});
}

static void put_count(struct fixture *fixture, uint32_t index, uint64_t count)
{
    uint8_t *table =
        (uint8_t *)slot(fixture, index) + (uint32_t)((struct control *)fixture->shared)->table;
    struct table_entry *entry = (void *)(table + table_first_entry(fixture->layout->table_chains));

    *entry = (struct table_entry){.tag = table_tag(0, 1)};
    entry->words[0] = count;
    ((struct table *)table)->used = sizeof(*entry) + sizeof(count);
}

static void gather(struct fixture *fixture)
{
    struct error err;

    assert_int_equal(machine_drain(fixture->machine, &err), 0);
    assert_int_equal(machine_collect(fixture->machine, &err), 0);
}

static void rings_merge_by_time(void **state)
{
    struct fixture *fixture = *state;

    for (uint64_t time = 1; time <= 30; time++)
        put_event(fixture, (uint32_t)(time * time / 7 % SLOTS), time);
    gather(fixture);
    assert_int_equal(fixture->record_count, 30);
    for (size_t i = 0; i < 30; i++)
        assert_int_equal(fixture->timestamps[i], i + 1);
}

static void a_thread_in_a_firing_keeps_its_table_until_later(void **state)
{
    struct fixture *fixture = *state;

    put_count(fixture, 0, 5);
    put_count(fixture, 1, 70);
    slot(fixture, 1)->stack_pointer = 1;

    gather(fixture);
    assert_int_equal(fixture->total, 5);

    slot(fixture, 1)->stack_pointer = 0;
    gather(fixture);
    gather(fixture);
    assert_int_equal(fixture->total, 75);
}

static void a_bad_record_is_reported_and_spares_other_threads(void **state)
{
    const struct {
        uint32_t id;
        struct long_event about;
    } bad[] = {
        {RING_LONG_EVENT, {.size = 1, .epid = 1}},
        {RING_LONG_EVENT, {.size = UINT32_MAX, .epid = 1}},
        {RING_LONG_EVENT, {.epid = 0}},
        {RING_LONG_EVENT, {.epid = 2}},
        {RING_LONG_EVENT, {.epid = 1, .kind = RECORD_FAULT}},
        {RING_LONG_EVENT, {.epid = 1, .kind = RECORD_COMPACT}},
        {1, {0}}, /* whose clause is not compact */
        {2, {0}},
        {EVENT_ID_OF_PACKET, {0}},
    };
    struct fixture *fixture = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        put_record(fixture, 0, bad[i].id, 1, bad[i].about);
        put_event(fixture, 1, 1);
        gather(fixture);
        assert_int_equal(fixture->drops[DROP_CORRUPT], i + 1);
        assert_int_equal(fixture->record_count, i + 1);
    }
}

/* Small numbers pass the first checks more often than random ones would. */
static void scribbled_slots_never_crash_the_reader(void **state)
{
    struct fixture *fixture = *state;
    uint32_t *words = (void *)slot(fixture, 0);
    uint64_t seed = 1;

    for (int round = 0; round < 40; round++) {
        for (size_t i = 0; i < fixture->layout->slot_size / sizeof(*words);
             i += 1 + (i >> 16) * 64) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            words[i] = (uint32_t)(seed >> 32) >> (seed >> 27 & 31) >> (seed >> 24 & 7);
        }
        slot(fixture, 0)->stack_pointer = 0;
        gather(fixture);
    }
    assert_true(fixture->drops[DROP_CORRUPT] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(rings_merge_by_time, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_thread_in_a_firing_keeps_its_table_until_later, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_bad_record_is_reported_and_spares_other_threads, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(scribbled_slots_never_crash_the_reader, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
