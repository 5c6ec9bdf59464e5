#include "output/stack_names.h"

#include <string.h>

#include "builtins/python.h"
#include "debuginfo/frames.h"
#include "output/names.h"
#include "symbols/object.h"
#include "symbols/python_frames.h"

enum {
    /* A script that asks for fewer frames than this means to cut its stacks. */
    LEAST_UNASKED_LIMIT = 100
};

static const struct object *find_first_object(struct stack_namer *namer, struct space *space,
                                              const struct object *object)
{
    struct text *identity = &namer->identity;

    identity->length = 0;
    object_append_identity(object, identity);
    if (identity->failed)
        return NULL;

    const struct object *first = map_get(&namer->first_objects, identity->data, identity->length);

    if (first)
        return first;
    if (vector_push(&namer->spaces, space) < 0)
        return NULL;
    space_retain(space);
    object_keep(object);
    return map_put(&namer->first_objects, identity->data, identity->length, (void *)object) == 0
               ? object
               : NULL;
}

static void append_source_frame(const struct options *options, const struct address_name *name,
                                const struct source_frame *frame, struct text *out)
{
    names_append_text(out, name->module);
    text_puts(out, "`");
    names_append_text(out, frame->function ? frame->function : name->function);
    if (options->stacklines && frame->file && frame->line) {
        text_puts(out, " (");
        names_append_text(out, basename(frame->file));
        text_printf(out, ":%u)", frame->line);
    }
    text_puts(out, "\n");
}

static void append_frame(struct stack_namer *namer, const struct options *options,
                         struct space *space, uint64_t address, bool is_first, struct text *out)
{
    uint64_t place = address - (!is_first && address);
    const struct object *object = space_object_at(space, place);
    const struct object *first = object && (options->stackinlines || options->stacklines)
                                     ? find_first_object(namer, space, object)
                                     : NULL;
    const struct source_frame *frame =
        first ? debuginfo_frames(first, place - object->bias + first->bias) : NULL;
    struct address_name name;

    space_name_address(space, place, &name);
    if (!object && !name.function && space_perf_map_advice(space))
        namer->unmapped = space;
    /* At a function's entry no inlined call has begun, though the instruction may be one's. */
    for (; frame && frame->function; frame++)
        if (options->stackinlines && !(is_first && name.offset == 0))
            append_source_frame(options, &name, frame, out);
    if (frame && options->stacklines && name.function && frame->line) {
        append_source_frame(options, &name, frame, out);
        return;
    }
    names_append_known(out, &name, address, is_first ? NAME_ADDRESS : NAME_RETURN_ADDRESS);
    text_puts(out, "\n");
}

static uint64_t address_at(const struct user_stack *stack, uint32_t index)
{
    uint64_t address;

    memcpy(&address, stack->addresses + (size_t)index * sizeof(address), sizeof(address));
    return address;
}

static bool is_python_interpreter(const struct user_stack *stack, uint32_t index)
{
    static const char interpreter[] = "_PyEval_EvalFrameDefault";
    struct address_name name;

    space_name_address(stack->space, address_at(stack, index) - (index > 0), &name);
    return name.function && strncmp(name.function, interpreter, strlen(interpreter)) == 0;
}

/*
 * Each call of Python's interpreter runs some Python frames, which go just inside its own. The
 * innermost call may be starting or ending, so a whole stack is paired up from the outside.
 */
void stack_names_append(struct stack_namer *namer, const struct options *options,
                        const struct user_stack *stack, struct text *out)
{
    struct python_frames python;
    uint32_t count = python_frames_find(stack->addresses, stack->count, &python);
    bool is_whole = count == 0 || space_is_outermost(stack->space, address_at(stack, count - 1));
    bool has_asked_limit = count < LEAST_UNASKED_LIMIT &&
                           stack->capacity == (python.count ? python_room(count) : count);
    uint32_t calls = python.calls;

    if (calls > 0 && is_whole && !python.is_cut) {
        calls = 0;
        for (uint32_t i = 0; i < count; i++)
            calls += is_python_interpreter(stack, i);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (python.calls > 0 && is_python_interpreter(stack, i)) {
            calls -= calls > 0;
            while (python.calls > calls)
                python_frames_append_call(&python, out);
        }
        append_frame(namer, options, stack->space, address_at(stack, i), i == 0, out);
    }
    while (python.calls > 0 && !has_asked_limit)
        python_frames_append_call(&python, out);
    if ((!is_whole || python.is_cut) && !has_asked_limit)
        text_puts(out, STACK_TRUNCATED "\n");
}

void stack_namer_release(struct stack_namer *namer)
{
    for (size_t i = 0; i < namer->spaces.count; i++)
        space_destroy(namer->spaces.items[i]);
    vector_release(&namer->spaces);
    map_release(&namer->first_objects);
    text_release(&namer->identity);
}
