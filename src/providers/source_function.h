/*
 * source_function.h - the sites of a function of the source, whatever the compiler made of it.
 */
#ifndef DOWSE_PROVIDERS_SOURCE_FUNCTION_H
#define DOWSE_PROVIDERS_SOURCE_FUNCTION_H

#include "providers/functions.h"

/*
 * Takes what functions_find gave for a name with no wildcard, and changes it so that each call
 * passes exactly one site. It adds the inlined copies, and removes the parts that a call reaches
 * only by way of another. The list stays sorted. Returns 0 or -ENOMEM.
 */
int source_function_complete(const struct function_query *query, struct function_list *list);

/* The name of some other function that runs the same code; or NULL. */
const char *source_function_twin(const struct object *object,
                                 const struct named_function *function);

#endif
