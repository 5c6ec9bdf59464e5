/*
 * place.c - reads and writes variables, elements and memory.
 *
 * A string variable can be NULL, which differs from "". Both start with a NUL, and the next byte
 * tells them apart. Storage starts as zeros, so zeros mean what an unassigned variable is: "" for a
 * global or a this-> one, and NULL for a self-> one or an element.
 */
#include "lang/generate/generator.h"

enum {
    MARKED_EMPTY = 0x100, /* a string's first two bytes, for the meaning that zeros don't have */
    FROM_ZERO = DIF_REGISTERS,
};

/* Where a value is kept, with the registers that locate it. */
struct place {
    const struct expr *expr;
    const struct expr *element; /* that is or holds it, or NULL */
    unsigned keys;              /* the element's first */
    unsigned copy;              /* the address of a copy of an element held by reference */
    unsigned address;           /* 0 for a variable or an element that is held in a register */
};

enum access {
    ACCESS_LOAD,
    ACCESS_STORE
};

static void emit_variable(struct generator *generator, const struct symbol *variable,
                          enum access access, unsigned reg)
{
    static const enum dif_opcode scalars[][2] = {[DIF_SCOPE_GLOBAL] = {DIF_LDGS, DIF_STGS},
                                                 [DIF_SCOPE_THREAD] = {DIF_LDTS, DIF_STTS},
                                                 [DIF_SCOPE_LOCAL] = {DIF_LDLS, DIF_STLS}};
    static const enum dif_opcode elements[][2] = {
        [DIF_SCOPE_GLOBAL] = {DIF_LDGAA, DIF_STGAA}, [DIF_SCOPE_THREAD] = {DIF_LDTAA, DIF_STTAA}};

    emit_indexed(generator, (variable->key_count ? elements : scalars)[variable->scope][access],
                 variable->id, reg);
}

static void emit_element(struct generator *generator, const struct place *place, enum access access,
                         unsigned reg)
{
    emit_pushes(generator, place->element, place->keys);
    if (access == ACCESS_LOAD && place->copy)
        emit(generator, DIF_PUSHTR, 0, 0, place->copy);
    emit_variable(generator, place->element->symbol, access, reg);
}

static void emit_memory(struct generator *generator, enum access access, const struct type *type,
                        unsigned address, unsigned reg)
{
    static const enum dif_opcode opcodes[][3] = {[1] = {DIF_LDUB, DIF_LDSB, DIF_STB},
                                                 [2] = {DIF_LDUH, DIF_LDSH, DIF_STH},
                                                 [4] = {DIF_LDUW, DIF_LDSW, DIF_STW},
                                                 [8] = {DIF_LDX, DIF_LDX, DIF_STX}};

    if (access == ACCESS_LOAD)
        emit(generator, opcodes[type_size(type)][type_is_signed(type)], address, 0, reg);
    else
        emit(generator, opcodes[type_size(type)][2], reg, 0, address);
}

/* `copy` stands for the root, if that is an element. With FROM_ZERO, any root is at address 0. */
static unsigned push_address(struct generator *generator, const struct expr *expr, unsigned copy)
{
    unsigned reg = generator->top + 1;

    if (expr->kind == EXPR_MEMBER) {
        emit_with_constant(generator, DIF_ADD, push_address(generator, expr->first, copy),
                           expr->value);
    } else if (expr->kind == EXPR_SUBSCRIPT) {
        push_address(generator, expr->first, copy);

        unsigned index = generate_value(generator, expr->last);
        if (expr->value)
            emit(generator, DIF_BOUND, index, push_integer(generator, expr->value), 0);
        emit_with_constant(generator, DIF_MUL, index, type_size(expr->type));
        emit(generator, DIF_ADD, reg, index, reg);
    } else if (copy == FROM_ZERO) {
        emit_integer(generator, reg, 0);
    } else if (expr->kind == EXPR_VARIABLE) {
        emit_variable(generator, expr->symbol, ACCESS_LOAD, reg);
    } else if (expr->kind == EXPR_ELEMENT) {
        emit(generator, DIF_MOV, copy, 0, reg);
    } else {
        generate_value(generator, expr->kind == EXPR_DEREFERENCE ? expr->first : expr);
    }
    return generator->top = reg;
}

void generate_address(struct generator *generator, const struct expr *expr)
{
    push_address(generator, expr, 0);
}

