/*
 * programs.h - what a script learnt of the traced programs, other than by running its clauses: the
 * types of arguments, the meanings of names, and the names of addresses.
 *
 * The recorder appends these to EVENT_PROGRAMS_FILE, a line at a time, and a replay asks them in
 * place of the programs' files. docs/recording-format.md lists the lines.
 */
#ifndef DOWSE_TRACE_READS_PROGRAMS_H
#define DOWSE_TRACE_READS_PROGRAMS_H

#include "base/error.h"
#include "lang/script.h"
#include "trace/reads/type_notes.h"

/* The space in which a plain integer is named, beside those that a struct frames may give. */
#define PROGRAMS_TARGET_SPACE UINT32_MAX

/* A stack, a symbol or an address, before it has been named. */
struct named_value {
    enum dif_field_kind kind;
    uint32_t space;
    const void *addresses;
    uint32_t count;
};

/* Zero it first. The caller takes whole lines from `lines`, where a lack of memory shows too. */
struct program_writer {
    struct text lines;
    struct type_writer types;
    struct map signatures; /* to their numbers */
    struct map answers;
    struct map names;
    struct map frames; /* lines of names, to their numbers */
};

/* `uses_args` is as in struct enabling. */
void program_writer_add_probe(struct program_writer *writer, uint32_t class_id,
                              const struct probe *probe, bool uses_args);

/* `probe` may be NULL. */
void program_writer_add_answer(struct program_writer *writer, const struct probe *probe,
                               const struct script_fact *fact);

void program_writer_add_name(struct program_writer *writer, const struct named_value *value,
                             const char *text, size_t size);

void program_writer_release(struct program_writer *writer);

/* A probe, as it was live. */
struct recorded_probe {
    uint32_t id;
    uint32_t listed_id;
    enum probe_kind kind;
    bool moves_arguments;
    const struct signature *signature; /* either may be NULL */
    const struct signature *locals;
};

/* Zero it first. */
struct programs {
    struct type_reader types;
    VECTOR(const struct signature *) signatures;
    VECTOR(struct recorded_probe) probes; /* by the ids of their classes */
    struct map answers;
    VECTOR(const char *) frames;
    struct map names; /* from a value's hash to its frames, of which NULL is the last */
};

/* What comes before any damage is kept, and lives in the arena. Damage gives -EBADMSG. */
int programs_read(struct programs *programs, const char *folder, struct arena *arena,
                  struct error *err);

/* Completes the fact as it was at the probe with this id, or else as it was first. */
bool programs_find_answer(const struct programs *programs, uint32_t probe_id,
                          struct script_fact *fact);

/* Returns false if the recording does not have it. */
bool programs_append_name(const struct programs *programs, const struct named_value *value,
                          struct text *out);

void programs_release(struct programs *programs);

#endif
