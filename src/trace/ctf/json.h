/*
 * json.h - the front end for CTF 2, whose metadata is a sequence of JSON objects (RFC 7464).
 */
#ifndef DOWSE_TRACE_CTF_JSON_H
#define DOWSE_TRACE_CTF_JSON_H

#include "trace/ctf/model.h"

/* The byte that comes before each object. */
#define CTF_RECORD_SEPARATOR '\x1e'

/* Adds the objects to the model, up to the first that has a fault. */
void ctf_json_parse(struct ctf_metadata *metadata, const char *text, size_t size);

#endif
