/*
 * check.h - what the checker's files share. The checker never changes a syntax tree.
 */
#ifndef DOWSE_LANG_CHECK_CHECK_H
#define DOWSE_LANG_CHECK_CHECK_H

#include "lang/check/symbol.h"
#include "types/signature.h"

/* clause.c */

/* `probe` is one of those that the clause is for, or NULL. The trees go in compiler->trees. */
bool check_clause(struct compiler *compiler, const struct clause_syntax *syntax,
                  const struct probe *probe, struct clause *out);

enum action_class {
    ACTION_RECORDS = 1 << 0,
    ACTION_AGGREGATES = 1 << 1,
    ACTION_DESTROYS = 1 << 2,
    ACTION_EXITS = 1 << 3,
    ACTION_SPECULATES = 1 << 4,
    ACTION_COMMITS = 1 << 5,
};

/* Refuses an action that may not follow those before it in the clause. */
bool check_action_order(struct compiler *compiler, const struct node *node, unsigned classes);

/* expression.c */

struct expr *check_expression(struct compiler *compiler, const struct node *node);

/* Refuses what cannot be evaluated even for its effects. */
struct expr *check_has_value(struct compiler *compiler, struct expr *expr);

/*
 * Checks what a constant condition rules out, for the variables that it declares. An error in it is
 * none, and yields NULL.
 */
typedef struct expr *node_checker(struct compiler *compiler, const struct node *node);
struct expr *check_dead(struct compiler *compiler, const struct node *node, node_checker *check);

/* An expression that is tested against zero. `what` names it in the error. */
struct expr *check_truth(struct compiler *compiler, struct expr *expr, enum tag tag,
                         const char *what);

/* declare.c */

/*
 * Checks the value of an inline or of a translator's member, apart from any clause, and lets
 * `finish` convert it. Those of dowse's own libraries are checked when they are first used, so they
 * may name types that are costly to load, or that this system lacks.
 */
typedef struct expr *definition_finisher(struct compiler *compiler, struct expr *value,
                                         const void *context);
struct expr *check_definition(struct compiler *compiler, const struct node *value,
                              struct symbol *parameters, uint32_t parameter_count,
                              definition_finisher *finish, const void *context);

/* Gives the inline its body, if it has none yet. */
bool check_inline(struct compiler *compiler, struct symbol *symbol);

/* any.c */

/* Adds two operands to a call: the description of the argument's type, then the argument. */
struct expr *add_any_argument(struct compiler *compiler, struct expr *call,
                              const struct node *node);

/* convert.c */

/* An array as a pointer to its first element. Anything else is unchanged. */
struct expr *decay(struct compiler *compiler, struct expr *expr);

/* Between scalars, or from something held by reference to its address. */
struct expr *convert(struct compiler *compiler, struct expr *expr, const struct type *type);

/* From a string, an array, an address, or a struct that holds text. */
struct expr *convert_to_string(struct compiler *compiler, struct expr *expr);

/* C's integer promotions, and its usual arithmetic conversions. */
const struct type *promoted_type(const struct expr *expr);
const struct type *common_type(const struct expr *left, const struct expr *right);

/* Whether it can be assigned to the type; and then converting it so. */
bool can_coerce(const struct expr *expr, const struct type *type);
struct expr *coerce(struct compiler *compiler, struct expr *expr, const struct type *type);

struct expr *check_cast(struct compiler *compiler, const struct node *node);
struct expr *check_stringof(struct compiler *compiler, const struct node *node);

/* real.c. Of two operands, one is floating and the other is any number. */

struct expr *convert_real(struct compiler *compiler, struct expr *expr, const struct type *type);
const struct type *common_real_type(const struct expr *left, const struct expr *right);
struct expr *check_real_arithmetic(struct compiler *compiler, enum token_kind token,
                                   struct expr *left, struct expr *right, struct location location);
struct expr *compare_reals(struct compiler *compiler, enum token_kind token, struct expr *left,
                           struct expr *right);
struct expr *negate_real(struct compiler *compiler, struct expr *real);

/* Whether it is not zero, as an int. */
struct expr *test_real(struct compiler *compiler, struct expr *real);

/* text.c */

/* Whether it is a struct of text_types.def, or a reference to one. */
bool is_text_object(const struct type *type);

/* Whether it becomes a string where one is needed: that, a pointer to one, or as for is_text. */
bool holds_text(const struct type *type);

/* The string in such a struct, or behind a pointer to one. */
struct expr *read_text_object(struct compiler *compiler, struct expr *object);

/* The name of an enumeration's value, or its digits if it has none. */
struct expr *name_enumerator(struct compiler *compiler, struct expr *value);

/* inference.c */

/* The type for a new variable whose first value has the type `first`. */
const struct type *inferred_type(const struct compiler *compiler, const struct node *name,
                                 const struct type *first);

