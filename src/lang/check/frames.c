/*
 * frames.c - stack(), ustack(), and the functions that name an address, such as usym().
 */
#include "lang/check/check.h"

#include <string.h>

#include "builtins/builtin.h"
#include "dif/fetch.h"
#include "lang/lookup.h"
#include "symbols/python.h"

static struct expr *call_for_frames(struct compiler *compiler, const char *builtin,
                                    const struct type *type, struct expr *argument)
{
    struct expr *call = expr_wrap(compiler, EXPR_CALL, type, argument);

    if (call)
        call->value = (uint64_t)builtin_find(builtin, 1);
    return call;
}

static bool check_size(struct compiler *compiler, const struct node *call, uint32_t position,
                       enum tag tag, int64_t *out)
{
    struct expr *size = check_argument(compiler, call, position, type_basic(BASIC_LONG));
    int64_t least = position == 0;

    if (size && (!expr_constant(size, out) || *out < least))
        return compiler_refuse(compiler, size->location, tag,
                               "argument %u of %s() must be an integer constant of at least %d",
                               position + 1, call->text, (int)least);
    return size;
}

static uint64_t ask_of_python(struct compiler *compiler, const char *name)
{
    struct lookup question = {LOOKUP_PYTHON, .name = name};
    struct answer answer;

    compiler_accept(compiler, lookup_ask(compiler, question, &answer, compiler->err));
    return answer.value;
}

/* Adds the Python frames to a user stack, if the process has any. */
static struct expr *add_python_frames(struct compiler *compiler, struct expr *native,
                                      uint32_t count)
{
    uint64_t words[sizeof(struct python_layout) / sizeof(uint64_t)];
    const struct type *word = type_basic(BASIC_UNSIGNED_LONG);
    struct python_layout layout;

    if (!native || !python_lay_out(ask_of_python(compiler, "runtime"),
                                   ask_of_python(compiler, "version"), &layout))
        return native;
    layout.room = python_room(count);
    memcpy(words, &layout, sizeof(words));

    const struct type *array =
        compiler_keep(compiler, type_array(&compiler->arena, word, ARRAY_LENGTH(words)));
    struct expr *table =
        expr_wrap(compiler, EXPR_GATHER, array,
                  make_fetch(compiler, fetch_variable(compiler->trees, VARIABLE_THREAD_POINTER),
                             native->location));

    for (size_t i = 1; i < ARRAY_LENGTH(words); i++)
        table = expr_add(compiler, table, expr_integer(compiler, word, words[i], native->location));

    struct expr *call = expr_add(
        compiler,
        expr_wrap(compiler, EXPR_CALL, frames_type(compiler, DIF_FIELD_STACK, python_room(count)),
                  expr_wrap(compiler, EXPR_CONVERT, word, native)),
        expr_wrap(compiler, EXPR_CONVERT, word, table));

    if (call)
        call->value = (uint64_t)builtin_find("python_stack", 2);
    return call;
}

struct expr *check_stack(struct compiler *compiler, const struct node *call, unsigned is_user)
{
    const struct options *options = compiler->setup.options;
    int64_t count = is_user ? options->ustackframes : options->stackframes;
    int64_t helper_space; /* for the names that DTrace's helpers give; checked, and not needed */

    bool is_mixed = strcmp(call->text, "jstack") == 0;

    if (is_mixed)
        count = options->jstackframes;
    if ((call->count > 1 && !check_size(compiler, call, 1, D_USTACK_STRSIZE, &helper_space)) ||
        (call->count > 0 &&
         !check_size(compiler, call, 0, is_user ? D_USTACK_FRAMES : D_STACK_SIZE, &count)))
        return NULL;
    if (count > options->maxframes)
        count = options->maxframes;

    struct expr *native = call_for_frames(
        compiler, is_user ? "user_stack" : "kernel_stack",
        frames_type(compiler, DIF_FIELD_STACK, (uint32_t)count),
        expr_integer(compiler, type_basic(BASIC_UNSIGNED_INT), (uint64_t)count, call->location));

    return is_mixed ? add_python_frames(compiler, native, (uint32_t)count) : native;
}

static struct expr *check_symbol(struct compiler *compiler, const struct node *call,
                                 const char *builtin, unsigned kind)
{
    return call_for_frames(compiler, builtin, frames_type(compiler, (enum dif_field_kind)kind, 1),
                           check_argument(compiler, call, 0, type_basic(BASIC_UNSIGNED_LONG)));
}

struct expr *check_kernel_symbol(struct compiler *compiler, const struct node *call, unsigned kind)
{
    return check_symbol(compiler, call, "kernel_address", kind);
}

struct expr *check_user_symbol(struct compiler *compiler, const struct node *call, unsigned kind)
{
    return check_symbol(compiler, call, "user_address", kind);
}
