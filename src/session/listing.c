/*
 * listing.c - the table of probes that -l prints.
 */
#include <inttypes.h>

#include "base/map.h"
#include "output/escape.h"
#include "session/replaying.h"
#include "types/signature.h"

struct listing {
    struct writer writer;
    struct text line;
    struct map listed; /* by probe id */
    uint32_t last_id;  /* the sites of a probe share its row */
    bool with_arguments;
    struct error *err;
};

static void describe_argument(struct text *out, const struct argument *argument, bool with_name)
{
    type_spell_declaration(argument->type, with_name ? argument->name : NULL, out);
    if (argument->place == ARGUMENT_LOST && type_kind(argument->type) != TYPE_VOID)
        text_printf(out, " (cannot be read: %s)", argument->loss);
    if (argument->lost_bytes)
        text_puts(out, " (partly optimised out)");
    text_puts(out, "\n");
}

/* An argument that has a number is not shown again by name. */
static void describe_signature(struct text *out, const struct signature *signature)
{
    size_t first_named = signature->named == signature->numbered ? signature->numbered_count : 0;

    if (signature->absence)
        text_printf(out, "\t\tUnknown: %s\n", signature->absence);
    else if (!signature->numbered_count && !signature->named_count)
        text_puts(out, "\t\tNone\n");
    for (size_t i = 0; i < signature->numbered_count; i++) {
        text_printf(out, "\t\targs[%zu]: ", i);
        describe_argument(out, &signature->numbered[i], true);
    }
    for (size_t i = first_named; i < signature->named_count; i++) {
        if (!signature->named[i].name)
            continue;
        text_printf(out, "\t\targs->%s: ", signature->named[i].name);
        describe_argument(out, &signature->named[i], false);
    }
    if (signature->format)
        text_printf(out, "\n%s", signature->format);
}

static int describe_locals(struct text *out, const struct probe *probe, struct error *err)
{
    const struct signature *locals = NULL;
    /* At a function's own entry they are only its arguments. */
    int rc = probe->describe_locals && probe->kind == PROBE_POINT
                 ? probe->describe_locals(probe, &locals, err)
                 : 0;

    if (rc < 0 || !locals || locals->named_count == 0)
        return rc;
    text_puts(out, "\n\tVariables in Scope\n");
    for (size_t i = 0; i < locals->named_count; i++) {
        text_printf(out, "\t\tlocals->%s: ", locals->named[i].name);
        describe_argument(out, &locals->named[i], false);
    }
    return 0;
}

static int describe_probe(struct text *out, const struct probe *probe, struct error *err)
{
    const struct signature *signature;
    int rc = probe_find_signature(probe, &signature, err);

    if (rc < 0)
        return rc;
    if ((probe->first_site || probe->next_site) && probe->address_count > 0)
        text_printf(out, "\n\t%s at %#" PRIx64 "\n", probe->is_inlined ? "Inlined" : "Site",
                    probe->addresses[0]);
    text_puts(out, "\n\tArgument Types\n");
    describe_signature(out, signature ?: &(struct signature){0});
    rc = describe_locals(out, probe, err);
    text_puts(out, "\n");
    return rc;
}

static int list_probe(void *context, const struct probe *probe)
{
    struct listing *listing = context;
    struct text *out = &listing->writer.pending;

    if (map_get(&listing->listed, &probe->id, sizeof(probe->id)))
        return 0;
    listing->line.length = 0;
    if (!probe->first_site || listing->last_id != probe_listed_id(probe))
        text_printf(&listing->line, "%5" PRIu32 " %10s %17s %33s %s\n", probe_listed_id(probe),
                    probe->provider, probe->module, probe->function, probe->name);
    listing->last_id = probe_listed_id(probe);

    int rc = listing->with_arguments ? describe_probe(&listing->line, probe, listing->err) : 0;
    escape_for_terminal(out, listing->line.data, listing->line.length);
    if (listing->line.failed ||
        map_put(&listing->listed, &probe->id, sizeof(probe->id), listing) < 0)
        out->failed = true;
    writer_flush_if_full(&listing->writer);
    return rc;
}

static int list_probes(struct session *session, struct listing *listing, struct error *err)
{
    static const struct probe_description everything = {"", "", "", ""};
    size_t count;

    if (!session->script)
        return catalog_match(session->catalog, &everything, list_probe, listing, err);

    const struct enabling *enablings = script_matches(session->script, &count);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = list_probe(listing, enablings[i].probe);
    return rc;
}

int session_list(struct session *session, int fd, bool with_arguments, struct error *err)
{
    struct listing listing = {.with_arguments = with_arguments, .err = err};

    session->replay.prefers_events |= !session->script; /* which have fields to show */

    int rc = session->is_replay ? replaying_prepare(session, err) : 0;

    if (rc < 0)
        return rc;
    writer_init(&listing.writer, fd, NULL);
    text_printf(&listing.writer.pending, "%5s %10s %17s %33s %s\n", "ID", "PROVIDER", "MODULE",
                "FUNCTION", "NAME");

    rc = list_probes(session, &listing, err);
    writer_flush(&listing.writer);
    if (rc == 0)
        rc = writer_check(&listing.writer, err);
    writer_release(&listing.writer);
    text_release(&listing.line);
    map_release(&listing.listed);
    return rc;
}
