/*
 * handle.c - a handle's life, its errors, its messages and its options.
 */
#include "session/api/handle.h"

#include <string.h>

#include "trace/recorder/recorder.h"

struct dowse_message {
    const struct problem *problem;
};

const char *dowse_version(void)
{
    return DOWSE_VERSION;
}

static void pass_message(void *context, const struct problem *problem)
{
    const struct dowse *dowse = context;

    if (dowse->on_message)
        dowse->on_message(dowse->message_context, &(struct dowse_message){problem});
}

enum dowse_message_kind dowse_message_get_kind(const struct dowse_message *message)
{
    if (!message->problem->type)
        return DOWSE_MESSAGE_NOTICE;
    return strcmp(message->problem->type, "drop") == 0 ? DOWSE_MESSAGE_DROP : DOWSE_MESSAGE_FAULT;
}

const char *dowse_message_text(const struct dowse_message *message)
{
    return message->problem->message;
}

uint64_t dowse_message_count(const struct dowse_message *message)
{
    return message->problem->count;
}

struct dowse *dowse_open(dowse_message_handler *handler, void *context)
{
    struct dowse *dowse = calloc(1, sizeof(*dowse));

    if (!dowse)
        return NULL;
    dowse->phase = PHASE_OPEN;
    dowse->output_fd = -1;
    dowse->on_message = handler;
    dowse->message_context = context;
    if (vector_push(&dowse->arguments, "dowse") < 0 ||
        session_create(pass_message, dowse, &dowse->session, &dowse->error) < 0) {
        dowse_close(dowse);
        return NULL;
    }
    return dowse;
}

void dowse_close(struct dowse *dowse)
{
    if (!dowse)
        return;
    dowse->is_busy = true;
    session_close(dowse->session);
    recorder_destroy(dowse->recorder);
    vector_release(&dowse->settings);
    vector_release(&dowse->sources);
    vector_release(&dowse->arguments);
    text_release(&dowse->text);
    arena_release(&dowse->arena);
    free(dowse);
}

const char *dowse_error(const struct dowse *dowse)
{
    return dowse->error.message;
}

static const char *describe_phase(enum phase phase)
{
    switch (phase) {
    case PHASE_OPEN:
        return "before a script has compiled";
    case PHASE_COMPILED:
        return "between dowse_compile and dowse_enable";
    case PHASE_TRACING:
        return "while tracing";
    case PHASE_PRINTED:
        return "after dowse_print_events";
    case PHASE_FINISHED:
        return "after tracing has finished";
    default:
        return "after dowse_enable has failed";
    }
}

int handle_enter(struct dowse *dowse, unsigned phases, const char *call)
{
    if (dowse->is_busy || !(dowse->phase & phases))
        return error_set(&dowse->error, -EBUSY, "%s cannot be called %s", call,
                         dowse->is_busy ? "from a callback" : describe_phase(dowse->phase));
    dowse->is_busy = true;
    return 0;
}

int handle_leave(struct dowse *dowse, int rc, const struct error *err)
{
    dowse->is_busy = false;
    if (rc < 0)
        dowse->error = *err;
    return rc;
}

int handle_lend_text(struct dowse *dowse, const char **text, struct error *err)
{
    *text = text_string(&dowse->text);
    return dowse->text.failed ? error_no_memory(err) : 0;
}

static int set_option(struct dowse *dowse, const char *name, const char *value, struct error *err)
{
    struct setting kept = {arena_strdup(&dowse->arena, name),
                           value ? arena_strdup(&dowse->arena, value) : NULL};

    if (!kept.name || (value && !kept.value) || vector_push(&dowse->settings, kept) < 0)
        return error_no_memory(err);

    int rc = session_set_option(dowse->session, name, value, err);
    if (rc < 0)
        dowse->settings.count--;
    return rc;
}

int dowse_set_option(struct dowse *dowse, const char *name, const char *value)
{
    HANDLE_CALL(dowse, PHASE_OPEN, set_option(dowse, name, value, &err));
}

int handle_restore_options(struct dowse *dowse, struct error *err)
{
    int rc = 0;

    options_release(&dowse->session->options);
    options_init(&dowse->session->options);
    for (size_t i = 0; rc == 0 && i < dowse->settings.count; i++)
        rc = session_set_option(dowse->session, dowse->settings.items[i].name,
                                dowse->settings.items[i].value, err);
    return rc;
}

int dowse_get_option(struct dowse *dowse, const char *name, int64_t *value)
{
    int rc = options_get(&dowse->session->options, name, value, &dowse->error);

    if (rc < 0)
        error_prefix(&dowse->error, "failed to get -x %s", name);
    return rc;
}
