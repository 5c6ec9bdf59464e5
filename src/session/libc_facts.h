/*
 * libc_facts.h - gives the D libraries what only dowse's C library knows.
 */
#ifndef DOWSE_SESSION_LIBC_FACTS_H
#define DOWSE_SESSION_LIBC_FACTS_H

#include "base/text.h"

/*
 * For these names, appends a D expression in __key. Any other name appends nothing.
 *
 *     __error_text    the message for that error number
 *     __time_zone     the local zone at that many nanoseconds from 1970: see builtins/dates.h
 */
void libc_define_fact(const char *name, struct text *out);

#endif
