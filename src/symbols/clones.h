/*
 * clones.h - the suffixes that compilers and linkers add to a function's symbol.
 */
#ifndef DOWSE_SYMBOLS_CLONES_H
#define DOWSE_SYMBOLS_CLONES_H

#include <stddef.h>

/* A later kind includes the changes of an earlier one. */
enum clone_kind {
    CLONE_NONE,
    CLONE_RENAMED, /* only to keep names apart: f.lto_priv.0, f.llvm.123, f.1 */
    CLONE_CHANGED, /* a whole copy, whose arguments and result may differ: f.constprop.0 */
    CLONE_TAIL,    /* f.part.0: the rest of a call that began in f, or in an inlined copy of it */
    CLONE_COLD,    /* f.cold: some rarely run blocks */
};

/* Sets *length to that of the symbol without its suffixes. */
enum clone_kind clone_kind_of(const char *symbol, size_t *length);

#endif
