/*
 * unwind_table.h - boils call-frame information down to the tables of runtime/unwind.h.
 */
#ifndef DOWSE_SYMBOLS_UNWIND_TABLE_H
#define DOWSE_SYMBOLS_UNWIND_TABLE_H

#include "base/text.h"
#include "base/vector.h"
#include "runtime/unwind.h"
#include "symbols/space.h"

typedef VECTOR(struct unwind_row) unwind_rows;

/* One object's rows, as struct unwind_object describes them. Release them after -ENOMEM too. */
int unwind_table_rows(const struct object *object, unwind_rows *out);

/* One file's rows, and then its blocks. They are the same wherever the file is mapped. */
struct unwind_table {
    struct text bytes;
    size_t blocks; /* their offset */
    uint64_t hash;
};

/* Borrows the table of an object's file, which is made once. Returns NULL when memory runs out. */
const struct unwind_table *unwind_table_of(const struct object *object);

#endif
