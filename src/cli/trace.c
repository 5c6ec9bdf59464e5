#include "cli/trace.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/signals.h"

static bool is_on(struct dowse *dowse, const char *option)
{
    int64_t value;

    return dowse_get_option(dowse, option, &value) == 0 && value;
}

static int add_script(struct dowse *dowse, const struct request_script *script)
{
    switch (script->flag) {
    case 'f':
        return dowse_add_descriptions(dowse, script->text, DOWSE_PROBE_FUNCTION);
    case 'm':
        return dowse_add_descriptions(dowse, script->text, DOWSE_PROBE_MODULE);
    case 'P':
        return dowse_add_descriptions(dowse, script->text, DOWSE_PROBE_PROVIDER);
    case 'i':
        return dowse_add_probe_ids(dowse, script->text);
    default:
        return script->text ? dowse_add_script(dowse, script->text, script->file)
                            : dowse_add_script_file(dowse, script->file);
    }
}

/* A process that has ended or refuses is named and left out, unless it is the last hope. */
static int add_targets(struct dowse *dowse, const struct request *request)
{
    bool has_target = false;

    for (size_t i = 0; i < request->targets.count; i++) {
        const struct request_target *target = &request->targets.items[i];
        int rc = target->command ? dowse_spawn(dowse, (const char *const *)target->command)
                                 : dowse_attach(dowse, target->pid);

        if (rc >= 0)
            has_target = true;
        else if (!target->command && (has_target || i + 1 < request->targets.count))
            client_say(dowse_error(dowse));
        else
            return rc;
    }
    return 0;
}

static int compile(struct dowse *dowse)
{
    const char *listing;
    int rc = dowse_compile(dowse);

    if (rc == 0 && is_on(dowse, "verbose") && (rc = dowse_disassemble(dowse, &listing)) == 0)
        fputs(listing, stderr);
    return rc;
}

/* Commands start before the script compiles, so that $target and their libraries are known. */
static int prepare(struct dowse *dowse, const struct request *request)
{
    int rc = dowse_set_progress(dowse, isatty(STDERR_FILENO) ? STDERR_FILENO : -1);

    if (rc >= 0 && request->mode == REQUEST_COMPILE)
        rc = dowse_only_check(dowse);
    if (rc >= 0 && request->command == COMMAND_RECORD && request->output)
        rc = dowse_record_to(dowse, request->output);
    for (size_t i = 0; rc >= 0 && i < request->options.count; i++)
        rc = dowse_set_option(dowse, request->options.items[i].name,
                              request->options.items[i].value);
    for (size_t i = 0; rc >= 0 && i < request->scripts.count; i++)
        rc = add_script(dowse, &request->scripts.items[i]);
    for (size_t i = 0; rc >= 0 && i < request->arguments.count; i++)
        rc = dowse_add_argument(dowse, request->arguments.items[i]);
    if (rc >= 0)
        rc = add_targets(dowse, request);
    for (size_t i = 0; rc >= 0 && i < request->traces.count; i++)
        rc = dowse_add_trace(dowse, request->traces.items[i]);
    if (rc >= 0 && (request->begin || request->end))
        rc = dowse_set_window(dowse, request->begin, request->end);
    if (rc < 0)
        return rc;
    return request->scripts.count ? compile(dowse) : 0;
}

static void announce_matches(struct dowse *dowse, const struct request *request)
{
    for (size_t i = 0; i < request->scripts.count && !is_on(dowse, "quiet"); i++) {
        const struct request_script *script = &request->scripts.items[i];
        const char *name = script->file ? script->file : script->text;
        size_t length = strcspn(name, script->file ? "" : "{/;");
        int matches = dowse_match_count(dowse, (int)i);

        fprintf(stderr, "dowse: %s '%.*s' matched %d probe%s\n",
                script->file ? "script" : "description", (int)length, name, matches,
                matches == 1 ? "" : "s");
    }
}

static bool has_command(const struct request *request)
{
    for (size_t i = 0; i < request->targets.count; i++)
        if (request->targets.items[i].command)
            return true;
    return false;
}

static int poll_to_end(struct dowse *dowse)
{
    int rc;

    while ((rc = dowse_poll(dowse, -1)) > 0) {
        if (!signals_want_snapshot)
            continue;
        signals_want_snapshot = false;
        if ((rc = dowse_snapshot(dowse)) < 0)
            break;
    }
    return rc;
}

/* What was gathered before a failure is printed. */
static int trace(struct dowse *dowse, const struct request *request, struct error *err)
{
    int status = 0;

    signals_catch(dowse);
    /* People take this line to mean that tracing has begun, but a command's output follows it. */
    if (has_command(request))
        announce_matches(dowse, request);

    int rc = client_check(dowse, dowse_enable(dowse), err);
    if (rc < 0)
        return rc;
    if (!has_command(request))
        announce_matches(dowse, request);
    rc = client_check(dowse, poll_to_end(dowse), err);

    int finished = dowse_finish(dowse, &status);
    return rc ?: client_check(dowse, finished, err) ?: status & 0xff;
}

static int produce_to(struct dowse *dowse, const struct request *request, int fd, struct error *err)
{
    int rc = dowse_set_output(dowse, fd);

    if (rc == 0 && request->mode == REQUEST_LIST)
        rc = dowse_list_probes(dowse, request->is_verbose ? DOWSE_LIST_ARGUMENTS : 0);
    else if (rc == 0 && request->scripts.count == 0)
        rc = dowse_print_events(dowse);
    else if (rc == 0)
        return trace(dowse, request, err);
    return client_check(dowse, rc, err);
}

static int produce(struct dowse *dowse, const struct request *request, struct error *err)
{
    const char *path = request->command == COMMAND_RECORD ? NULL : request->output;
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666)
                  : STDOUT_FILENO;

    if (fd < 0)
        return error_errno(err, "failed to open output file '%s'", path);

    int rc = produce_to(dowse, request, fd, err);
    if (path && close(fd) < 0 && rc >= 0)
        rc = error_errno(err, "cannot write the results to %s", path);
    return rc;
}

int trace_run(const struct request *request, struct error *err)
{
    struct dowse *dowse;
    int rc = client_open(&dowse, err);

    if (rc == 0)
        rc = client_check(dowse, prepare(dowse, request), err);
    if (rc == 0 && request->mode != REQUEST_COMPILE)
        rc = produce(dowse, request, err);
    signals_forget();
    dowse_close(dowse);
    return rc;
}