unsigned generate_offset(struct generator *generator, const struct expr *expr)
{
    return push_address(generator, expr, FROM_ZERO);
}

/* Evaluates what locates the place. An element that is to be replaced whole is not fetched. */
static struct place place_open(struct generator *generator, const struct expr *expr,
                               bool is_replaced)
{
    const struct expr *root = expr_root(expr);
    struct place place = {.expr = expr};

    if (root->kind == EXPR_ELEMENT) {
        place.element = root;
        place.keys = generate_keys(generator, root);
    }
    if (place.element && is_by_reference(root->type)) {
        place.copy = push_integer(generator, temporary_create(generator, type_size(root->type)));
        if (root != expr || !is_replaced || type_kind(root->type) == TYPE_ARRAY)
            emit_element(generator, &place, ACCESS_LOAD, place.copy);
    }
    if (is_by_reference(root->type) || root->kind == EXPR_DEREFERENCE)
        place.address = push_address(generator, expr, place.copy);
    return place;
}

static bool is_nullable(const struct place *place)
{
    return expr_is_string(place->expr) &&
           (place->expr->kind == EXPR_VARIABLE || place->expr->kind == EXPR_ELEMENT);
}

static bool starts_null(const struct place *place)
{
    return place->element || place->expr->symbol->scope == DIF_SCOPE_THREAD;
}

static void load_string(struct generator *generator, const struct place *place, unsigned reg)
{
    if (!is_nullable(place)) {
        if (!expr_is_own(place->expr))
            generate_copy(generator, reg, place->expr->type, type_size(place->expr->type));
        return;
    }

    uint32_t done = label_create(generator);
    unsigned start = ++generator->top;

    emit(generator, DIF_LDUH, reg, 0, start);
    emit(generator, DIF_CMP, start, starts_null(place) ? 0 : push_integer(generator, MARKED_EMPTY),
         0);
    emit_labelled(generator, DIF_BNE, done);
    emit(generator, DIF_MOV, 0, 0, reg);
    label_place(generator, done);
    generator->top = start - 1;
}

/* Reads the place into a register that is in use. */
static void place_load(struct generator *generator, const struct place *place, unsigned reg)
{
    const struct expr *expr = place->expr;

    if (is_by_reference(expr->type)) {
        if (reg != place->address)
            emit(generator, DIF_MOV, place->address, 0, reg);
        if (expr_is_string(expr))
            load_string(generator, place, reg);
    } else if (expr->bit_size) {
        emit_memory(generator, ACCESS_LOAD, expr->via, place->address, reg);
        emit_with_constant(generator, DIF_SRL, reg, expr->bit_offset);
        emit_extend(generator, reg, expr->bit_size, type_is_signed(expr->type));
    } else if (place->address) {
        emit_memory(generator, ACCESS_LOAD, expr->type, place->address, reg);
    } else if (place->element) {
        emit_element(generator, place, ACCESS_LOAD, reg);
    } else {
        emit_variable(generator, expr->symbol, ACCESS_LOAD, reg);
    }
}

static void store_bits(struct generator *generator, const struct place *place, unsigned value)
{
    const struct expr *expr = place->expr;
    uint64_t mask = UINT64_MAX >> (64 - expr->bit_size) << expr->bit_offset;
    unsigned unit = ++generator->top;
    unsigned bits = ++generator->top;

    emit_memory(generator, ACCESS_LOAD, expr->via, place->address, unit);
    emit_with_constant(generator, DIF_AND, unit, ~mask);
    emit(generator, DIF_MOV, value, 0, bits);
    emit_with_constant(generator, DIF_SLL, bits, expr->bit_offset);
    emit_with_constant(generator, DIF_AND, bits, mask);
    emit(generator, DIF_OR, unit, bits, unit);
    emit_memory(generator, ACCESS_STORE, expr->via, place->address, unit);
}

/* Writes the first bytes of a string that is "" or NULL. A NULL element is freed. */
static void store_empty(struct generator *generator, const struct place *place, bool is_null)
{
    if (!is_nullable(place)) {
        emit(generator, DIF_STB, 0, 0, place->address);
        return;
    }
    emit(generator, DIF_STH,
         is_null == starts_null(place) ? 0 : push_integer(generator, MARKED_EMPTY), 0,
         place->address);
    if (place->element && is_null)
        emit(generator, DIF_MOV, 0, 0, place->copy);
}

