/*
 * lexer.h - cuts a source into tokens.
 *
 * The lexer's whole state is a location, so the parser looks ahead by copying one, and reads a
 * probe description by going back to where a token started. A mistake in the text is a token too,
 * and is reported only if the parser reaches it.
 */
#ifndef DOWSE_LANG_TEXT_LEXER_H
#define DOWSE_LANG_TEXT_LEXER_H

#include "lang/compiler.h"

enum token_kind {
    TOKEN_END,
    TOKEN_INVALID,
    TOKEN_WORD, /* an identifier or a keyword */
    TOKEN_AGGREGATION,
    TOKEN_INTEGER,
    TOKEN_STRING,
#define PUNCTUATOR(NAME, spelling, precedence, assigns) TOKEN_##NAME,
#include "lang/text/tokens.def"
#undef PUNCTUATOR
};

struct token {
    enum token_kind kind;
    struct location location;
    uint32_t length;
    const char *text;        /* a name, a string's bytes, or what is wrong with an INVALID one */
    uint64_t value;          /* INTEGER: for a floating-point type, its bits */
    const struct type *type; /* INTEGER */
    bool is_target;          /* INTEGER: it was written $target */
    enum tag tag;            /* INVALID */
};

struct punctuator {
    const char *spelling;
    unsigned precedence;     /* 0 unless it is a binary operator */
    enum token_kind assigns; /* PLUS for +=, ASSIGN for =, and otherwise END */
};

/* For a token of any other kind, all is empty. */
const struct punctuator *lexer_punctuator(enum token_kind kind);

/* Reads the token at or after `at`, and moves past it. */
struct token lexer_next(struct compiler *compiler, struct location *at);

/* The length of the probe description at `text`, or 0. */
size_t lexer_description_length(const char *text);

/* The length of the run of letters, digits and underscores at `text`. */
size_t lexer_name_length(const char *text);

/* Makes `token` INVALID. */
void lexer_reject(struct compiler *compiler, struct token *token, enum tag tag, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));

/* Each fills in `token` from the text at its start, and returns the length read. */
size_t literal_read_number(struct compiler *compiler, const char *text, struct token *token);
size_t literal_read_quoted(struct compiler *compiler, const char *text, struct token *token);
size_t macro_read(struct compiler *compiler, const char *text, struct token *token);

/* Replaces the macro variables in a probe description. */
char *macro_expand(struct compiler *compiler, struct location location, size_t length);

#endif
