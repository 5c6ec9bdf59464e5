/*
 * tsdl_parser.h - what the files of the TSDL front end share.
 *
 * Each function that returns false or NULL has noted a fault in the metadata.
 */
#ifndef DOWSE_TRACE_CTF_TSDL_PARSER_H
#define DOWSE_TRACE_CTF_TSDL_PARSER_H

#include "trace/ctf/model.h"

enum tsdl_token_kind {
    TSDL_END,
    TSDL_WORD,
    TSDL_NUMBER,
    TSDL_QUOTED,
    TSDL_PUNCTUATION /* or any other byte */
};

struct tsdl_token {
    enum tsdl_token_kind kind;
    const char *start;
    size_t length;
};

/* The right side of `name = value`. */
struct tsdl_value {
    const char *text; /* a string, or words joined by dots; NULL for a number */
    __int128 number;
};

/* A type's name. It hides `outer` until its block ends. */
struct tsdl_name {
    const char *name;
    const struct ctf_field *type;
    struct tsdl_name *outer;
    struct tsdl_name *previous; /* the name that was declared before it */
};

struct tsdl_parser {
    struct ctf_metadata *metadata;
    const char *end;
    struct tsdl_token token;
    struct map names;
    struct tsdl_name *latest_name;
    int depth;
    struct text scratch;
    enum ctf_byte_order byte_order; /* the trace's */
};

/* tsdl_tokens.c */
struct tsdl_token tsdl_peek(const struct tsdl_parser *parser);
void tsdl_advance(struct tsdl_parser *parser);
bool tsdl_token_is(struct tsdl_token token, const char *text);
bool tsdl_accept(struct tsdl_parser *parser, const char *text);
bool tsdl_expect(struct tsdl_parser *parser, const char *text);
bool tsdl_unexpected(struct tsdl_parser *parser, const char *wanted);
const char *tsdl_word(struct tsdl_parser *parser);
bool tsdl_value(struct tsdl_parser *parser, struct tsdl_value *out);

/* Each checks the value of the attribute `name`, and converts it. */
bool tsdl_unsigned(struct tsdl_parser *parser, const char *name, struct tsdl_value value,
                   uint64_t *out);
bool tsdl_byte_order(struct tsdl_parser *parser, struct tsdl_value value, enum ctf_byte_order *out);

/* Whether the value is one of the words in `choices`, which spaces separate. */
bool tsdl_is_among(struct tsdl_value value, const char *choices);

/* tsdl_types.c */
struct ctf_field *tsdl_type(struct tsdl_parser *parser);
bool tsdl_starts_declaration(const struct tsdl_parser *parser);
bool tsdl_declaration(struct tsdl_parser *parser);

/* Forgets the names that were declared after `kept`. */
void tsdl_forget_names(struct tsdl_parser *parser, const struct tsdl_name *kept);

/* tsdl_roles.c: once all is parsed, gives fields their roles, and streams their clocks. */
void tsdl_assign_roles(struct ctf_metadata *metadata, enum ctf_byte_order byte_order);

#endif
