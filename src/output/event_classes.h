/*
 * event_classes.h - the class of event that a run of one clause's actions makes.
 */
#ifndef DOWSE_OUTPUT_EVENT_CLASSES_H
#define DOWSE_OUTPUT_EVENT_CLASSES_H

#include "lang/script.h"
#include "trace/event.h"

/* Whether the action's values become fields. */
bool event_class_takes(const struct dif_action *action);

/*
 * Fills in all but the id. A value that follows "name=" or "name:" in a format takes that name.
 * Returns 0 or -ENOMEM.
 */
int event_class_describe(struct event_class *class, const struct enabling *enabling,
                         const uint32_t *actions, size_t count, struct arena *arena);

/* Whether its one value is the event's `execname`. */
bool event_class_names_process(const struct dif_action *action);

#endif
