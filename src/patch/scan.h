/*
 * scan.h - quick searches of an object's machine code. They find nothing on an architecture that
 * has no patcher.
 */
#ifndef DOWSE_PATCH_SCAN_H
#define DOWSE_PATCH_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object;
struct space;

/* A negative result from a visitor ends the search, and is returned by it. So is -ENOMEM. */
typedef int system_call_visitor(void *context, uint64_t address, uint32_t number,
                                bool arguments_ready);
typedef int candidate_visitor(void *context, uint64_t function);

/*
 * Visits each load of a number N that leads straight to a system call, for the given numbers N.
 * plan_add_point takes such an address cheaply. The arguments are ready if the first three, and
 * clone's thread pointer, are in their registers by then.
 */
int scan_system_calls(const struct object *object, const uint32_t *numbers, size_t count,
                      system_call_visitor *visit, void *context);

/* How many places could set the thread pointer, by an instruction or by a system call. */
size_t scan_thread_pointer_changes(const struct object *object);

/* Visits, perhaps more than once, each function that an IFUNC's resolver might choose. */
int scan_resolver(struct space *space, uint64_t resolver, candidate_visitor *visit, void *context);

#endif
