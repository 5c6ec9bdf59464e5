/*
 * image.h - builds the tables and machine code that firings read, for an address chosen last.
 *
 * Parts are named by their offset, and 0 stands for NULL. Running out of memory is remembered, and
 * image_finish reports it.
 */
#ifndef DOWSE_EXECUTOR_NATIVE_IMAGE_H
#define DOWSE_EXECUTOR_NATIVE_IMAGE_H

#include "base/map.h"
#include "codegen/native/jit.h"
#include "lang/script.h"
#include "runtime/image.h"

/* A probe's clauses. */
struct probe_clauses {
    const struct probe *probe;
    VECTOR(uint32_t) epids;
    unsigned usage; /* of all of them */
};

struct image_builder {
    struct jit jit;
    struct text bytes;
    bool compiles; /* clauses to machine code */
    const struct enabling *enablings;
    VECTOR(struct probe_clauses) probes; /* by id; `probe` is NULL where nothing is enabled */

    jit_pointers pointers;
    struct map clauses; /* from an object to its offset */
    size_t tables;
};

/* Starts an image with the program's tables and ERROR's clauses. Release it after a failure too. */
int image_start(struct image_builder *builder, const struct jit *jit, bool compiles,
                const struct enabling *enablings, size_t count, struct error *err);
void image_release(struct image_builder *builder);

/* Appends a copy of `data`, or zeros if it is NULL. */
size_t image_add(struct image_builder *builder, const void *data, size_t size);

/* Makes the pointer at one offset point at another. */
void image_link(struct image_builder *builder, size_t pointer, size_t target);

/* Fills in the struct image_probe at an offset, adding its clauses if they are new. */
int image_put_probe(struct image_builder *builder, size_t offset, const struct probe_clauses *probe,
                    struct error *err);

/* Turns `bytes` into what belongs at `address`. */
int image_finish(struct image_builder *builder, uint64_t address, struct error *err);

#endif
