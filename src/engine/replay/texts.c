#include "engine/replay/texts.h"

const struct type_member *texts_find_pointer(const struct trace_class *class, size_t index)
{
    int pointer = class->has_texts ? event_find_pointer(class->fields, index) : -1;

    return pointer < 0 ? NULL : &class->payload->members[pointer];
}

int texts_name_pointers(const struct trace_class *class, struct argument *arguments,
                        struct arena *arena)
{
    for (size_t i = class->numbered; class->has_texts && i < class->field_count; i++) {
        struct argument *pointer =
            &arguments[texts_find_pointer(class, i) - class->payload->members];

        pointer->type = type_pointer(arena, type_basic(BASIC_CHAR));
        if (!pointer->type)
            return -ENOMEM;
        arguments[i] = *pointer;
        pointer->name = class->fields[i].name;
    }
    return 0;
}

int texts_recall(const struct trace_class *class, const uint8_t *payload, struct recall *recall)
{
    int rc = 0;

    for (size_t i = class->numbered; rc == 0 && i < class->field_count; i++) {
        uint64_t address;

        memcpy(&address, payload + texts_find_pointer(class, i)->bit_offset / 8, sizeof(address));
        rc = recall_add_text(recall, address,
                             (const char *)payload + class->payload->members[i].bit_offset / 8);
    }
    return rc;
}
