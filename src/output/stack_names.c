#include "output/stack_names.h"

#include <string.h>

#include "debuginfo/frames.h"
#include "output/names.h"
#include "symbols/object.h"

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

void stack_names_append(struct stack_namer *namer, const struct options *options,
                        const struct user_stack *stack, struct text *out)
{
    uint64_t address = 0;

    for (uint32_t i = 0; i < stack->count; i++) {
        memcpy(&address, stack->addresses + i * sizeof(address), sizeof(address));
        append_frame(namer, options, stack->space, address, i == 0, out);
    }
    if (stack->count > 0 &&
        (stack->count < stack->capacity || stack->capacity >= LEAST_UNASKED_LIMIT) &&
        !space_is_outermost(stack->space, address))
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
