/*
 * site.h - what the providers of probes at any instruction of a program share.
 */
#ifndef DOWSE_PROVIDERS_SITE_H
#define DOWSE_PROVIDERS_SITE_H

#include "providers/probe.h"

/*
 * A probe's `describe` and `describe_locals`, from DWARF. Its `source` is a struct source_site, or
 * NULL where only its address is known.
 */
int site_describe(const struct probe *probe, const struct signature **out, struct error *err);
int site_describe_locals(const struct probe *probe, const struct signature **out,
                         struct error *err);

#endif
