/*
 * script.h - compiles D into DIF, and pairs each clause with its probes.
 */
#ifndef DOWSE_LANG_SCRIPT_H
#define DOWSE_LANG_SCRIPT_H

#include "lang/setup.h"

struct script;

/* A script error's message has the file, line, column, the source line and a caret. */
int script_compile(const struct script_setup *setup, struct script **out, struct error *err);
void script_destroy(struct script *script);

/* Whether any clause has a body that is not empty. */
bool script_has_body(const struct script *script);

const struct dif_program *script_program(const struct script *script);

/*
 * Every pairing of a clause with a probe; and then the enablings, which leave out those where the
 * probe's names make the predicate false. A probe's are in clause order. Both are borrowed until
 * the next script_rematch.
 */
const struct enabling *script_matches(const struct script *script, size_t *count);
const struct enabling *script_enablings(const struct script *script, size_t *count);

/* A description that may_match_later has allowed, and that still matches nothing; or NULL. */
const char *script_unmatched(const struct script *script);

/* Appends enablings, and perhaps objects, for the probes that have appeared since. */
int script_rematch(struct script *script, struct error *err);

#endif
