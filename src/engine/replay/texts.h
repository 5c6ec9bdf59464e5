/*
 * texts.h - the strings that an empty body recorded behind a probe's pointers to char.
 *
 * The event has the pointer as NAME_address, in the argument's place, and ends with the string as
 * NAME. To a script NAME is the pointer, as it was live, and the string is what it points at.
 */
#ifndef DOWSE_ENGINE_REPLAY_TEXTS_H
#define DOWSE_ENGINE_REPLAY_TEXTS_H

#include "engine/replay/state.h"

/* The pointer that goes with a member of a class's payload; NULL if the member is no such string.
 */
const struct type_member *texts_find_pointer(const struct trace_class *class, size_t index);

/* Changes the arguments that stand for the members. Returns 0 or -ENOMEM. */
int texts_name_pointers(const struct trace_class *class, struct argument *arguments,
                        struct arena *arena);

/* Lets the firing of an event read its strings. Returns 0 or -ENOMEM. */
int texts_recall(const struct trace_class *class, const uint8_t *payload, struct recall *recall);

#endif
