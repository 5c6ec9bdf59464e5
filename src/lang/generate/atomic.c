/*
 * atomic.c - x++ and x += n on globals and their elements, which lose no update between threads.
 *
 * An addition to an integer is one instruction. Anything else works out the new value and stores it
 * if the old one is still there, and otherwise tries again.
 */
#include "lang/generate/generator.h"

/* The registers that locate what is updated. */
struct shared {
    const struct expr *target;
    const struct expr *root;
    unsigned keys;
    unsigned offset; /* in the root, if that is held by reference; or 0 */
    unsigned shift;  /* of the target's bits in their word, likewise */
};

static uint64_t unit_size(const struct expr *target)
{
    return type_size(target->bit_size ? target->via : target->type);
}

static bool is_shared_place(const struct expr *target)
{
    const struct expr *part = target;

    /* A packed struct's member may lie in two words. */
    for (; part->kind == EXPR_MEMBER || part->kind == EXPR_SUBSCRIPT; part = part->first)
        if ((part->kind == EXPR_MEMBER ? part->value : type_size(part->type)) % unit_size(target))
            return false;
    return (part->kind == EXPR_VARIABLE || part->kind == EXPR_ELEMENT) &&
           part->symbol->scope == DIF_SCOPE_GLOBAL;
}

static bool assigns(const struct expr *expr, const struct symbol *variable)
{
    if (expr->kind == EXPR_ASSIGN || expr->kind == EXPR_UPDATE) {
        const struct expr *root = expr_root(expr->first);

        if (root->kind != EXPR_DEREFERENCE && root->symbol == variable)
            return true;
    }
    for (const struct expr *part = expr->first; part; part = part->next)
        if (part->has_effects && assigns(part, variable))
            return true;
    return false;
}

/* In x += x++, the old value is read before the right side changes it, so it is not one step. */
bool can_update_atomically(const struct expr *update)
{
    return is_shared_place(update->first) &&
           !assigns(update->last, expr_root(update->first)->symbol);
}

static struct shared locate(struct generator *generator, const struct expr *target)
{
    struct shared shared = {.target = target, .root = expr_root(target)};

    shared.keys = generate_keys(generator, shared.root);
    if (shared.root == target)
        return shared;
    shared.offset = generate_offset(generator, target);
    shared.shift = ++generator->top;
    emit(generator, DIF_MOV, shared.offset, 0, shared.shift);
    emit_with_constant(generator, DIF_AND, shared.shift, sizeof(uint64_t) - 1);
    emit_with_constant(generator, DIF_MUL, shared.shift, 8);
    emit_with_constant(generator, DIF_ADD, shared.shift, target->bit_offset);
    return shared;
}

/* Pushes the old value. `second` is casg's alone. */
static unsigned emit_atomic(struct generator *generator, const struct shared *shared,
                            enum dif_opcode opcode, unsigned first, unsigned second)
{
    emit_pushes(generator, shared->root, shared->keys);
    if (shared->offset)
        emit(generator, DIF_PUSHTV, 0, 0, shared->offset);
    emit(generator, DIF_PUSHTV, 0, 0, first);
    if (opcode == DIF_CASG)
        emit(generator, DIF_PUSHTV, 0, 0, second);
    emit_indexed(generator, opcode, shared->root->symbol->id, ++generator->top);
    return generator->top;
}

static unsigned width_of(const struct expr *target)
{
    return target->bit_size ? target->bit_size : 8 * (unsigned)type_size(target->type);
}

/* Pushes the target's value, from the word that holds it. */
static unsigned extract(struct generator *generator, const struct shared *shared, unsigned word)
{
    unsigned value = ++generator->top;

    emit(generator, DIF_SRL, word, shared->shift, value);
    if (shared->offset)
        emit_extend(generator, value, width_of(shared->target),
                    type_is_signed(shared->target->type));
    return value;
}

/* Returns a register that has the word with the target's bits changed from `old` to `value`. */
static unsigned insert(struct generator *generator, const struct shared *shared, unsigned word,
                       unsigned old, unsigned value)
{
    if (!shared->offset)
        return value;

    unsigned changed = ++generator->top;

    emit(generator, DIF_XOR, old, value, changed);
    emit_extend(generator, changed, width_of(shared->target), false);
    emit(generator, DIF_SLL, changed, shared->shift, changed);
    emit(generator, DIF_XOR, changed, word, changed);
    return changed;
}

static bool is_addition(const struct expr *update)
{
    const struct expr *target = update->first;
    const struct expr *step = update->last;

    return !step->body && (step->opcode == DIF_ADD || step->opcode == DIF_SUB) &&
           expr_root(target) == target && type_size(target->type) >= sizeof(uint32_t);
}

/* Pushes the value to start from. Swapping zero for zero changes nothing, and so only reads. */
static unsigned read_word(struct generator *generator, const struct shared *shared)
{
    if (shared->offset)
        return emit_atomic(generator, shared, DIF_CASG, 0, 0);
    emit_pushes(generator, shared->root, shared->keys);
    emit_indexed(generator, shared->root->count ? DIF_LDGAA : DIF_LDGS, shared->root->symbol->id,
                 ++generator->top);
    return generator->top;
}

/* Leaves in `old` and `value` the registers of the target's value before and after. */
static void swap_until_stored(struct generator *generator, const struct shared *shared,
                              const struct expr *expr, unsigned right, unsigned *old,
                              unsigned *value)
{
    unsigned word = read_word(generator, shared);
    uint32_t again = label_create(generator);
    uint32_t done = label_create(generator);

    label_place(generator, again);
    *old = extract(generator, shared, word);
    *value = expr->kind == EXPR_UPDATE ? emit_updated_value(generator, expr, *old, right) : right;

    unsigned seen = emit_atomic(generator, shared, DIF_CASG, word,
                                insert(generator, shared, word, *old, *value));
    emit(generator, DIF_CMP, seen, word, 0);
    emit_labelled(generator, DIF_BE, done);
    emit(generator, DIF_MOV, seen, 0, word);
    emit_labelled(generator, DIF_BA, again);
    label_place(generator, done);
}

void generate_atomic_update(struct generator *generator, const struct expr *expr)
{
    unsigned result = generator->top + 1;
    struct shared shared = locate(generator, expr->first);
    unsigned right = generate_value(generator, expr->last->first);
    unsigned old;
    unsigned value;

    if (is_addition(expr)) {
        unsigned addend = ++generator->top;

        emit(generator, expr->last->opcode, 0, right, addend);
        old = emit_atomic(generator, &shared, DIF_ADDG, addend, 0);
        value = emit_updated_value(generator, expr, old, right);
    } else {
        swap_until_stored(generator, &shared, expr, right, &old, &value);
    }
    emit(generator, DIF_MOV, expr->value ? old : value, 0, result);
}

bool shares_its_storage(const struct expr *target)
{
    const struct expr *root = expr_root(target);

    return root != target && (root->kind == EXPR_ELEMENT || target->bit_size) &&
           !is_by_reference(target->type) && is_shared_place(target);
}

void generate_atomic_store(struct generator *generator, const struct expr *expr, unsigned value)
{
    const struct expr *target = expr->first;
    struct shared shared = locate(generator, target);
    unsigned old;

    if (target->bit_size)
        emit_extend(generator, value, target->bit_size, type_is_signed(target->type));
    swap_until_stored(generator, &shared, expr, value, &old, &value);
}
