/*
 * reads.h - makes clauses keep what they read of the program, so that a replay can run them again.
 *
 * A probe that has such clauses gets one more, its epilogue, which makes one record of the firing.
 * Values that stay the same throughout a firing, such as arg0 or uid, are that record's fields.
 * Anything else is added to a journal as it is read: memory, stacks, and the results of calls such
 * as rand(). The journal lies above every clause's temporaries, and its state is in clause-local
 * variables, so it outlasts a false predicate, a fault and a speculation. All of this is plain DIF,
 * which every back end runs.
 *
 * A firing leaves no record if each of its clauses had a false predicate and changed nothing.
 */
#ifndef DOWSE_DIF_READS_H
#define DOWSE_DIF_READS_H

#include "base/error.h"
#include "base/map.h"
#include "dif/program.h"

/* The kinds that go in a journal, and their numbers, are part of the recording format. */
enum dif_read_kind {
    DIF_READ_NOTHING, /* that a replay does not know anyway */
    DIF_READ_MEMORY,  /* the key is the address, and the extra word the size */
    DIF_READ_STRING,  /* the key is the address, and the extra word the most characters */
    DIF_READ_VALUE,   /* a variable that may change or fault; or an array, whose index is the key */
    DIF_READ_CALL,    /* the key and the extra word are the first two arguments */
    DIF_READ_FIELD,   /* a variable that is a field of the record */
};

enum {
    DIF_READ_FAULTED = 0x80,
    DIF_READ_ARRAY = 0x10000, /* added to an array's number, to tell it from a variable's id */
    DIF_NO_OPERAND = -1,
};

/* The data follows, padded to whole words. A string's has its NUL, and a NULL string has none. */
struct dif_journal_entry {
    uint32_t tag; /* the kind, perhaps DIF_READ_FAULTED, and from bit 8 on the name */
    uint32_t size;
    uint64_t key;
    uint64_t extra;
};

/* What an instruction reads. Operands are counted as dif_execute gets them. */
struct dif_read {
    enum dif_read_kind kind;
    uint32_t name; /* a variable's id, an array's number, or a hash of a subroutine's name */
    int key;
    int extra;
    int64_t addend; /* to that operand, or to 0, gives the extra word */
    int data;       /* has the data's address afterwards; or else the result stands for it */
    enum builtin_kind
        result; /* INTEGER for a word, or POINTER for as many bytes as the extra says */
};

static inline uint32_t dif_read_tag(const struct dif_read *read)
{
    return read->name << 8 | read->kind;
}

/* `time_passes` is what dif_time_passes gives. */
struct dif_read dif_read_of(const struct dif_program *program, uint32_t word, bool time_passes);

/* Whether `timestamp` can change within a firing, as it does after chill(). */
bool dif_time_passes(const struct dif_program *program);

enum {
    DIF_MOST_INPUTS = 60
};

/* What some clauses read. It has no padding, so that it can be a key. */
struct dif_inputs {
    uint16_t fields[DIF_MOST_INPUTS]; /* the ids of variables, ascending */
    uint8_t field_count;
    bool has_entry;   /* a byte after the fields says whether those of entry-> are known */
    bool has_event;   /* then come the bytes of REGION_EVENT, as ENCODE_EVENT has them */
    bool has_journal; /* then a struct frames of its words, whose `space` is 1 if it overflowed */
    bool has_text;    /* the recorder adds the event's text, as a clause with no body prints it */
    bool exits;
    bool is_always_kept;
    bool predicate_has_effects;
};

/*
 * Adds what a verified object reads. Of a body that dowse gave it, which a replay will not run,
 * that is nothing.
 */
int dif_inputs_add(struct dif_inputs *inputs, const struct dif_program *program,
                   const struct dif_object *object, bool time_passes);

void dif_inputs_merge(struct dif_inputs *inputs, const struct dif_inputs *more);
bool dif_inputs_have(const struct dif_inputs *inputs, unsigned variable);

static inline bool dif_is_entry_variable(unsigned id)
{
    return id >= VARIABLE_ENTRY_TIMESTAMP && id <= VARIABLE_ENTRY_ARG5;
}

/* The bytes that a variable takes in an epilogue's record. */
static inline uint32_t dif_field_size_of(unsigned variable)
{
    return variable == VARIABLE_EXECNAME ? 2 * sizeof(uint64_t) : sizeof(uint64_t);
}

/* Makes the objects, and shares them between probes. Set the first two. */
struct dif_keeper {
    struct dif_program *program;
    struct arena *arena;

    bool is_started;
    bool time_passes;
    bool some_clause_exits;
    uint32_t first_variable; /* the id of the first of the journal's own */
    uint32_t journal;        /* its offset in REGION_TEMPORARY */
    uint32_t journal_size;
    struct map objects;

    bool has_error_clauses; /* these two are for its user */
    struct dif_inputs error_inputs;
};

/*
 * Sets room aside, before an engine lays the program out. `most` limits the journal, and with
 * `expects_more` it is ready for clauses that have yet to be compiled.
 */
int dif_keeper_start(struct dif_keeper *keeper, uint32_t most, bool expects_more,
                     struct error *err);

/*
 * Gives the object to run in place of a verified one. Its exit() takes effect in the epilogue, and
 * with `obeys_exit` it does not run if an earlier clause of the firing has called that.
 */
int dif_keep_reads(struct dif_keeper *keeper, const struct dif_object *object, bool obeys_exit,
                   const struct dif_object **out, struct error *err);

int dif_make_epilogue(struct dif_keeper *keeper, const struct dif_inputs *inputs,
                      const struct dif_object **out, struct error *err);

void dif_keeper_release(struct dif_keeper *keeper);

#endif
