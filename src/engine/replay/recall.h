/*
 * recall.h - answers a clause's reads from what was recorded of its firing (dif/reads.h).
 *
 * Memory is found by address, so a script may read less than the recorded one did, or in another
 * order. Where the same thing was read twice, the answers come in the recorded order. A read that
 * faulted live faults in the same way, and one that was never made is FAULT_NOT_RECORDED.
 */
#ifndef DOWSE_ENGINE_REPLAY_RECALL_H
#define DOWSE_ENGINE_REPLAY_RECALL_H

#include "base/vector.h"
#include "dif/reads.h"
#include "runtime/firing.h"

/* Keeps the address spaces of several recordings apart. Marking one again takes the mark off. */
static inline uint32_t recall_mark_space(uint32_t space, uint32_t recording)
{
    return space ^ recording * UINT32_C(0x9e3779b1);
}

/* One entry of a journal. */
struct recalled {
    struct dif_journal_entry entry;
    const uint8_t *data;
};

/* Zero it, then set the program. */
struct recall {
    const struct dif_program *program;
    bool time_passes;
    uint32_t strsize; /* that the recordings were made with */

    /* The firing. */
    const struct dif_inputs *inputs; /* NULL unless its event holds reads */
    const uint8_t *fields;
    uint32_t recording;
    const char *text;
    VECTOR(struct recalled) journal;
    size_t next; /* the entry after the last that was used */
};

/* Has the firing's interpreted clauses ask the recall, until this is called for another. */
void recall_attach(struct recall *recall, struct firing *firing);

/* Starts a firing of which nothing is known. */
static inline void recall_forget(struct recall *recall)
{
    recall->inputs = NULL;
    recall->journal.count = recall->next = 0;
}

/*
 * Starts one from the packed fields of an event that holds reads, and sets its arguments and event.
 * Fills in `entry` and the process's name where those were read. Returns 0 or -ENOMEM.
 */
int recall_enter(struct recall *recall, const struct dif_inputs *inputs, const uint8_t *packed,
                 struct firing *firing, struct entry_values *entry, char *execname);

/* The size of such fields. */
size_t recall_measure(const struct dif_inputs *inputs, const uint8_t *packed);

/* Adds the string that was at an address. It is borrowed. Returns 0 or -ENOMEM. */
int recall_add_text(struct recall *recall, uint64_t address, const char *text);

void recall_release(struct recall *recall);

#endif
