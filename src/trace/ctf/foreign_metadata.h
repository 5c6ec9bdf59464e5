/*
 * foreign_metadata.h - a CTF metadata file as text, divided into its outermost statements.
 *
 * What they mean is left to libbabeltrace2.
 */
#ifndef DOWSE_TRACE_CTF_FOREIGN_METADATA_H
#define DOWSE_TRACE_CTF_FOREIGN_METADATA_H

#include <stdint.h>

#include "base/text.h"
#include "base/vector.h"

/* Offsets in the text. The last statement may lack its semicolon. */
struct statement {
    size_t start;
    size_t end;
};

/* Where a packet's share of the text starts, in the text and in the file. */
struct metadata_piece {
    size_t start;
    uint64_t offset;
};

struct foreign_metadata {
    struct text text;
    VECTOR(struct statement) statements;
    VECTOR(struct metadata_piece) pieces;
    const char *fault; /* NULL, or "cut short" or "damaged": why the packets after these are left */
    uint64_t fault_offset;
};

/* Returns 0 or a negative errno. Release it either way. */
int foreign_metadata_read(struct foreign_metadata *metadata, const char *folder);

/* Is it a block that starts with this keyword, such as "event"? */
bool foreign_metadata_is(const struct foreign_metadata *metadata, struct statement statement,
                         const char *keyword);

/* Borrows the text from the name of one of the block's own attributes on. NULL if it has none. */
const char *foreign_metadata_attribute(const struct foreign_metadata *metadata,
                                       struct statement statement, const char *name);

/* The offset in the file of one in the text. */
uint64_t foreign_metadata_offset(const struct foreign_metadata *metadata, size_t at);

void foreign_metadata_release(struct foreign_metadata *metadata);

enum {
    FOREIGN_UUID_SIZE = 37
};

/* Leaves `uuid` alone if the trace has none. */
void foreign_metadata_uuid(const char *folder, char uuid[FOREIGN_UUID_SIZE]);

#endif
