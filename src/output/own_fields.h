/*
 * own_fields.h - the body that an empty clause has in a recording.
 */
#ifndef DOWSE_OUTPUT_OWN_FIELDS_H
#define DOWSE_OUTPUT_OWN_FIELDS_H

#include "base/error.h"
#include "base/text.h"
#include "providers/probe.h"

/* Appends D statements that record the probe's fields, each after "name=". */
int own_fields_write(const struct probe *probe, struct text *out, struct error *err);

/* The format of an action that gives an event its `execname`, and no field. */
#define OWN_FIELDS_EXECNAME "dowse_execname=%s"

/* The same for a recording. The kernel's records lack the process's name, so it adds that. */
int own_fields_write_recorded(const struct probe *probe, struct text *out, struct error *err);

#endif
