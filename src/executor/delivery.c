#include "executor/delivery.h"

#include <string.h>

#include "runtime/shared.h"

int engine_deliver(const struct engine_sink *sink, const struct record_header *header,
                   const void *body, const char *execname)
{
    struct fault_record fault;

    if (header->kind != RECORD_FAULT)
        return sink->record(sink->context, &(struct record){header->epid, header->cpu, header->pid,
                                                            header->tid, header->timestamp, body,
                                                            header->size - sizeof(*header),
                                                            header->kind == RECORD_COMPACT,
                                                            execname, header->serial});
    memcpy(&fault, body, sizeof(fault));
    return sink->fault(sink->context,
                       &(struct fault_report){header->epid, (enum fault)fault.fault,
                                              fault.instruction, fault.value, header->timestamp});
}

void engine_report_drops(const struct engine_sink *sink, const uint64_t totals[DROP_COUNT],
                         uint64_t reported[DROP_COUNT])
{
    for (int kind = 0; kind < DROP_COUNT; kind++) {
        if (totals[kind] > reported[kind])
            sink->drops(sink->context, (enum drop)kind, totals[kind] - reported[kind]);
        reported[kind] = totals[kind];
    }
}

enum engine_state engine_state_of(uint64_t stop, int *exit_status)
{
    if (stop >> 32 != STOP_EXIT)
        return stop ? ENGINE_FINISHED : ENGINE_RUNNING;
    *exit_status = (int)(uint32_t)stop;
    return ENGINE_EXITED;
}
