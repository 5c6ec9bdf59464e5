/*
 * verify.h - checks compiled clauses before any engine runs them.
 */
#ifndef DOWSE_ENGINE_VERIFY_H
#define DOWSE_ENGINE_VERIFY_H

#include "base/error.h"
#include "dif/program.h"

/* Checks the program's tables, and its objects from `first_object` on. */
int engine_verify(const struct dif_program *program, size_t first_object, struct error *err);

#endif
