/*
 * tsdl.h - the front end for CTF 1.8, whose metadata is in the Trace Stream Description Language.
 */
#ifndef DOWSE_TRACE_CTF_TSDL_H
#define DOWSE_TRACE_CTF_TSDL_H

#include "trace/ctf/model.h"

/* Adds the declarations to the model, up to the first that has a fault. A NUL follows the text. */
void tsdl_parse(struct ctf_metadata *metadata, const char *text, size_t size);

#endif
