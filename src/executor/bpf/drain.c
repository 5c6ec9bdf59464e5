/*
 * Takes records from the kernel's ring, which all CPUs share, in the order that they were sent.
 */
#include <bpf/libbpf.h>
#include <string.h>

#include "executor/bpf/state.h"
#include "executor/delivery.h"
#include "runtime/clock.h"

static int deliver(const struct ebpf_machine *machine, const void *bytes)
{
    struct record_header header;

    memcpy(&header, bytes, sizeof(header));
    return engine_deliver(machine->sink, &header, (const uint8_t *)bytes + sizeof(header), NULL);
}

static uint32_t held_size(const struct ebpf_machine *machine)
{
    uint32_t size;

    memcpy(&size, machine->held.data + machine->first_held, sizeof(size));
    return size;
}

/* The kernel's ring cannot overwrite, so the ring policy drops the oldest records here. */
static int hold(struct ebpf_machine *machine, const struct record_header *header)
{
    struct text *held = &machine->held;

    text_append(held, header, header->size);
    if (held->failed)
        return -ENOMEM;
    while (machine->options->bufpolicy == BUFFER_RING &&
           held->length > machine->first_held + header->size &&
           held->length - machine->first_held > (uint64_t)machine->options->bufsize)
        machine->first_held += held_size(machine);
    if (machine->first_held > held->length / 2) {
        held->length -= machine->first_held;
        memmove(held->data, held->data + machine->first_held, held->length);
        machine->first_held = 0;
    }
    return 0;
}

static bool holds_records(const struct ebpf_machine *machine)
{
    return machine->options->bufpolicy == BUFFER_FILL || machine->options->bufpolicy == BUFFER_RING;
}

int ebpf_machine_take_record(void *context, void *data, size_t size)
{
    struct ebpf_machine *machine = context;
    const struct record_header *header = data;

    (void)size;
    if (header->kind == EBPF_RECORD_FILE_REQUEST)
        ebpf_machine_serve_request(machine, (int)header->pid, (const void *)(header + 1));
    else if (header->kind != EBPF_RECORD_WAKE_UP)
        machine->drain_status =
            holds_records(machine) ? hold(machine, header) : deliver(machine, header);
    /* Printing records may make more, as when write(2) is traced, so a drain takes only the old. */
    return machine->drain_status < 0 || header->timestamp > machine->drain_started ? -EAGAIN : 0;
}

static int drain(struct ebpf_machine *machine, bool delivers_held, struct error *err)
{
    bool halted = machine->control->halted;
    uint64_t drops[DROP_COUNT];

    machine->drain_status = 0;
    machine->drain_started = halted ? UINT64_MAX : clock_from_kernel(CLOCK_MONOTONIC);
    ring_buffer__consume(machine->ring);
    if (machine->held.failed)
        return error_no_memory(err);
    for (;
         delivers_held && machine->drain_status >= 0 && machine->first_held < machine->held.length;
         machine->first_held += held_size(machine))
        machine->drain_status = deliver(machine, machine->held.data + machine->first_held);
    if (machine->drain_status >= 0 && ebpf_machine_table_is_filling(machine))
        machine->drain_status = ebpf_machine_collect(machine, err);

    for (int kind = 0; kind < DROP_COUNT; kind++)
        drops[kind] = load_relaxed(&machine->control->drops[kind]);
    engine_report_drops(machine->sink, drops, machine->reported_drops);
    return machine->drain_status < 0 ? machine->drain_status : 0;
}

int ebpf_machine_drain(struct ebpf_machine *machine, struct error *err)
{
    return drain(machine, machine->control->halted, err);
}

int ebpf_machine_snapshot(struct ebpf_machine *machine, struct error *err)
{
    return drain(machine, machine->options->bufpolicy == BUFFER_RING, err);
}
