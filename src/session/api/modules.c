/*
 * modules.c - builds and describes modules of built-ins.
 */
#include "module/module.h"
#include "session/api/handle.h"
#include "session/report.h"

static int build(struct dowse *dowse, const char *folder, const char *output, struct error *err)
{
    struct arena arena = {0};
    struct module *module;
    int rc = module_build(folder, output, &arena, &module, err);

    for (uint32_t row = 0; rc == 0 && row < module->count; row++)
        if (module->obstacles[row])
            report(dowse->session, "%s() is built, but cannot run in the kernel: %s",
                   module->functions[row].name, module->obstacles[row]);
    arena_release(&arena);
    return rc;
}

int dowse_build_module(struct dowse *dowse, const char *folder, const char *output)
{
    HANDLE_CALL(dowse, PHASE_ANY, build(dowse, folder, output, &err));
}

static int describe(struct dowse *dowse, const char *path, const char **text, struct error *err)
{
    struct arena arena = {0};
    struct module *module;
    int rc = module_load(path, &arena, &module, err);

    text_release(&dowse->text);
    if (rc == 0)
        module_describe(module, &dowse->text);
    arena_release(&arena);
    return rc ?: handle_lend_text(dowse, text, err);
}

int dowse_describe_module(struct dowse *dowse, const char *path, const char **text)
{
    HANDLE_CALL(dowse, PHASE_ANY, describe(dowse, path, text, &err));
}
