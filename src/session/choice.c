/*
 * choice.c - chooses an engine for each probe, from the ways that its provider offers.
 */
#include "session/choice.h"

#include "engine/kernel/engine.h"
#include "engine/mixed/engine.h"
#include "engine/process/engine.h"
#include "engine/replay/engine.h"
#include "providers/kernel/kernel.h"

enum {
    BOTH_ENGINES = ATTACH_IN_PROCESS | ATTACH_IN_KERNEL
};

/* The engines that -x engine leaves. */
static unsigned allowed_engines(const struct options *options)
{
    if (options->engine == ENGINE_CHOICE_PROCESS)
        return ATTACH_IN_PROCESS;
    return options->engine == ENGINE_CHOICE_KERNEL ? ATTACH_IN_KERNEL : BOTH_ENGINES;
}

/* A way that needs privilege is still chosen if there is no other, so that its engine can say so.
 */
static enum attachment_way choose_way(struct attachment_ways ways, unsigned allowed,
                                      bool is_privileged)
{
    bool is_usable =
        ways.preferred & allowed && (ways.preferred != ATTACH_IN_KERNEL || is_privileged);

    if (!is_usable && ways.otherwise & allowed)
        return ways.otherwise;
    return ways.preferred & allowed ? ways.preferred : ATTACH_NOWHERE;
}

/* Returns the set of engines that the probes need. BEGIN and its like go wherever the others do. */
static int choose_engines(const struct engine_setup *setup, struct error *err)
{
    unsigned allowed = allowed_engines(setup->options);
    bool is_privileged = kernel_is_permitted();
    size_t count;
    const struct enabling *matches = script_matches(setup->script, &count);
    unsigned needed = allowed == BOTH_ENGINES ? 0 : allowed;

    for (size_t i = 0; i < count; i++) {
        const struct probe *probe = matches[i].probe;

        if (probe_is_dowses_own(probe) || probe->kind == PROBE_ERROR)
            continue;

        enum attachment_way way = choose_way(probe->ways, allowed, is_privileged);

        if (way == ATTACH_NOWHERE)
            return error_set(err, -EINVAL, "%s:%s:%s:%s is a %s probe, and -x engine=%s is set",
                             probe->provider, probe->module, probe->function, probe->name,
                             allowed == ATTACH_IN_PROCESS ? "kernel" : "user",
                             allowed == ATTACH_IN_PROCESS ? "process" : "kernel");
        needed |= way;
    }
    if (allowed & ATTACH_IN_KERNEL && kernel_engine_is_wanted(setup))
        needed |= ATTACH_IN_KERNEL;
    return (int)needed;
}

static int create_both(const struct engine_setup *setup, struct engine **out, struct error *err)
{
    int rc = mixed_engine_create(setup, out, err);

    if (rc < 0 || *out)
        return rc;
    error_prefix(err, "user probes run in the kernel, at microseconds each");
    setup->sink.notice(setup->sink.context, err->message);
    return kernel_engine_create(setup, out, err);
}

int choice_create_engine(const struct engine_setup *setup, struct engine **out, struct error *err)
{
    int rc = engine_verify(script_program(setup->script), 0, err);

    if (rc < 0)
        return rc;
    if (setup->replay)
        return replay_engine_create(setup, out, err);

    int engines = choose_engines(setup, err);

    if (engines < 0)
        return engines;
    if (engines == BOTH_ENGINES && kernel_is_permitted())
        return create_both(setup, out, err);
    return engines & ATTACH_IN_KERNEL ? kernel_engine_create(setup, out, err)
                                      : process_engine_create(setup, out, err);
}
