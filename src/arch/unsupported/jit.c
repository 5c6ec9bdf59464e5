/*
 * unsupported.c - stands in on an architecture with no JIT, where clauses are interpreted.
 */
#include "codegen/native/jit.h"

static int refuse(size_t *offset, struct error *err)
{
    *offset = 0;
    return error_set(err, -ENOTSUP, "dowse makes machine code only for x86-64");
}

bool jit_is_available(void)
{
    return false;
}

int jit_clause(const struct jit *jit, const struct dif_object *object, size_t *offset,
               struct error *err)
{
    (void)jit, (void)object;
    return refuse(offset, err);
}

int jit_general_handler(const struct jit *jit, const struct jit_agent *agent, bool all_registers,
                        size_t *offset, struct error *err)
{
    (void)jit, (void)agent, (void)all_registers;
    return refuse(offset, err);
}

int jit_fused_handler(const struct jit *jit, const struct jit_agent *agent,
                      const struct jit_fusion *fusion, size_t *offset, struct error *err)
{
    (void)jit, (void)agent, (void)fusion;
    return refuse(offset, err);
}
