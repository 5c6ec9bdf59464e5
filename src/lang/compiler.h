/*
 * compiler.h - the state that the compiler's passes share, and how they fail.
 *
 * text/ reads sources and cuts them into tokens. parse/ builds syntax trees, and acts on each
 * declaration as it meets it. check/ turns a syntax tree into a typed one, and generate/ turns that
 * into DIF.
 *
 * The first error ends compilation. A function that meets one records it here and returns NULL or
 * false; functions that build trees take NULL for an operand and pass it on.
 */
#ifndef DOWSE_LANG_COMPILER_H
#define DOWSE_LANG_COMPILER_H

#include "base/map.h"
#include "lang/setup.h"

enum tag {
#define TAG(name) D_##name,
#include "lang/tags.def"
#undef TAG
};

enum source_kind {
    SOURCE_SCRIPT,
    SOURCE_LIBRARY,    /* from -L */
    SOURCE_PREDEFINED, /* part of dowse; a script may reuse its names */
};

struct source {
    enum source_kind kind;
    const char *file; /* NULL for text from the command line */
    const char *text; /* ends at its first NUL */
    bool asks_quiet;  /* its #! line has -q */
};

/* A zeroed location is nowhere in particular. */
struct location {
    const struct source *source;
    uint32_t offset;
    uint32_t line;
};

/* Where a pointer is known to point. */
enum provenance {
    PROVENANCE_UNKNOWN,
    PROVENANCE_SCRATCH, /* alloca() or copyin() */
    PROVENANCE_FIXED,   /* a constant address */
    PROVENANCE_EITHER,  /* both bits */
};

enum symbol_kind {
    SYMBOL_TYPE,
    SYMBOL_BUILTIN,
    SYMBOL_VARIABLE,
    SYMBOL_INLINE, /* enumerators too */
    SYMBOL_PARAMETER,
};

struct symbol {
    enum symbol_kind kind;
    const char *name;
    const struct type *type;
    struct symbol *hidden; /* the predefined one that it replaced, or NULL */
    bool yields;           /* a script's own use of the name replaces it */

    enum dif_scope scope;           /* VARIABLE */
    uint32_t id;                    /* BUILTIN, VARIABLE */
    enum provenance provenance;     /* VARIABLE: of what it has been assigned */
    const struct type *first_type;  /* VARIABLE: of its first value; NULL if it was declared */
    struct type *forward;           /* TYPE: a tagged type that is still to be defined */
    const struct node *definition;  /* INLINE */
    const struct expr *body;        /* INLINE: NULL until the definition has been checked */
    const struct type *enumeration; /* INLINE: the enum that it is an enumerator of, or NULL */
    uint32_t slot; /* PARAMETER: where the generator has put its value, in REGION_TEMPORARY */

    /* An associative array's keys, or an inline's parameters. */
    struct symbol *keys;
    uint32_t key_count;
};

/* C keeps these apart, and so does D. The first three are in the order of enum dif_scope. */
enum name_space {
    NAMES_GLOBAL,
    NAMES_THREAD,
    NAMES_LOCAL,
    NAMES_TYPEDEF,
    NAMES_STRUCT,
    NAMES_UNION,
    NAMES_ENUM,
    NAMES_AGGREGATION,
    NAMES_COUNT
};

/* What the checker knows of the clause, inline or translator that it is in. */
struct context {
    struct symbol *parameters;
    uint32_t parameter_count;
    const struct probe *probe;    /* NULL where there is none to ask about args */
    bool is_predefined;           /* it sees none of the script's names */
    const char *chosen_member;    /* that is about to be taken from an argument, or NULL */
    const struct node *addressed; /* the latest operand of & */
    const struct node *indexed;   /* what precedes the latest [ */
    bool uses_args;               /* or anything else from the probe's signature */
    bool reads_untyped;           /* argN or entry->argN */
    bool may_lack_names;   /* an unknown variable is not the last word, and needs no message */
    unsigned actions_seen; /* a set of enum action_class */

    /* The operand in hand is joined with a value of this enumeration, or with errno. */
    const struct type *enumeration;
    bool means_library;
};

/* What earlier passes learnt of the variables that have no declaration: see check/inference.c. */
struct inference {
    struct map needs[DIF_SCOPE_LOCAL + 1];
    unsigned pass;
    bool has_changed; /* in this pass, so another is needed */
    bool is_final;    /* the variables are in use */
};

struct compiler {
    struct script_setup setup;
    struct dif_program program;
    struct arena arena;  /* lives as long as the script */
    struct arena *trees; /* where typed trees go */
    struct context context;
    struct description *parsed_descriptions; /* of the clause being parsed, or NULL */
    enum script_specifier parsed_specifier;
    struct lookup **lookups; /* where the clause in hand keeps its list, or NULL */
    struct inference inference;
    bool may_defer;      /* a later clause may assign a variable that is unknown now */
    bool lacks_variable; /* the error is that one is */

    struct map names[NAMES_COUNT]; /* to struct symbol */
    struct map translators;        /* from an output type's address */
    struct map members;            /* of large structs: see find_member */
    struct map updates;
    struct map literals;
    struct map spelled_types; /* from the text of a built-in's type */
    struct map value_names;   /* that the script has used as values, and so are no types */
    const struct type *string_type;
    bool has_several_probes; /* the clause in hand, not counting the sites of one probe */
    bool *arguments_used;
    size_t instruction_count;

    /* The first destructive action. */
    const char *destructive;
    struct location destructive_location;

    struct error *err;
    int status; /* 0, or a negative errno once something has failed */
    enum tag tag;
};

void compiler_report(struct compiler *compiler, struct location location, enum tag tag,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Record an error, and yield NULL or false. */
#define compiler_fail(...) (compiler_report(__VA_ARGS__), NULL)
#define compiler_refuse(...) (compiler_report(__VA_ARGS__), false)

/* As compiler_report, with a tag that another folder chose. */
void compiler_report_tagged(struct compiler *compiler, struct location location, const char *tag,
                            const char *message);

/* Forgets an error in the script, but no other failure. Returns whether all is well now. */
bool compiler_forgive(struct compiler *compiler);

/* Takes the result of a call that was given compiler->err. Returns whether it succeeded. */
bool compiler_accept(struct compiler *compiler, int rc);

/* Take the result of an allocation, or of growing a container, and record a lack of memory. */
void *compiler_keep(struct compiler *compiler, const void *allocation);
bool compiler_grew(struct compiler *compiler, int rc);

/* Zeroed memory that lives as long as the script. */
void *compiler_alloc(struct compiler *compiler, size_t count, size_t size);

/* A type's name, for a message. Never NULL. */
const char *compiler_spell(struct compiler *compiler, const struct type *type);

#endif
