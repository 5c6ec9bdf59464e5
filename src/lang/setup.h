/*
 * setup.h - what the compiler is given, and the enablings that it gives back.
 */
#ifndef DOWSE_LANG_SETUP_H
#define DOWSE_LANG_SETUP_H

#include "base/error.h"
#include "base/options.h"
#include "dif/program.h"
#include "providers/catalog.h"
#include "types/type.h"

struct fetch;

enum {
    SCRIPT_MAX_SIZE = 4 << 20,
    SCRIPT_MAX_NESTING = 1000
};

/* Which part a description's last field is: -n and -s, -f, -m, -P or -i. */
enum script_specifier {
    SCRIPT_BY_NAME,
    SCRIPT_BY_FUNCTION,
    SCRIPT_BY_MODULE,
    SCRIPT_BY_PROVIDER,
    SCRIPT_BY_ID,
};

struct script_source {
    const char *file; /* NULL for text from the command line */
    const char *text;
    size_t length;
    enum script_specifier specifier;
};

/* The answer to one of the oracle's questions, in a form that can be kept for a replay. */
struct script_fact {
    const char *question; /* a word, such as "struct" or "symbol" */
    const char *name;
    const struct type *type; /* NULL if the name is not known */
    uint64_t value;
    const struct fetch *base; /* as for find_symbol */
};

/*
 * What the traced software says of itself. The compiler asks only when a script needs an answer.
 * Any callback may be NULL. Each leaves *out NULL where it knows nothing; answers outlive the
 * script. `probe` is one that the clause in hand is for, or NULL: its view of a name comes first.
 */
struct script_oracle {
    void *context;
    /* `kind` is TYPE_STRUCT, TYPE_UNION, TYPE_ENUM or TYPE_TYPEDEF. A name may be module`name. */
    int (*find_type)(void *context, const struct probe *probe, enum type_kind kind,
                     const char *name, const struct type **out, struct error *err);
    int (*find_enumerator)(void *context, const struct probe *probe, const char *name,
                           const struct type **out, uint64_t *value, struct error *err);
    /* `name` is spelled `name or module`name. Its type is void if only its address is known.
     * A thread-local variable's address counts from what *base fetches. */
    int (*find_symbol)(void *context, const struct probe *probe, const char *name,
                       const struct type **out, uint64_t *address, const struct fetch **base,
                       struct error *err);
    /* Looks only in the probe's own source file. `kind` is TYPE_VOID for an enumerator. */
    int (*find_nearby)(void *context, const struct probe *probe, enum type_kind kind,
                       const char *name, const struct type **out, uint64_t *value,
                       struct error *err);
    /* Appends the expression for a name that a library leaves to the machine, or nothing. */
    void (*define)(void *context, const char *name, struct text *out);
    /*
     * Appends "; " and advice on a name that was not found, or nothing. `kind` is as for find_type,
     * or TYPE_VOID for the name of a value.
     */
    void (*advise)(void *context, const struct probe *probe, enum type_kind kind, const char *name,
                   struct text *out);
    /* Comes before each question. Returns true if it has completed the fact, which settles it. */
    bool (*recall)(void *context, const struct probe *probe, struct script_fact *fact);
    /* Follows each answer. */
    void (*remember)(void *context, const struct probe *probe, const struct script_fact *fact);
    /* Tells the user something about the probes that the script has matched. */
    void (*notice)(void *context, const char *message);
};

/* Appends the statements that a clause with an empty body has at this probe. */
typedef int script_body_filler(const struct probe *probe, struct text *out, struct error *err);

struct script_setup {
    const struct script_source *sources; /* they share variables, and run in this order */
    size_t source_count;
    const char *const *arguments; /* $0, $1 and so on */
    size_t argument_count;
    int target;               /* $target; 0 for none */
    const int *later_targets; /* in a replay of several runs, the $target of each other run */
    size_t later_target_count;
    struct options *options; /* pragmas change them */
    struct catalog *catalog;
    struct script_oracle oracle;

    script_body_filler *fill_body;       /* may be NULL */
    script_body_filler *fill_table_body; /* in its place if oformat is sqlite; may be NULL */
    bool always_records; /* every clause leaves a record whenever its predicate holds */
    bool keeps_reads;    /* for a recording: see dif/reads.h */

    /* May be NULL. Whether a description that matches nothing yet is allowed, as under -Z. */
    bool (*may_match_later)(void *context, const struct probe_description *description,
                            bool names_target);
    void *context;
};

/* A clause at a probe. Its id (`epid`) is its index plus one. */
struct enabling {
    const struct probe *probe;
    const struct dif_object *object;
    size_t source;
    bool uses_args; /* or anything else of the probe's signature but where argN is */
};

#endif
