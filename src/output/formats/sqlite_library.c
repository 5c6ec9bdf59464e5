/*
 * Few runs write a database, and linking the library would slow the start of all of them, so it is
 * loaded when it is needed. A build that can load nothing defines DOWSE_STATIC, and links it.
 */
#include "output/formats/sqlite_library.h"

#include <dlfcn.h>
#include <errno.h>

#define LIBRARY "libsqlite3.so.0"

int sqlite_library_load(struct sqlite_library *library, struct error *err)
{
#ifdef DOWSE_STATIC
#define FUNCTION(name) library->name = sqlite3_##name;
    (void)err;
#else
#define FUNCTION(name)                                                                 \
    if (!(library->name = (__typeof__(library->name))dlsym(handle, "sqlite3_" #name))) \
        return error_set(err, -ENOENT, "%s", dlerror());
    void *handle = dlopen(LIBRARY, RTLD_LAZY);

    if (!handle)
        return error_set(err, -ENOENT, "-x oformat=sqlite needs libsqlite3: %s", dlerror());
#endif
    SQLITE_FUNCTIONS(FUNCTION)
#undef FUNCTION
    return 0;
}
