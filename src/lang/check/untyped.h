/*
 * untyped.h - argN, entry->argN and errno, at a site that keeps them in places of its own.
 */
#ifndef DOWSE_LANG_CHECK_UNTYPED_H
#define DOWSE_LANG_CHECK_UNTYPED_H

#include "lang/tree.h"

/*
 * Takes any BUILTIN. Returns how to fetch it at the clause's probe, or NULL if the engine's value
 * holds or there is an error. The generator asks, because an inline is checked once for all probes.
 */
const struct fetch *find_moved_argument(struct compiler *compiler, const struct expr *builtin);

#endif
