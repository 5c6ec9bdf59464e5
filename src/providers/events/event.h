/*
 * event.h - an event that a program declared with TRACE_EVENT, as its file describes it.
 */
#ifndef DOWSE_PROVIDERS_EVENTS_EVENT_H
#define DOWSE_PROVIDERS_EVENTS_EVENT_H

#include <dowse/tracepoint/layout.h>

#include "base/arena.h"
#include "base/text.h"
#include "symbols/object.h"
#include "types/signature.h"

/* One place that records an event. The strings live as long as the object. */
struct event_site {
    uint32_t version;
    uint64_t slots;
    uint64_t gate;
    const char *system;
    const char *name;
    const char *class_name; /* these two are NULL in an unknown version */
    const char *printer_name;
};

struct event_field {
    const char *name;
    const char *type_name; /* of an item, as the program spelled it */
    struct dowse_tp_field layout;
};

/* Why an event's format could not be used. */
struct event_problem {
    char reason[200];
    bool has_arisen;
    bool is_reported;
};

struct event_description {
    struct signature signature; /* first, so that its print_event finds the rest */
    const struct event_field *fields;
    size_t field_count;
    uint32_t fixed_size;
    const char *print;                /* TP_printk's arguments, in tracefs syntax */
    const struct event_piece *pieces; /* that, parsed; none if it was not understood */
    size_t piece_count;
    bool offers_values; /* the program can evaluate the arguments */
    bool needs_values;  /* and is asked to, because dowse cannot */
    struct event_problem *problem;
    uint64_t dumped; /* a bit for each of the first 64 fields that it prints as bytes, not text */
};

/* description.c */

struct bytes event_notes(const struct object *object);

/* Takes the next site off `notes`. */
bool event_next_site(const struct object *object, struct bytes *notes, struct event_site *out);

/* Whether a USDT semaphore is an event's: that probe is the same event, for other tracers. */
bool event_owns_semaphore(const struct object *object, uint64_t semaphore);

struct description {
    struct dowse_tp_head head;
    struct bytes text;
    const uint8_t *items;
};

struct bytes event_descriptions(const struct object *object, const char *section);

/* Takes the next description of a kind off `section`. */
bool event_next_description(struct bytes *section, enum dowse_tp_magic magic,
                            struct description *out);

/* Fills in all but the signature. Returns 0, -ENOMEM, or -EPROTO if the file is damaged. */
int event_read(const struct object *object, const struct event_site *site, struct arena *arena,
               struct event_description *event);

/* spelling.c */

/* Turns what TP_printk's arguments expanded to into tracefs syntax, with constants as numbers. */
void event_respell(const struct object *object, uint64_t site, const char *expanded,
                   struct text *out);

/* How many commas outside all brackets the text has. */
size_t event_count_commas(const char *text);

/* The end of the C token, or of the space, at `text`. */
const char *event_token_end(const char *text);

/* Appends the characters of the string or character literal at `text`. */
void event_unquote(const char *text, struct text *out);

/* print.c */

/* Sets the pieces, once the rest is set. Returns 0 or -ENOMEM. */
int event_prepare_print(struct event_description *event, struct arena *arena);

/* Prints by TP_printk; or as name=value, if that needs something that was not recorded. */
void event_print(const struct signature *signature, const void *data, size_t size,
                 struct text *out);

/* Why an event has been printed as name=value. Only the first call after that gives it. */
const char *event_take_problem(const struct signature *signature);

/* pointers.c: the kernel's extensions of %p. */

/* How many characters after the p belong to the conversion; 0 if they are none that dowse knows. */
size_t event_pointer_suffix(const char *suffix);

/* For a suffix that reads memory. `width` is -1 for none. Returns false if the bytes are too few.
 */
bool event_print_pointed(const char *suffix, int width, struct bytes bytes, struct text *out);

/* As %*pb prints it. */
void event_print_bitmap(struct bytes bytes, size_t bits, struct text *out);

#endif
