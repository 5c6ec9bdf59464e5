#include "module/parts.h"

int host_link(const struct object *object, const struct table *table, struct arena *arena,
              struct error *err)
{
    (void)object;
    (void)table;
    (void)arena;
    return error_set(err, -ENOTSUP, "modules can be built only on x86-64");
}
