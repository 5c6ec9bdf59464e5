/*
 * thread_local.h - where a thread's copy of an object's thread-local variables is.
 */
#ifndef DOWSE_SYMBOLS_THREAD_LOCAL_H
#define DOWSE_SYMBOLS_THREAD_LOCAL_H

#include "base/arena.h"
#include "symbols/space.h"

struct fetch;

/*
 * Gives the address of the firing thread's block, from which a variable's symbol counts. Returns
 * NULL if nothing in the object shows where that is. A library that was loaded late may have no
 * block in a thread that has not used it, and then the address is invalid.
 */
const struct fetch *object_fetch_thread_block(const struct object *object, struct arena *arena);

/* The offset in that block, and the size, of a variable that has a symbol. */
bool object_find_thread_symbol(const struct object *object, const char *name, uint64_t *offset,
                               uint64_t *size);

#endif
