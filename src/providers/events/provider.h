/*
 * provider.h - what the compiler tells the provider of TRACE_EVENT probes.
 */
#ifndef DOWSE_PROVIDERS_EVENTS_PROVIDER_H
#define DOWSE_PROVIDERS_EVENTS_PROVIDER_H

#include "providers/probe.h"

/*
 * Says that a clause prints or records the event of a probe that has yet to be armed. Only then
 * does the program evaluate the arguments that dowse cannot.
 */
void event_prepare_printing(const struct probe *probe);

#endif
