/*
 * salvage_metadata.c - finds how many of the metadata's statements are sound, and adapts them.
 */
#include <inttypes.h>

#include "trace/ctf/foreign_metadata.h"
#include "trace/ctf/salvage_trial.h"

static bool declares(const struct foreign_metadata *metadata, size_t count, const char *keyword)
{
    for (size_t i = 0; i < count; i++)
        if (foreign_metadata_is(metadata, metadata->statements.items[i], keyword))
            return true;
    return false;
}

/*
 * A clock with no frequency has one of 1 GHz, where libbabeltrace2 would divide by zero. And if it
 * knows the tracer's version, it decodes some events as it opens the trace, damaged or not.
 */
static void put_statement(struct text *out, const struct foreign_metadata *metadata,
                          struct statement statement)
{
    const char *rest = metadata->text.data + statement.start;
    const char *end = metadata->text.data + statement.end;
    const char *place = NULL;
    const char *insertion = "hidden_";

    if (foreign_metadata_is(metadata, statement, "env"))
        place = foreign_metadata_attribute(metadata, statement, "tracer_major");
    if (foreign_metadata_is(metadata, statement, "clock") &&
        !foreign_metadata_attribute(metadata, statement, "freq")) {
        place = foreign_metadata_attribute(metadata, statement, "name");
        insertion = "freq = 1000000000; ";
    }
    if (place) {
        text_append(out, rest, (size_t)(place - rest));
        text_puts(out, insertion);
        rest = place;
    }
    text_append(out, rest, (size_t)(end - rest));
    text_puts(out, "\n");
}

/* The first `count` statements, less those that start with a keyword. */
static void put_statements(struct text *out, const struct foreign_metadata *metadata, size_t count,
                           const char *omitted)
{
    out->length = 0;
    if (metadata->pieces.count)
        text_puts(out, CTF_SIGNATURE);
    else if (metadata->statements.count)
        text_append(out, metadata->text.data, metadata->statements.items->start);
    for (size_t i = 0; i < count; i++)
        if (!omitted || !foreign_metadata_is(metadata, metadata->statements.items[i], omitted))
            put_statement(out, metadata, metadata->statements.items[i]);
}

/* Returns 1 if that many statements are sound. */
static int try_statements(struct salvage *salvage, const struct foreign_metadata *metadata,
                          size_t count)
{
    struct trial trial;

    put_statements(&salvage->metadata, metadata, count, NULL);
    if (!declares(metadata, count, "trace"))
        text_puts(&salvage->metadata, LEAST_TRACE);

    int rc = trial_run(salvage, &salvage->metadata, 0, NULL, &trial, sizeof(trial));
    return rc < 0 ? rc : trial.has_opened;
}

static int count_sound(struct salvage *salvage, const struct foreign_metadata *metadata,
                       size_t *sound)
{
    size_t unsound = metadata->statements.count + 1;

    *sound = 0;
    for (size_t count = unsound - 1; *sound + 1 < unsound; count = (*sound + unsound) / 2) {
        int rc = try_statements(salvage, metadata, count);

        if (rc < 0)
            return rc;
        *(rc ? sound : &unsound) = count;
    }
    return 0;
}

/* Under another name, a packet's sizes are fields like any other, which libbabeltrace2 shows. */
static void make_outline(struct text *out, const struct foreign_metadata *metadata, size_t count)
{
    static const char *const sizes[] = {"packet_size", "content_size"};

    put_statements(out, metadata, count, "event");
    for (size_t i = 0; i < ARRAY_LENGTH(sizes) && !out->failed; i++)
        for (char *at = out->data;
             (at = memmem(at, out->length - (size_t)(at - out->data), sizes[i], strlen(sizes[i])));)
            *at -= 'a' - 'A';
}

static void describe_damage(const struct salvage *salvage, const struct foreign_metadata *metadata,
                            size_t sound, struct error *damage)
{
    const struct text *text = &metadata->text;
    const char *path = salvage->folder->path;
    size_t count = metadata->statements.count;
    size_t at = sound < count ? metadata->statements.items[sound].start : text->length;
    bool is_cut = sound == count || text->data[metadata->statements.items[sound].end - 1] != ';';
    size_t line = 1;

    if (metadata->fault && is_cut) {
        error_format(damage, "%s/metadata is %s at offset %" PRIu64, path, metadata->fault,
                     metadata->fault_offset);
        return;
    }
    if (!metadata->pieces.count &&
        (!text->length || strncmp(text->data, CTF_SIGNATURE, strlen("/* CTF 1.8")) != 0)) {
        error_format(damage, "%s/metadata is damaged at offset 0: it does not start as CTF 1.8",
                     path);
        return;
    }
    for (size_t i = 0; i < at; i++)
        line += text->data[i] == '\n';
    error_format(damage, "%s/metadata is %s at offset %" PRIu64 ": %s line %zu", path,
                 is_cut ? "cut short" : "damaged", foreign_metadata_offset(metadata, at),
                 sound < count ? "libbabeltrace2 refuses the declaration on"
                               : "no trace is declared before",
                 line);
}

int salvage_metadata(struct salvage *salvage, struct error *damage)
{
    struct foreign_metadata metadata;
    size_t sound = 0;
    int rc = foreign_metadata_read(&metadata, salvage->folder->real);

    if (rc < 0) {
        foreign_metadata_release(&metadata);
        return error_set(damage, 1, "cannot read %s/metadata: %s", salvage->folder->path,
                         strerror(-rc));
    }
    text_string(&metadata.text);
    rc = count_sound(salvage, &metadata, &sound);

    bool has_trace = declares(&metadata, sound, "trace");
    salvage->metadata.length = 0;
    if (has_trace)
        put_statements(&salvage->metadata, &metadata, sound, NULL);
    if (declares(&metadata, sound, "stream"))
        make_outline(&salvage->outline, &metadata, sound);
    if (rc == 0 && (metadata.fault || sound < metadata.statements.count || !has_trace)) {
        describe_damage(salvage, &metadata, sound, damage);
        rc = 1;
    }
    foreign_metadata_release(&metadata);
    return rc;
}