static void store_string(struct generator *generator, const struct place *place,
                         const struct expr *source, unsigned value)
{
    uint32_t null = label_create(generator);
    uint32_t done = label_create(generator);

    if (may_be_null(source))
        emit_test(generator, value, DIF_BE, null);
    emit_copy(generator, DIF_COPYS, value, type_size(place->expr->type), place->address);
    if (is_nullable(place) && (source->kind != EXPR_STRING || !*source->text)) {
        emit(generator, DIF_LDUB, place->address, 0, ++generator->top);
        emit_test(generator, generator->top, DIF_BNE, done);
        store_empty(generator, place, false);
    }
    if (may_be_null(source)) {
        emit_labelled(generator, DIF_BA, done);
        label_place(generator, null);
        store_empty(generator, place, true);
    }
    label_place(generator, done);
}

/* Writes a register to the place. `source` is the expression that it came from. */
static void place_store(struct generator *generator, const struct place *place,
                        const struct expr *source, unsigned value)
{
    const struct expr *expr = place->expr;
    unsigned top = generator->top;

    if (expr_is_string(source))
        store_string(generator, place, source, value);
    else if (is_by_reference(source->type))
        emit_copy(generator, DIF_COPYB, value, type_size(expr->type), place->address);
    else if (is_by_reference(expr->type))
        emit_zero(generator, place->address, type_size(expr->type));
    else if (expr->bit_size)
        store_bits(generator, place, value);
    else if (place->address)
        emit_memory(generator, ACCESS_STORE, expr->type, place->address, value);
    else if (!place->element)
        emit_variable(generator, expr->symbol, ACCESS_STORE, value);
    if (place->element)
        emit_element(generator, place, ACCESS_STORE, place->copy ? place->copy : value);
    generator->top = top;
}

void generate_load(struct generator *generator, const struct expr *expr)
{
    unsigned result = generator->top + 1;
    struct place place = place_open(generator, expr, false);

    if (generator->top < result)
        generator->top = result;
    place_load(generator, &place, result);
}

void generate_assign(struct generator *generator, const struct expr *expr, bool wants_value)
{
    const struct expr *target = expr->first;
    const struct expr *source = expr->last;
    unsigned value = generate_stable(generator, source, target->has_effects);

    /* The pointer may be into an intermediate value, as in p = strjoin(a, b). */
    if (expr_is_pointer(target))
        generator->temporary_kept = generator->temporary_used;
    if (shares_its_storage(target)) {
        generate_atomic_store(generator, expr, value);
        return;
    }

    struct place place = place_open(generator, target, true);
    place_store(generator, &place, source, value);
    if (wants_value && (is_by_reference(target->type) || target->bit_size))
        place_load(generator, &place, value);
}

unsigned emit_updated_value(struct generator *generator, const struct expr *update, unsigned old,
                            unsigned right)
{
    const struct expr *target = update->first;
    const struct expr *step = update->last;
    unsigned value = ++generator->top;

    emit(generator, DIF_MOV, old, 0, value);
    emit_convert(generator, value, target->type, step->type);
    emit(generator, DIF_MOV, right, 0, ++generator->top);
    emit_step(generator, value, step);
    if (type_is_boolean(target->type)) {
        uint32_t done = label_create(generator);

        emit_test(generator, value, DIF_BE, done);
        emit_integer(generator, value, 1);
        label_place(generator, done);
    }
    emit_convert(generator, value, step->type, target->type);
    if (target->bit_size)
        emit_extend(generator, value, target->bit_size, type_is_signed(target->type));
    return value;
}

void generate_update(struct generator *generator, const struct expr *expr)
{
    unsigned result = generator->top + 1;
    struct place place = place_open(generator, expr->first, false);
    unsigned old = ++generator->top;

    place_load(generator, &place, old);

    unsigned value =
        emit_updated_value(generator, expr, old, generate_value(generator, expr->last->first));
    place_store(generator, &place, expr->first, value);
    if ((expr->value ? old : value) != result)
        emit(generator, DIF_MOV, expr->value ? old : value, 0, result);
}

void generate_member_store(struct generator *generator, unsigned record,
                           const struct conversion *conversion, unsigned value)
{
    struct place place = {.expr = conversion->member, .address = ++generator->top};

    emit(generator, DIF_MOV, record, 0, place.address);
    emit_with_constant(generator, DIF_ADD, place.address, place.expr->value);
    place_store(generator, &place, conversion->value, value);
    generator->top--;
}
