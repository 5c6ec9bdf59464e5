/*
 * setup.c - a handle's targets, traces and scripts, up to their compilation.
 */
#include <string.h>

#include "base/words.h"
#include "providers/kernel/kernel.h"
#include "session/api/handle.h"
#include "target/target.h"
#include "trace/recorder/recorder.h"

static int refuse_mixture(struct error *err)
{
    return error_set(err, -EINVAL, "a handle traces processes or replays traces, but not both");
}

static int spawn(struct session *session, const char *const *argv, struct error *err)
{
    int rc =
        session->is_replay ? refuse_mixture(err) : session_spawn(session, (char *const *)argv, err);

    return rc < 0 ? rc : target_pid(session->targets.items[session->targets.count - 1]);
}

int dowse_spawn(struct dowse *dowse, const char *const *argv)
{
    HANDLE_CALL(dowse, PHASE_OPEN, spawn(dowse->session, argv, &err));
}

static int attach(struct session *session, int pid, struct error *err)
{
    if (pid <= 0)
        return error_set(err, -EINVAL, "invalid pid: %d", pid);
    return session->is_replay ? refuse_mixture(err) : session_attach(session, pid, err);
}

int dowse_attach(struct dowse *dowse, int pid)
{
    HANDLE_CALL(dowse, PHASE_OPEN, attach(dowse->session, pid, &err));
}

int dowse_only_check(struct dowse *dowse)
{
    HANDLE_CALL(dowse, PHASE_OPEN, session_only_check(dowse->session));
}

static int add_trace(struct dowse *dowse, const char *folder, struct error *err)
{
    struct session *session = dowse->session;
    const char *path = arena_strdup(&dowse->arena, folder);

    if (!path)
        return error_no_memory(err);
    if (session->targets.count)
        return refuse_mixture(err);
    if (!session->is_replay)
        session_replay(session, session->progress_fd);
    return trace_open(&session->replay.trace, path, err);
}

int dowse_add_trace(struct dowse *dowse, const char *folder)
{
    HANDLE_CALL(dowse, PHASE_OPEN, add_trace(dowse, folder, &err));
}

static int set_window(struct session *session, const char *begin, const char *end,
                      struct error *err)
{
    if (!session->is_replay)
        return error_set(err, -EINVAL, "a window of time needs a trace to replay");
    return trace_set_window(&session->replay.trace, begin, end, err);
}

int dowse_set_window(struct dowse *dowse, const char *begin, const char *end)
{
    HANDLE_CALL(dowse, PHASE_OPEN, set_window(dowse->session, begin, end, &err));
}

static int record_to(struct dowse *dowse, const char *folder, struct error *err)
{
    const char *path = arena_strdup(&dowse->arena, folder);

    if (!path)
        return error_no_memory(err);
    if (dowse->session->sink || dowse->on_record || dowse->on_printa)
        return error_set(err, -EINVAL, "the records already go to a recording or a handler");

    int rc = recorder_create(path, &dowse->recorder, err);
    if (rc == 0)
        session_record(dowse->session, dowse->recorder, SESSION_RECORD_FIELDS);
    return rc;
}

int dowse_record_to(struct dowse *dowse, const char *folder)
{
    HANDLE_CALL(dowse, PHASE_OPEN, record_to(dowse, folder, &err));
}

/* Copies what the source points at, and returns its number. */
static int add_source(struct dowse *dowse, struct script_source source, struct error *err)
{
    struct script_source kept = source;

    kept.text = arena_copy(&dowse->arena, source.text, source.length + 1);
    kept.file = source.file ? arena_strdup(&dowse->arena, source.file) : NULL;
    if (!kept.text || (source.file && !kept.file) || vector_push(&dowse->sources, kept) < 0)
        return error_no_memory(err);
    return (int)dowse->sources.count - 1;
}

static int add_text(struct dowse *dowse, const char *text, const char *name,
                    enum script_specifier specifier, struct error *err)
{
    return add_source(dowse, (struct script_source){name, text, strlen(text), specifier}, err);
}

int dowse_add_script(struct dowse *dowse, const char *text, const char *name)
{
    HANDLE_CALL(dowse, PHASE_OPEN, add_text(dowse, text, name, SCRIPT_BY_NAME, &err));
}

int dowse_add_descriptions(struct dowse *dowse, const char *text, enum dowse_probe_part last)
{
    static const enum script_specifier specifiers[] = {
        [DOWSE_PROBE_NAME] = SCRIPT_BY_NAME,
        [DOWSE_PROBE_FUNCTION] = SCRIPT_BY_FUNCTION,
        [DOWSE_PROBE_MODULE] = SCRIPT_BY_MODULE,
        [DOWSE_PROBE_PROVIDER] = SCRIPT_BY_PROVIDER,
    };

    HANDLE_CALL(dowse, PHASE_OPEN,
                (size_t)last < ARRAY_LENGTH(specifiers)
                    ? add_text(dowse, text, NULL, specifiers[last], &err)
                    : error_set(&err, -EINVAL, "a probe's name has no part %d", (int)last));
}

int dowse_add_probe_ids(struct dowse *dowse, const char *text)
{
    HANDLE_CALL(dowse, PHASE_OPEN, add_text(dowse, text, NULL, SCRIPT_BY_ID, &err));
}

/* Like a pragma, it yields to the command line. What a script may run is for the user to permit. */
static int set_from_first_line(struct session *session, const char *name, const char *value,
                               struct error *err)
{
    if (strcmp(name, "destructive") == 0 || strcmp(name, "cpppath") == 0 ||
        strcmp(name, "cppargs") == 0 ||
        options_set(&session->options, name, value, OPTION_FROM_PRAGMA, err) == 0)
        return 0;
    return session_set_option(session, name, value, err);
}

