/*
 * keys.h - hashes and compares the key of the current instruction, as runtime/key.h lays it out.
 *
 * A key of integers and `execname` has a fixed number of words, and is used where it lies. One with
 * other strings is first built in the thread's buffer, which takes TEXT_GPRS.
 */
#ifndef DOWSE_ARCH_X86_64_JIT_KEYS_H
#define DOWSE_ARCH_X86_64_JIT_KEYS_H

#include "arch/x86_64/jit/translator.h"

enum {
    KEY_MOST_PIECES = 16
};

/* One word, or a string in the thread's slot. A word of execname is relative to rcx. */
struct key_piece {
    struct operand operand;
    uint32_t string_limit; /* the most bytes that a string may have; 0 for a word */
};

struct key_code {
    struct translator *translator;
    unsigned operand_count;
    unsigned piece_count;
    struct key_piece pieces[KEY_MOST_PIECES];
    bool is_built;
    uint32_t miss;
};

/* The registers besides rax and rcx that the code for such a key may change. */
unsigned key_changes(const struct dif_object *object, const struct dif_fields *fields);

/* Returns false if the key is one for dif_execute. */
bool key_plan(struct key_code *key, struct translator *translator, const struct dif_fields *fields);

/* These come in this order. Between them, code may change rax, rcx and rdx. */

/* The code of all three jumps to `miss` for a string that is cut, and for a key that differs. */
void key_emit_build(struct key_code *key, uint32_t miss);

/* Leaves the hash in rax. Keeps rdx. */
void key_emit_hash(const struct key_code *key);

/* Compares the key with a stored one, given its count of words and its first. Keeps rax and rdx. */
void key_emit_comparison(const struct key_code *key, struct operand count, struct operand first);

#endif