/* Notes `target = value`, or with another token, `target = target token value`. */
bool infer_from_store(struct compiler *compiler, const struct expr *target, enum token_kind token,
                      const struct expr *value);

/* Notes a store of a value whose type waits for a probe. */
void infer_from_unknown(struct compiler *compiler, const struct node *target);

/* operator.c */

struct expr *make_comparison(struct compiler *compiler, enum token_kind token, struct expr *left,
                             struct expr *right);
struct expr *compare_with_zero(struct compiler *compiler, enum token_kind token, struct expr *expr);

/* Checks a value that is joined with `other`, whose enumeration then has first claim on names. */
struct expr *check_beside(struct compiler *compiler, const struct node *node,
                          const struct expr *other);

/* The size of what a pointer or a string steps over, or 0 if it cannot. */
uint64_t stride(struct compiler *compiler, const struct expr *expr);

struct expr *check_chain(struct compiler *compiler, const struct node *node);
struct expr *check_arithmetic(struct compiler *compiler, enum token_kind token, struct expr *left,
                              struct expr *right, struct location location);
struct expr *check_unary_arithmetic(struct compiler *compiler, const struct node *node);
struct expr *check_conditional(struct compiler *compiler, const struct node *node);

/* Checks `left operator right`, and returns the STEP that applies to `left` once it has its type.
 */
struct expr *check_step(struct compiler *compiler, enum token_kind token, const struct expr *left,
                        struct expr *right, struct location location);

/* assign.c */

struct expr *check_assign(struct compiler *compiler, const struct node *node);
struct expr *check_increment(struct compiler *compiler, const struct node *node);

/* Converts a value to be stored as `type`. A string may fill an array, and 0 may clear a struct. */
struct expr *check_stored_value(struct compiler *compiler, const struct type *type,
                                struct expr *value, enum tag tag, struct location location);

/* name.c */

/* A nameless parameter for a BIND, which lets a value be used twice. */
struct symbol *make_parameter(struct compiler *compiler, const struct type *type);

struct expr *refer(struct compiler *compiler, enum expr_kind kind, struct symbol *symbol,
                   struct location location);
struct expr *check_name(struct compiler *compiler, const struct node *node);
struct expr *check_builtin_variable(struct compiler *compiler, enum variable_id id,
                                    struct location location);

/* Checks the subscripts of an INDEX whose first child names an associative or an inline array. */
struct expr *check_element(struct compiler *compiler, struct symbol *array,
                           const struct node *node);

/* The name as it is written, with any self-> or this->. */
const char *name_spelling(struct compiler *compiler, const struct node *node);

/* probe_data.c */

/* *out is NULL where the probe's arguments are not known. */
bool find_signature(struct compiler *compiler, const struct probe *probe,
                    const struct signature **out);

/* An unsigned long. NULL for `fetch` counts as a lack of memory. */
struct expr *make_fetch(struct compiler *compiler, const struct fetch *fetch,
                        struct location location);

/* The probe's four names, for a message. */
const char *probe_title(struct compiler *compiler, const struct probe *probe);

/* Whether the node is args[N], args->name, entry->name or uregs[N]; and checking one that is. */
bool names_probe_data(const struct compiler *compiler, const struct node *node);

/* The probe's signature, if `body` is empty and so prints the probe's event; otherwise NULL. */
const struct signature *find_event_printer(struct compiler *compiler, const struct node *body,
                                           const struct probe *probe);

/* The body that an empty clause has at a probe whose signature prints its event. */
struct expr *check_event_printing(struct compiler *compiler, const struct node *body,
                                  const struct signature *signature);
struct expr *check_probe_data(struct compiler *compiler, const struct node *node);

/* access.c */

struct expr *make_member(struct compiler *compiler, struct expr *record,
                         const struct type_member *member);
struct expr *check_member(struct compiler *compiler, const struct node *node);
struct expr *check_index(struct compiler *compiler, const struct node *node);
struct expr *check_dereference(struct compiler *compiler, struct expr *pointer);
struct expr *check_address(struct compiler *compiler, struct expr *operand);
struct expr *check_sizeof(struct compiler *compiler, const struct node *node);
struct expr *check_offsetof(struct compiler *compiler, const struct node *node);

/* A struct that one part of a program only names may be defined in another. */
const struct type *completed_type(struct compiler *compiler, const struct type *type);

/* member.c */

/* The member that a MEMBER node names. */
struct expr *select_member(struct compiler *compiler, struct expr *record, const struct node *node);

/* Finds the member that a MEMBER or an OFFSETOF names, which must have a fixed offset. */
bool find_member(struct compiler *compiler, const struct type *record, const struct node *node,
                 enum tag tag, struct type_member *out);

/* translator.c */

struct expr *make_translation(struct compiler *compiler, const struct translator *translator,
                              const struct type *type, struct expr *input);

