/*
 * lookup.h - asks what the traced software means by a name, and notes what each clause asked.
 *
 * Two source files may mean different things by one name. So a clause's questions are asked again
 * at each of its probes, and it is compiled once for each set of answers.
 */
#ifndef DOWSE_LANG_LOOKUP_H
#define DOWSE_LANG_LOOKUP_H

#include "lang/compiler.h"

enum lookup_kind {
    LOOKUP_TYPE,
    LOOKUP_ENUMERATOR,
    LOOKUP_SYMBOL,
    LOOKUP_NEARBY, /* a type, or for TYPE_VOID an enumerator, in the probe's own source file */
    LOOKUP_ERRNO,  /* an int at this offset from the thread pointer, or a long that holds the offset
                    */
    LOOKUP_PYTHON, /* "runtime" or "version", of the probe's process or else of the target */
};

struct lookup {
    enum lookup_kind kind;
    enum type_kind type_kind;
    const char *name; /* lives as long as the script */
    struct lookup *next;
};

struct answer {
    const struct type *type;  /* NULL if the name is not known */
    uint64_t value;           /* an enumerator's value, or a symbol's address */
    const struct fetch *base; /* what a thread-local symbol's address counts from; or NULL */
};

/* Whether errno is the C library's at this probe, which may be NULL, and not a system call's. */
bool probe_has_program_errno(const struct probe *probe);

/* Asks at the probe of the clause in hand. Returns what the oracle does, with its message. */
int lookup_ask(struct compiler *compiler, struct lookup question, struct answer *out,
               struct error *err);

/* Appends what the questions' answers are at a probe, as bytes to compare. */
void lookup_append_answers(const struct compiler *compiler, const struct lookup *questions,
                           const struct probe *probe, struct text *out);

#endif
