/*
 * json_parser.h - what the files of the CTF 2 front end share.
 *
 * The first fault sticks in the metadata, and later reads give harmless values, so a caller checks
 * once, when it has read an object.
 */
#ifndef DOWSE_TRACE_CTF_JSON_PARSER_H
#define DOWSE_TRACE_CTF_JSON_PARSER_H

#include <json-c/json_object.h>

#include "trace/ctf/model.h"

struct ctf_json_parser {
    struct ctf_metadata *metadata;
    struct map aliases;
    bool has_preamble;
    bool has_trace_class;
};

enum ctf_json_need {
    CTF_JSON_OPTIONAL,
    CTF_JSON_REQUIRED
};

/* Borrows a property, or returns NULL. One of another type is a fault. `object` may be NULL. */
json_object *ctf_json_property(struct ctf_json_parser *parser, json_object *object,
                               const char *name, json_type type, enum ctf_json_need need);

/* A copy in the arena, or NULL. */
const char *ctf_json_text(struct ctf_json_parser *parser, json_object *object, const char *name,
                          enum ctf_json_need need);

/* A property that is absent reads as 0. */
uint64_t ctf_json_unsigned(struct ctf_json_parser *parser, json_object *object, const char *name,
                           enum ctf_json_need need);

/* The field class that a property holds or names. Returns NULL if it is absent, or on a fault. */
struct ctf_field *ctf_json_field(struct ctf_json_parser *parser, json_object *object,
                                 const char *name, enum ctf_json_need need);

#endif