/* Makes a translation stand for the whole struct, rather than for a pointer to it. */
struct expr *translate_whole(struct compiler *compiler, struct expr *translation);

struct expr *translate_to(struct compiler *compiler, const struct type *type, struct expr *input,
                          struct location location);
struct expr *check_xlate(struct compiler *compiler, const struct node *node);
struct expr *check_translated_member(struct compiler *compiler, struct expr *translation,
                                     const struct type_member *member, struct location location);

/* field.c */

/* How a value of the type is recorded. */
struct dif_field field_describe(const struct type *type);

/* The type of `count` frames, which are shown as the field's `kind` says. */
const struct type *frames_type(struct compiler *compiler, enum dif_field_kind kind, uint32_t count);

/* What a key of the type is kept as: an array of plain char, or a text object, is a string. */
const struct type *key_type(const struct compiler *compiler, const struct type *type);

/* Checks a key of an aggregation or an associative array. */
struct expr *check_key(struct compiler *compiler, const struct node *node);

/* Whether keys of these two types can be in one position. */
bool keys_agree(const struct type *left, const struct type *right);

/* The fields of a RECORD or an AGGREGATE, as its operands are added. */
struct field_list {
    struct expr *owner; /* NULL once something has failed */
    struct dif_field *items;
    uint32_t count;
};

struct field_list fields_start(struct compiler *compiler, enum expr_kind kind,
                               const struct node *node);
void fields_add(struct compiler *compiler, struct field_list *list, struct expr *value);

/* As fields_add, but a literal or a probe's name is not copied when the probe fires. */
void fields_add_briefly(struct compiler *compiler, struct field_list *list, struct expr *value);

/* call.c */

struct expr *check_call(struct compiler *compiler, const struct node *node);
bool is_function(const struct compiler *compiler, const char *name);
void report_unknown_function(struct compiler *compiler, const struct node *node);
bool check_argument_count(struct compiler *compiler, const struct node *call, uint32_t least,
                          uint32_t most);

/* What must have a value. An action is void at once, so that is the error and not one inside it. */
struct expr *check_operand(struct compiler *compiler, const struct node *node);

/* A call's argument, counted from 0, as the type. */
struct expr *check_argument(struct compiler *compiler, const struct node *call, uint32_t position,
                            const struct type *type);

/* Reports that an argument is not what is `wanted`, and returns NULL. */
struct expr *wrong_argument(struct compiler *compiler, const struct node *call, uint32_t position,
                            enum tag tag, const char *wanted, const struct expr *given);

/* The syntax of a call's argument. */
const struct node *call_argument(const struct node *call, uint32_t position);

/* action.c: the functions that the compiler itself knows */

struct action {
    const char *name;
    uint32_t least, most; /* arguments */
    struct expr *(*check)(struct compiler *compiler, const struct node *call, unsigned variant);
    unsigned variant;
    unsigned classes; /* a set of enum action_class */
};

/* Returns NULL past the last. */
const struct action *action_get(size_t index);

/* Completes a RECORD. `action` gives all but its fields. */
struct expr *finish_record(struct compiler *compiler, const struct field_list *list,
                           struct dif_action action);

struct expr *record_value(struct compiler *compiler, const struct node *node, struct expr *value);

/* The first `size` bytes at an address. */
struct expr *copy_bytes(struct compiler *compiler, struct expr *address, uint64_t size);

/* frames.c, print.c and show.c: checks for action.c's table */

struct expr *check_print(struct compiler *compiler, const struct node *call, unsigned unused);
struct expr *check_stack(struct compiler *compiler, const struct node *call, unsigned is_user);
struct expr *check_kernel_symbol(struct compiler *compiler, const struct node *call, unsigned kind);
struct expr *check_user_symbol(struct compiler *compiler, const struct node *call, unsigned kind);
struct expr *check_printf(struct compiler *compiler, const struct node *call, unsigned kind);
struct expr *check_printa(struct compiler *compiler, const struct node *call, unsigned kind);

/* aggregation.c */

/* Returns NULL past the last. */
const char *aggregating_name(size_t function);
bool find_aggregating(const char *name, enum aggregating_function *out);

/* Whether the node is @name, with or without subscripts. */
bool names_aggregation(const struct node *node);

/* Finds the index of the aggregation that an AGGREGATION node names. */
bool find_aggregation(struct compiler *compiler, const struct node *node, uint32_t *out);

struct expr *check_aggregate(struct compiler *compiler, const struct node *assignment);

/* histogram.c: reads and checks the constants that shape a histogram */

bool check_histogram(struct compiler *compiler, const struct node *call, struct aggregating *how);
bool check_same_histogram(struct compiler *compiler, const struct node *call,
                          const struct aggregating *first, const struct aggregating *now);

#endif
