/*
 * replay.h - offers a trace's classes of event as probes, with their fields as arguments.
 */
#ifndef DOWSE_ENGINE_REPLAY_REPLAY_H
#define DOWSE_ENGINE_REPLAY_REPLAY_H

#include "engine/replay/state.h"

/* Offers the catalog the classes that the trace has gained since the last call. */
int replay_offer(struct replay *replay, struct error *err);

/* Offers all the classes again, once the replay has been given a new catalog. */
int replay_offer_afresh(struct replay *replay, bool prefers_events, struct error *err);

/* Lays the class out, once the options are final. */
int replay_prepare(struct replay_class *class, struct error *err);

void replay_release(struct replay *replay);

#endif
