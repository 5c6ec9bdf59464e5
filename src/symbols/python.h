/*
 * python.h - finds CPython in a process.
 */
#ifndef DOWSE_SYMBOLS_PYTHON_H
#define DOWSE_SYMBOLS_PYTHON_H

#include "builtins/python.h"
#include "symbols/space.h"

/* The 3 of 3.11 goes without saying. Returns 0 if the object is not CPython, or is before 3.9. */
unsigned python_minor_version(const struct object *object);

/* Returns the address of the state of CPython 3.9 to 3.13, and its minor version; or else 0. */
uint64_t python_find_runtime(const struct space *space, unsigned *version);

/* Fills in all but `thread_pointer` and `room`. Fails for a version that is not known. */
bool python_lay_out(uint64_t runtime, uint64_t version, struct python_layout *out);

/*
 * CPython 3.11 passes its function-entry probe on most calls only while its line probe is enabled
 * too. For that probe of that version, returns the address of the line probe's semaphore; else 0.
 */
uint64_t python_extra_semaphore(const struct object *object, const char *probe_name);

#endif
