#include "providers/site.h"

#include "debuginfo/sites.h"

int site_describe(const struct probe *probe, const struct signature **out, struct error *err)
{
    const struct scope *scope = NULL;
    int rc = debuginfo_scope(probe->object, probe->source, probe->addresses[0], &scope, err);

    *out = rc == 0 ? &scope->arguments : NULL;
    return rc;
}

int site_describe_locals(const struct probe *probe, const struct signature **out, struct error *err)
{
    const struct scope *scope = NULL;
    int rc = debuginfo_scope(probe->object, probe->source, probe->addresses[0], &scope, err);

    *out = rc == 0 ? &scope->locals : NULL;
    return rc;
}
