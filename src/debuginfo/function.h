/*
 * function.h - one function's parameters and result, and where each is as it is entered or left.
 */
#ifndef DOWSE_DEBUGINFO_FUNCTION_H
#define DOWSE_DEBUGINFO_FUNCTION_H

#include "debuginfo/reader.h"

enum {
    WORD_SIZE = 8,
    SMALL_WORDS = 2, /* the most that a value in registers has */
    SMALL_SIZE = SMALL_WORDS * WORD_SIZE,
};

/* Where a value is. */
struct spot {
    enum spot_kind {
        SPOT_UNKNOWN,
        SPOT_NOWHERE,     /* DWARF gives no location at all */
        SPOT_WORDS,       /* `words` */
        SPOT_BEHIND_WORD, /* at the address in words[0] */
        SPOT_STACK,       /* `value` bytes above the return address */
        SPOT_FRAME,       /* at the offset `value` from the frame base, once the prologue has run */
        SPOT_BEHIND_FRAME, /* at the address that is there */
        SPOT_CONSTANT,     /* `value` */
        SPOT_UNREADABLE,   /* in an x87 register, or the upper part of a vector register */
    } kind;
    struct argument_word words[SMALL_WORDS];
    uint32_t word_count;
    uint32_t lost_words; /* a bit for each of them that does not hold its part of a struct */
    uint64_t value;
};

struct parameter {
    const char *name; /* may be NULL */
    const struct type *type;
    Dwarf_Die instance; /* the entry that has its location; .addr is NULL for none */
    struct spot by_abi;
    struct spot by_dwarf;
    bool has_location_list;
    struct spot spot; /* what is certain */
};

struct function {
    uint64_t address;
    Dwarf_Die die;
    bool is_prototype; /* the entry only declares a function of this name */
    bool is_clone;     /* the compiler made it from the function that the source has */
    bool is_from_clang;
    bool is_optimised;
    bool is_variadic;
    struct parameter *parameters;
    size_t count;
    struct parameter result;
};

/* Returns why nothing is known of the function, or NULL. */
const char *function_read(struct debuginfo *info, const char *name, uint64_t address,
                          struct function *out);

/* Given `die`, which may be an inlined copy, reads the parameters and result, and their `by_abi`.
 */
void function_read_source(struct debuginfo *info, struct function *function);

/* Whether the entry says what its function's parameters are. */
bool function_has_types(Dwarf_Die *function);

/* Whether its symbol says that the compiler may have changed its arguments. */
bool function_is_clone(const struct debuginfo *info, uint64_t address);

/* Sets each `by_abi`: where the architecture's calling convention puts it. It is under arch/. */
void abi_place(struct function *function);

/* Sets `by_dwarf`: where the debug information says it is at the first instruction. */
void location_place(const struct debuginfo *info, const struct function *function,
                    struct parameter *parameter);

/* A bit for each byte of a small value that is not padding. */
uint32_t location_bytes_in_use(const struct type *type, uint64_t offset);

/* The one operation that gives the function's frame base, or 0. */
uint8_t location_frame_base(Dwarf_Die *function);

/* Sets each `spot`, from whichever of those two can be trusted. */
void placement_decide(struct debuginfo *info, struct function *function);

/* Whether some caller reads an integer result, so that the compiler cannot have dropped it. */
bool placement_result_is_used(struct debuginfo *info, uint64_t address);

/* How far the stack pointer ever is from the canonical frame address; 0 if that is not known. */
uint64_t placement_deepest_frame(const struct object *object, uint64_t address);

/* rust.c */

/* Sets the `spot` of each parameter that DWARF places only in the frame, where it can. */
void rust_place_stored_arguments(const struct debuginfo *info, struct function *function);

/* rustc does not record its flags, so this goes by the locations in the function's unit. */
bool rust_is_optimised(struct debuginfo *info, uint64_t address);

/* Whether every release returns the type as C would: a scalar, a slice, or a large struct. */
bool rust_returns_like_c(const struct type *type);

/* untyped.c. Each gives arg0 to arg9, or NULL if memory runs out. */

/* `arguments` says where each of the function's parameters is. */
const struct untyped_argument *untyped_from_source(struct debuginfo *info,
                                                   const struct function *function,
                                                   const struct argument *arguments);
const struct untyped_argument *untyped_all_lost(struct debuginfo *info, const char *loss);
const struct untyped_argument *untyped_without_result(struct debuginfo *info);

bool spots_equal(const struct spot *left, const struct spot *right);

#endif
