/*
 * signature.h - a probe's typed arguments, and where a clause finds each.
 */
#ifndef DOWSE_TYPES_SIGNATURE_H
#define DOWSE_TYPES_SIGNATURE_H

#include "runtime/variable_ids.h"
#include "types/type.h"

struct fetch;

/* Eight bytes that ldga reads. */
struct argument_word {
    enum dif_array array;
    uint32_t index;
};

enum argument_place {
    ARGUMENT_IN_WORDS,     /* the low bytes of `words`, in order */
    ARGUMENT_BEHIND_WORD,  /* in memory, `displacement` bytes past the address in words[0] */
    ARGUMENT_FETCHED,      /* the low bytes of what `fetches` find, in order */
    ARGUMENT_BEHIND_FETCH, /* in memory, at the address that fetches[0] finds */
    ARGUMENT_IN_EVENT,     /* in REGION_EVENT, at `event_offset` */
    /* In REGION_EVENT, at the offset that the 16 bits at `event_offset` give, as for __data_loc. */
    ARGUMENT_LOCATED_IN_EVENT,
    ARGUMENT_CONSTANT, /* always `constant` */
    ARGUMENT_LOST,     /* nowhere: to read it is an error, which gives `loss` */
};

/* An argument in the event whose type is of the kind TYPE_STRING, of any size, is a D string. */
struct argument {
    const char *name; /* may be NULL */
    const struct type *type;
    enum argument_place place;
    const struct argument_word *words;
    const struct fetch *const *fetches;
    uint32_t word_count; /* of either */
    uint32_t event_offset;
    uint64_t lost_bytes; /* a bit for each byte of a struct that was optimised out */
    uint64_t displacement;
    uint64_t constant;
    const char *translated; /* the type that a script sees, through xlate; or NULL */
    const char *loss;       /* a phrase, such as "the compiler optimised it out" */
};

/* What argN means at a site where that is not what the engine finds in the Nth register. */
struct untyped_argument {
    const struct fetch *fetch; /* NULL if it cannot be read */
    const char *loss;          /* then why, as a phrase */
};

enum {
    UNTYPED_ARGUMENTS = 10
};

struct signature {
    const struct argument *numbered; /* args[N] */
    size_t numbered_count;
    const struct argument *named; /* args->name; in a return probe, the entry's arguments */
    size_t named_count;
    bool is_variadic;    /* a function that takes more than these */
    const char *absence; /* why no argument is known, and the cure, as a phrase; or NULL */
    const char *format;  /* whole lines that -lv prints after the arguments; or NULL */
    const char *print;   /* a print format in tracefs syntax that needs only the fields; or NULL */

    /* Each may be NULL, and then the engine's values hold. They are used even with an `absence`. */
    const struct untyped_argument *untyped;       /* arg0 to arg9 */
    const struct untyped_argument *entry_untyped; /* entry->arg0 to entry->arg5 */

    /* For a probe whose empty clause prints REGION_EVENT, as one line. The bytes are untrusted. */
    uint32_t event_size; /* how much of it to record; 0 for all, however much that is */
    void (*print_event)(const struct signature *signature, const void *event, size_t size,
                        struct text *out);
};

#endif
