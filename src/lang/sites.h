/*
 * sites.h - what a script must do because a probe may have many sites.
 */
#ifndef DOWSE_LANG_SITES_H
#define DOWSE_LANG_SITES_H

#include "lang/compiler.h"

/*
 * Takes the object that was generated last. If an equal one is in `known`, removes the new one from
 * the program and returns that, so sites that keep a clause's values in the same places share code.
 * Returns NULL if memory runs out.
 */
struct dif_object *sites_share_object(struct compiler *compiler, struct map *known,
                                      struct dif_object *object);

/*
 * Settles the matches from `first` on. An inlined copy has no return, so it is removed if its
 * function's return probe is matched too. The user is told of those, and of each probe's caveat.
 * Returns 0 or -ENOMEM.
 */
int sites_settle(const struct script_oracle *oracle, struct enabling *matches, size_t first,
                 size_t *count);

#endif
