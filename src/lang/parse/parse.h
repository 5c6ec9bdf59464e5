/*
 * parse.h - reads a source, one clause at a time.
 */
#ifndef DOWSE_LANG_PARSE_PARSE_H
#define DOWSE_LANG_PARSE_PARSE_H

#include "lang/syntax.h"

struct parser {
    struct compiler *compiler;
    struct token token;   /* the next one to be used */
    struct location rest; /* the text after it */
    unsigned depth;
    unsigned loop_depth;
    bool in_predicate;
};

struct parser parser_start(struct compiler *compiler, const struct source *source);

/* Acts on the declarations before the next clause. Returns NULL at the end too. */
struct clause_syntax *parse_next_clause(struct parser *parser);

/* Reads a clause once more, so that its types are those that `probe` sees. */
struct clause_syntax *parse_clause_again(struct compiler *compiler,
                                         const struct clause_syntax *clause,
                                         const struct probe *probe);

/* Reads a type as a cast spells it, from one of dowse's own tables. */
const struct type *parse_type_text(struct compiler *compiler, const char *text);

/* Reads an expression that dowse itself has written. The text lives as long as the script. */
const struct node *parse_expression_text(struct compiler *compiler, const char *text);

#endif
