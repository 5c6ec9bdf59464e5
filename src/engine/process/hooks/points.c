#include "engine/process/hooks/points.h"

#include <dowse/tracepoint/layout.h>
#include <string.h>

#include "symbols/python.h"
#include "target/ptrace/tracee.h"

/* NULL unless it is a USDT probe. */
static const struct probe_point *find_point(const struct probe *probe, uint64_t address)
{
    for (size_t i = 0; probe->points && i < probe->address_count; i++)
        if (probe->addresses[i] == address)
            return &probe->points[i];
    return NULL;
}

int points_choose_slot(struct tracee *tracee, uint64_t *address, struct error *err)
{
    static const uint8_t unused[] = {DOWSE_TP_SLOT_CODE};
    uint8_t slots[DOWSE_TP_SLOTS][sizeof(unused)];
    int rc = tracee_read(tracee, *address, slots, sizeof(slots), err);

    for (size_t i = 0; rc == 0 && i < DOWSE_TP_SLOTS; i++) {
        if (memcmp(slots[i], unused, sizeof(unused)) == 0) {
            *address += i * sizeof(unused);
            return 0;
        }
    }
    return rc < 0 ? rc
                  : error_set(err, -EBUSY,
                              "%d other tracers are already at an event that the script needs",
                              DOWSE_TP_SLOTS);
}

static int add_if_new(semaphore_list *semaphores, uint64_t semaphore)
{
    for (size_t i = 0; i < semaphores->count; i++)
        if (semaphores->items[i] == semaphore)
            return 0;
    return semaphore ? vector_push(semaphores, semaphore) : 0;
}

int semaphores_add(semaphore_list *semaphores, const struct probe *probe, uint64_t address)
{
    const struct probe_point *point = find_point(probe, address);

    if (!point)
        return 0;
    return add_if_new(semaphores, point->semaphore)
               ?: add_if_new(semaphores, python_extra_semaphore(probe->object, probe->name));
}

int semaphore_adjust(struct tracee *tracee, uint64_t address, int change, struct error *err)
{
    uint16_t count;
    int rc = tracee_read(tracee, address, &count, sizeof(count), err);

    if (rc < 0 || count + change < 0)
        return rc;
    count = (uint16_t)(count + change);
    return tracee_write(tracee, address, &count, sizeof(count), err);
}
