/*
 * json.h - spells strings, values, actions and rows as JSON, for the formats that are made of it.
 */
#ifndef DOWSE_OUTPUT_FORMATS_JSON_H
#define DOWSE_OUTPUT_FORMATS_JSON_H

#include "output/output.h"

void json_c_string(struct text *out, const char *string);

void json_value(struct text *out, const struct value *value);

/* `is_float` says that a real had only the precision of a float. */
void json_figure(struct text *out, struct figure figure, bool is_float);

/* A trace_visitor whose context is a text, which must end inside an object or an array. */
void json_append_item(void *context, const struct trace_item *item);

/* Appends an action to the inside of an array. `scratch` is any buffer, kept to save allocating. */
void json_add_action(struct text *actions, struct text *scratch,
                     const struct value_context *context, const struct dif_action *action,
                     const struct value *values);

/* Likewise, for the fields of the event that a source stands at. */
void json_add_event(struct text *actions, struct text *scratch, struct trace_source *source);

/* The members, with no braces, that give one aggregation's result in one row. */
void json_row_members(struct text *out, const struct table *table, size_t row, size_t column);

#endif
