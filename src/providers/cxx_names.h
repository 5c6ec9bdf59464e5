/*
 * cxx_names.h - matches a glob against the plain forms of a mangled C++ name.
 */
#ifndef DOWSE_PROVIDERS_CXX_NAMES_H
#define DOWSE_PROVIDERS_CXX_NAMES_H

#include "symbols/object.h"

/*
 * For `int shop::Cart::add<long>(long) const`, tries all of that, `shop::Cart::add<long>` and
 * `shop::Cart::add`; and with `any_scope`, `Cart::add` and `add` too. Demangles only a name that
 * stands a chance.
 */
bool cxx_name_matches(const char *pattern, const struct object *object, const char *mangled,
                      bool any_scope);

/* The same, for a name that is already demangled. */
bool cxx_plain_name_matches(const char *pattern, const char *full, bool any_scope);

#endif