/* Obeys the flags in one word. `next` is the word after it, or NULL. */
static int obey_flags(struct session *session, char *flags, char *next, bool takes_quiet,
                      struct error *err)
{
    static const char letters[] = "qCFZbDUIx"; /* from b on, they take a value */
    static const char *const options[] = {"quiet",   "cpp",    "flowindent", "zdefs",
                                          "bufsize", "define", "undef",      "incdir"};
    int rc = 0;

    for (; rc == 0 && *flags && strchr("qCFZlveSwHVh", *flags); flags++) {
        const char *letter = strchr(letters, *flags);

        if (letter && (takes_quiet || *letter != 'q'))
            rc = set_from_first_line(session, options[letter - letters], NULL, err);
    }

    const char *letter = *flags ? strchr(letters, *flags) : NULL;
    char *value = letter && flags[1] ? flags + 1 : next;

    if (rc < 0 || !letter || !value)
        return rc;

    const char *name = *letter == 'x' ? strsep(&value, "=") : options[letter - letters];
    return set_from_first_line(session, name, value, err);
}

/*
 * A script's "#!" line may hold flags that it cannot do without. They count however it is run, but
 * for -w: only the user may give that. The compiler decides on a -q that is meant for DTrace.
 */
static int obey_first_line(struct dowse *dowse, const char *text, struct error *err)
{
    text += strncmp(text, "\ufeff", 3) == 0 ? 3 : 0;
    if (strncmp(text, "#!", 2) != 0)
        return 0;

    const char *line = arena_strndup(&dowse->arena, text + 2, strcspn(text + 2, "\r\n"));
    char **words;
    int rc = 0;

    if (!line)
        return error_no_memory(err);
    if (words_split(line, &dowse->arena, &words, err) < 0)
        return 0;
    while (*words && !strstr(basename(*words), "dowse") && !strstr(basename(*words), "dtrace"))
        words++;

    bool is_dowse = *words && strstr(basename(*words), "dowse");
    for (; rc == 0 && *words; words++)
        if (**words == '-')
            rc = obey_flags(dowse->session, *words + 1, words[1], is_dowse, err);
    return rc;
}

/* The compiler refuses a script that is over its limit. */
static int add_file(struct dowse *dowse, const char *path, struct error *err)
{
    struct text text = {0};
    int rc = text_read_file(&text, path, SCRIPT_MAX_SIZE);

    if (rc < 0)
        error_format(err, "failed to read %s: %s", path, strerror(-rc));
    else
        rc = obey_first_line(dowse, text_string(&text), err);
    if (rc == 0)
        rc = add_source(
            dowse, (struct script_source){path, text_string(&text), text.length, SCRIPT_BY_NAME},
            err);
    text_release(&text);
    return rc;
}

int dowse_add_script_file(struct dowse *dowse, const char *path)
{
    HANDLE_CALL(dowse, PHASE_OPEN, add_file(dowse, path, &err));
}

static int add_argument(struct dowse *dowse, const char *argument, struct error *err)
{
    const char *kept = arena_strdup(&dowse->arena, argument);

    return kept && vector_push(&dowse->arguments, kept) == 0 ? 0 : error_no_memory(err);
}

int dowse_add_argument(struct dowse *dowse, const char *argument)
{
    HANDLE_CALL(dowse, PHASE_OPEN, add_argument(dowse, argument, &err));
}

static int forget_scripts(struct dowse *dowse, struct error *err)
{
    dowse->sources.count = 0;
    dowse->arguments.count = 1;
    catalog_kernel(dowse->session->catalog)->has_lent_symbol = false;
    return handle_restore_options(dowse, err);
}

/* -EAGAIN is no failure: the plugin's messages have yet to come. */
static int compile(struct dowse *dowse, struct error *err)
{
    if (!dowse->sources.count)
        return error_set(err, -EINVAL, "there is no script to compile");
    dowse->arguments.items[0] = dowse->sources.items[0].file ?: "dowse";

    int rc = session_compile(dowse->session, dowse->sources.items, dowse->sources.count,
                             dowse->arguments.items, dowse->arguments.count, err);
    if (rc == 0)
        dowse->phase = PHASE_COMPILED;
    if (rc == 0 || (rc == -EAGAIN && dowse->session->is_replay))
        return rc;
    return forget_scripts(dowse, err) ?: rc;
}

int dowse_compile(struct dowse *dowse)
{
    HANDLE_CALL(dowse, PHASE_OPEN, compile(dowse, &err));
}

int dowse_match_count(struct dowse *dowse, int script)
{
    HANDLE_CALL(dowse, PHASE_COMPILED | PHASE_TRACING | PHASE_FINISHED,
                (size_t)script < dowse->sources.count
                    ? (int)session_matches(dowse->session, (size_t)script)
                    : error_set(&err, -EINVAL, "there is no script number %d", script));
}

static int disassemble(struct dowse *dowse, const char **text, struct error *err)
{
    text_release(&dowse->text);
    return session_disassemble(dowse->session, &dowse->text, err)
               ?: handle_lend_text(dowse, text, err);
}

int dowse_disassemble(struct dowse *dowse, const char **text)
{
    HANDLE_CALL(dowse, PHASE_COMPILED | PHASE_TRACING | PHASE_FINISHED,
                disassemble(dowse, text, &err));
}
