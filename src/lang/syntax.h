/*
 * syntax.h - a clause or an expression as it was written. Type names are already resolved.
 */
#ifndef DOWSE_LANG_SYNTAX_H
#define DOWSE_LANG_SYNTAX_H

#include "lang/text/lexer.h"

/* Each comment lists the node's children. */
enum node_kind {
    NODE_INTEGER,
    NODE_STRING,
    NODE_NAME,
    NODE_AGGREGATION,
    NODE_PREFIX,      /* the operand */
    NODE_POSTFIX,     /* the operand */
    NODE_CHAIN,       /* the first operand, then links; they apply from left to right */
    NODE_LINK,        /* a binary operator's right operand */
    NODE_ASSIGN,      /* the target, the value */
    NODE_CONDITIONAL, /* the condition and both values */
    NODE_CAST,        /* the operand */
    NODE_SIZEOF,      /* the operand, or none and a type */
    NODE_STRINGOF,    /* the operand */
    NODE_OFFSETOF,
    NODE_XLATE,  /* the input */
    NODE_MEMBER, /* what precedes the . or -> */
    NODE_INDEX,  /* what precedes the bracket, then the subscripts */
    NODE_CALL,   /* the arguments */
    NODE_BLOCK,  /* statements */
    NODE_IF,     /* conditions, each followed by its statement; then perhaps the last else */
    NODE_LOOP,   /* the first step, the condition, the later step, the body */
    NODE_BREAK,
    NODE_CONTINUE,
};

struct node {
    enum node_kind kind;
    enum token_kind token; /* its operator */
    enum dif_scope scope;  /* NAME */
    uint32_t count;        /* of its children */
    struct location location;
    struct node *first, *last, *next;
    const struct type *type;
    union {
        const char *text; /* a name, a member, a function or a string */
        uint64_t value;
    };
};

struct description {
    const char *text; /* with its macros expanded */
    struct location location;
    struct probe_description fields; /* all NULL until it is first matched */
    bool names_target;               /* its provider ends in $target */
    bool is_awaited; /* it has matched nothing so far, and may_match_later has allowed that */
    struct description *next;
};

struct clause_syntax {
    struct description *descriptions;
    const struct node *predicate; /* may be NULL */
    const struct node *body;      /* a BLOCK */
    struct lookup *lookups;       /* the types that the traced software was asked for */
};

/* What a declarator declares. */
struct declarator {
    const char *name; /* NULL in an abstract one */
    struct location location;
    const struct type *type;
    struct symbol *keys; /* for name[type, ...]; `type` is then the element's */
    uint32_t key_count;
};

#endif
