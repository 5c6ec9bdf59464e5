#include "output/recorded_names.h"

#include "engine/replay/firings.h"

bool recorded_names_append(const struct value_context *context, struct named_value value,
                           struct text *out)
{
    return context->replay && firings_append_name(context->replay, value, out);
}

void recorded_names_keep(const struct value_context *context, struct named_value value,
                         const struct text *text, size_t start)
{
    if (context->programs && !text->failed && text->length > start)
        program_writer_add_name(context->programs, &value, text->data + start,
                                text->length - start);
}
