/*
 * fetch.c - emits the code that finds a value at a site.
 */
#include "dif/fetch.h"

#include "lang/generate/generator.h"

static void emit_fetch_test(struct generator *generator, enum dif_opcode branch, unsigned left,
                            unsigned right)
{
    uint32_t holds = label_create(generator);
    uint32_t done = label_create(generator);

    emit(generator, DIF_CMP, left, right, 0);
    emit_labelled(generator, branch, holds);
    emit_integer(generator, left, 0);
    emit_labelled(generator, DIF_BA, done);
    label_place(generator, holds);
    emit_integer(generator, left, 1);
    label_place(generator, done);
}

unsigned generate_fetch(struct generator *generator, const struct fetch *fetch)
{
    unsigned reg = generator->top + 1;

    if (fetch->left)
        generate_fetch(generator, fetch->left);
    if (fetch->right)
        generate_fetch(generator, fetch->right);
    switch (fetch->kind) {
    case FETCH_CONSTANT:
        push_integer(generator, fetch->value);
        break;
    case FETCH_VARIABLE:
        emit_indexed(generator, DIF_LDGS, fetch->value, reg);
        break;
    case FETCH_ELEMENT:
        emit(generator, DIF_LDGA, fetch->array, push_integer(generator, fetch->value), reg);
        break;
    case FETCH_LOAD:
        emit(generator, fetch->opcode, reg, 0, reg);
        break;
    case FETCH_OPERATION:
        emit(generator, fetch->opcode, reg, reg + 1, reg);
        break;
    case FETCH_TEST:
        emit_fetch_test(generator, fetch->opcode, reg, reg + 1);
        break;
    }
    return generator->top = reg;
}
