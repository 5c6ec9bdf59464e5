#include "engine/verify.h"

#include "dif/verify.h"

int engine_verify(const struct dif_program *program, size_t first_object, struct error *err)
{
    int rc = dif_verify_program(program, err);

    for (size_t i = first_object; rc == 0 && i < program->objects.count; i++)
        rc = dif_verify_object(program, program->objects.items[i], err);
    return rc;
}
