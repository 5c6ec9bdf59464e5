/*
 * symbol.h - the names that a script knows, and declaring more.
 */
#ifndef DOWSE_LANG_CHECK_SYMBOL_H
#define DOWSE_LANG_CHECK_SYMBOL_H

#include "base/suggest.h"
#include "lang/syntax.h"
#include "lang/tree.h"

/* symbol.c */

/* Makes the string type and the built-in variables, once the options are final. */
bool symbols_start(struct compiler *compiler);

/* Returns NULL for an unknown name, which is no error. */
struct symbol *symbol_find(const struct compiler *compiler, enum name_space space,
                           const char *name);

/* Adds a symbol, or replaces one. */
struct symbol *symbol_add(struct compiler *compiler, enum name_space space, enum symbol_kind kind,
                          const char *name, struct location location);

/* As symbol_add, but refuses a name that is taken. */
struct symbol *symbol_declare(struct compiler *compiler, enum name_space space,
                              enum symbol_kind kind, const char *name, struct location location);

enum name_space symbol_type_space(enum type_kind kind);

/* Finds a typedef or a tag, asking the oracle for one that the script has not defined. */
const struct type *symbol_find_type(struct compiler *compiler, enum type_kind kind,
                                    const char *name);

/* The same for a name in the text. A type in the probe's own source file wins over a library's. */
const struct type *symbol_find_written_type(struct compiler *compiler, enum type_kind kind,
                                            const char *name, struct location location);

/* Whether the checker itself gives the name its meaning: args, entry and uregs. */
bool symbol_is_special(const char *name);

/* Each returns "; did you mean ...?" or "". */
const char *symbol_suggest(struct compiler *compiler, enum name_space space, const char *name);
const char *symbol_print_suggestions(struct compiler *compiler,
                                     const struct suggestions *suggestions);

/* The same, for a name that another tracer's language has; or NULL. */
const char *symbol_translate(const char *name);

/* Refuses a type that nothing can have, naming the thing as `what`. */
bool symbol_check_storable(struct compiler *compiler, const struct type *type,
                           struct location location, const char *what);

/* declare.c */

bool declare_typedef(struct compiler *compiler, const struct declarator *declarator);
bool declare_enumerator(struct compiler *compiler, const struct type_enumerator *enumerator,
                        struct location location);
bool declare_inline(struct compiler *compiler, const struct declarator *declarator,
                    const struct node *value);

/* Starts a definition, which the caller completes. `tag` may be NULL. */
struct type *declare_tag(struct compiler *compiler, enum type_kind kind, const char *tag,
                         struct location location);

/* The type of that tag, which is incomplete if it is new. */
const struct type *declare_tag_use(struct compiler *compiler, enum type_kind kind, const char *tag,
                                   struct location location);

/* variable.c */

bool check_key_count(struct compiler *compiler, const struct declarator *declarator);
struct symbol *declare_variable(struct compiler *compiler, enum dif_scope scope,
                                const struct declarator *declarator);

/* translator.c. `body` has the output type, and a MEMBER around each member's value. */

bool declare_translator(struct compiler *compiler, const struct declarator *input,
                        const struct node *body);

/* As symbol_suggest; but with no near name in the script, it gives the oracle's advice. */
const char *symbol_advise(struct compiler *compiler, enum type_kind kind, const char *name);

#endif
