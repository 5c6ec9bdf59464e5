/*
 * image.h - a program as probe-time code reads it. dowse builds one for each address space.
 */
#ifndef DOWSE_RUNTIME_IMAGE_H
#define DOWSE_RUNTIME_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/address.h"
#include "runtime/aggregating.h"
#include "runtime/encoding.h"

struct dowse_call;
struct firing;

struct image_field {
    enum encoding encoding; /* never ENCODE_NOTHING */
    uint32_t size;
};

/* One field for each operand. */
struct image_fields {
    const struct image_field *items;
    uint32_t count;
};

struct image_update {
    struct aggregating how;
    struct image_fields keys;
    /* What `how` implies, worked out once. */
    unsigned parts;
    uint32_t state_words;
    bool has_buckets;
};

struct image_variable {
    enum region region;
    uint32_t offset;
    struct image_field value;
    bool is_signed;
    uint32_t indexed_row; /* as indexed.h has it; or 0 */
    struct image_fields keys;
};

/* This argument of a return probe is 1 if the result is not known, as after an indirect jump. */
enum {
    ARGUMENT_LACKS_RESULT = 3
};

struct image_clause {
    /* Returns as dif_interpret does. NULL if the clause is to be interpreted. */
    uint64_t (*native)(struct firing *firing);
    const uint32_t *code;
    const uint64_t *integers;
    const uint32_t *strings;
    const struct image_fields *actions;
    uint32_t number;      /* its place in the script, from 0 */
    int32_t compact_size; /* of its records' fields, or DIF_NOT_COMPACT */
    bool records;
    bool conditional;
    bool reads_result; /* if it is at a return probe, without asking whether there is one */
};

struct image_enabling {
    const struct image_clause *clause;
    uint32_t epid;
};

/* A probe and the clauses enabled on it. */
struct image_probe {
    const struct image *image;
    const struct image_enabling *enablings;
    uint32_t enabling_count;
    uint32_t id;
    const char *names; /* REGION_NAMES: provider, module, function and name */
    uint32_t name_offsets[4];
    uint32_t names_size;
    bool uses_locals;
    bool ignores_exit; /* END and ERROR run their clauses even after exit() */
};

/* A function of a module. */
struct image_import {
    uint64_t (*entry)(struct dowse_call *call, uint64_t a, uint64_t b, uint64_t c, uint64_t d);
    unsigned shape; /* enum builtin_shape */
};

/* Bytes among the this-> variables. */
struct image_run {
    uint32_t offset;
    uint32_t size;
};

struct image {
    const struct image_import *imports;
    const struct image_variable *variables;
    const struct image_update *updates;
    const struct image_run *runs_to_clear; /* as a firing starts; an empty one ends them */
    const char *strings;
    uint32_t strings_size;
    const struct image_probe *error; /* NULL if ERROR is not enabled */
};

#endif
