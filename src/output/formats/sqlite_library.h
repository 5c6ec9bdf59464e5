/*
 * sqlite_library.h - the functions of libsqlite3 that dowse calls.
 */
#ifndef DOWSE_OUTPUT_FORMATS_SQLITE_LIBRARY_H
#define DOWSE_OUTPUT_FORMATS_SQLITE_LIBRARY_H

#include <sqlite3.h>

#include "base/error.h"

#define SQLITE_FUNCTIONS(FUNCTION) \
    FUNCTION(bind_blob64)          \
    FUNCTION(bind_double)          \
    FUNCTION(bind_int64)           \
    FUNCTION(bind_null)            \
    FUNCTION(bind_text64)          \
    FUNCTION(close)                \
    FUNCTION(errmsg)               \
    FUNCTION(exec)                 \
    FUNCTION(finalize)             \
    FUNCTION(free)                 \
    FUNCTION(open_v2)              \
    FUNCTION(prepare_v2)           \
    FUNCTION(reset)                \
    FUNCTION(serialize)            \
    FUNCTION(step)

struct sqlite_library {
#define FUNCTION(name) __typeof__(sqlite3_##name) *(name);
    SQLITE_FUNCTIONS(FUNCTION)
#undef FUNCTION
};

/* The library stays loaded. */
int sqlite_library_load(struct sqlite_library *library, struct error *err);

#endif
