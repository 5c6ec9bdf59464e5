/*
 * handlers.c - describes each hook to the agent, and gives it the cheapest handler that will do.
 */
#include <string.h>

#include "agent/agent.h"
#include "dif/usage.h"
#include "engine/process/hooks/sites.h"
#include "symbols/space.h"
#include "target/target.h"

struct describer {
    struct sites *sites;
    struct image_builder *image;
    size_t general;
    struct map fused; /* from a struct jit_site and its objects to a handler */
    struct text key;
};

static unsigned usage_of(const probe_list *probes)
{
    unsigned usage = 0;

    for (size_t i = 0; i < probes->count; i++)
        usage |= probes->items[i]->usage;
    return usage;
}

static bool has_event(const probe_list *probes)
{
    for (size_t i = 0; i < probes->count; i++)
        if (probes->items[i]->probe->is_event)
            return true;
    return false;
}

/* A call need not be remembered if its own code says when it returns and no clause asks more. */
static bool is_paired(const struct hook_uses *uses)
{
    return uses->returns.count &&
           (!uses->summary.self_contained || usage_of(&uses->returns) & DIF_USES_ENTRY);
}

static int add_probe_list(struct image_builder *image, size_t list, const probe_list *probes,
                          size_t *out, struct error *err)
{
    size_t first = image_add(image, NULL, probes->count * sizeof(struct image_probe));
    int rc = 0;

    *out = first;
    image_link(image, list + offsetof(struct site_probes, items), first);
    for (size_t i = 0; rc == 0 && i < probes->count; i++)
        rc = image_put_probe(image, first + i * sizeof(struct image_probe), probes->items[i], err);
    return rc;
}

static int add_uses_site(struct image_builder *image, struct hook_uses *uses,
                         const struct hook *hook, struct error *err)
{
    struct site site = {
        .probes.count = (uint32_t)uses->probes.count,
        .kind = hook->kind == HOOK_ENTRY ? SITE_ENTRY : SITE_POINT,
        .is_loader = uses->is_loader,
        .address = hook->address,
        .usage = usage_of(&uses->probes),
        .is_event = has_event(&uses->probes),
        .returns.count = (uint32_t)uses->returns.count,
        .return_usage = usage_of(&uses->returns),
        .paired = is_paired(uses),
        .self_contained = uses->summary.self_contained,
    };

    uses->site = image_add(image, &site, sizeof(site));

    int rc = add_probe_list(image, uses->site + offsetof(struct site, probes), &uses->probes,
                            &uses->probes_offset, err);

    if (rc < 0)
        return rc;
    return add_probe_list(image, uses->site + offsetof(struct site, returns), &uses->returns,
                          &uses->returns_offset, err);
}

static uint64_t bytes_to_clear(const struct dif_program *program)
{
    struct dif_run run;
    uint64_t size = 0;

    for (size_t next = 0; dif_next_run_to_clear(program, &next, &run);)
        size += run.size;
    return size;
}

static bool can_fuse(const struct describer *describer, const probe_list *probes)
{
    const struct jit *jit = &describer->image->jit;
    unsigned usage = usage_of(probes);

    return describer->image->compiles && jit_can_fuse(jit->layout) && probes->count <= 1 &&
           !(usage & DIF_USES_RUNTIME) &&
           (!(usage & DIF_USES_LOCALS) || bytes_to_clear(jit->program) <= JIT_MOST_FUSED_LOCALS);
}

/* Sites with the same clauses share one handler. */
static int find_fused(struct describer *describer, struct jit_site site, const probe_list *probes,
                      struct hook *hook, struct error *err)
{
    struct text *key = &describer->key;
    struct jit_fusion fusion = {site, .count = probes->count ? probes->items[0]->epids.count : 0,
                                .general_handler = describer->general};

    key->length = 0;
    text_append(key, &site, sizeof(site));
    for (size_t i = 0; i < fusion.count; i++)
        text_append(key, &describer->image->enablings[probes->items[0]->epids.items[i] - 1].object,
                    sizeof(void *));
    if (key->failed)
        return error_no_memory(err);
    fusion.objects = (const void *)(key->data + sizeof(site));

    size_t handler = (uintptr_t)map_get(&describer->fused, key->data, key->length);

    if (!handler) {
        int rc =
            jit_fused_handler(&describer->image->jit, &describer->sites->traced->installed.agent,
                              &fusion, &handler, err);

        if (rc < 0)
            return rc;
        if (map_put(&describer->fused, key->data, key->length, (void *)handler) < 0)
            return error_no_memory(err);
    }
    hook->handler = handler;
    return 0;
}

static bool can_fuse_entry(const struct describer *describer, const struct hook_uses *uses)
{
    unsigned kept = usage_of(&uses->returns);

    return can_fuse(describer, &uses->probes) && !uses->is_loader &&
           !(kept & DIF_USES_ENTRY_WORDS) &&
           (describer->sites->traced->installed.agent.counts_cycles ||
            !(kept & DIF_USES_ENTRY_TIMESTAMP));
}

static int describe_start(struct describer *describer, struct hook *hook, struct error *err)
{
    struct sites *sites = describer->sites;
    struct hook_uses *uses =
        sites_find(hook->kind == HOOK_ENTRY ? &sites->functions : &sites->points, hook->address);
    int rc = uses ? add_uses_site(describer->image, uses, hook, err) : 0;

    if (rc < 0 || !uses)
        return rc;
    hook->word = (uint32_t)uses->site;
    if (!uses->probes.count && !uses->is_loader && !is_paired(uses))
        return 0;
    hook->handler = describer->general;
    if (!can_fuse_entry(describer, uses))
        return 0;

    struct jit_site fused = {.is_paired = is_paired(uses),
                             .entry_usage = usage_of(&uses->returns) & DIF_USES_ENTRY,
                             .flags_live = hook->flags_live};

    return find_fused(describer, fused, &uses->probes, hook, err);
}

static int describe_exit(struct describer *describer, struct hook *hook, struct error *err)
{
    const struct hook_uses *owner = sites_find(&describer->sites->functions, hook->function);
    struct site site = {.kind = SITE_RETURN,
                        .address = hook->address,
                        .offset =
                            hook->is_in_cold_part ? UINT64_MAX : hook->address - hook->function};

    if (hook->kind != HOOK_RETURN)
        site.kind = hook->kind == HOOK_TAIL_CALL ? SITE_TAIL_CALL : SITE_TAIL_UNKNOWN;
    hook->word = (uint32_t)image_add(describer->image, &site, sizeof(site));
    hook->handler = describer->general;
    if (!owner || !owner->returns.count)
        return 0;
    image_link(describer->image, hook->word + offsetof(struct site, owner), owner->site);
    image_link(describer->image, hook->word + offsetof(struct site, probes.items),
               owner->returns_offset);
    if (hook->kind != HOOK_RETURN || !can_fuse(describer, &owner->returns))
        return 0;

    struct jit_site fused = {
        .is_return = true, .is_paired = is_paired(owner), .flags_live = hook->flags_live};

    return find_fused(describer, fused, &owner->returns, hook, err);
}

static void describe_system_call(struct describer *describer, struct hook *hook)
{
    struct site site = {
        .kind = hook->kind == HOOK_SYSTEM_CALL ? SITE_SYSTEM_CALL : SITE_SYSTEM_RETURN,
        .address = hook->address,
        .paired = hook->has_return_hook,
    };

    hook->word = (uint32_t)image_add(describer->image, &site, sizeof(site));
    hook->handler = describer->general;
}

static bool is_start(const struct hook *hook)
{
    return hook->kind == HOOK_ENTRY || hook->kind == HOOK_POINT;
}

int sites_describe(struct sites *sites, struct error *err)
{
    struct describer describer = {.sites = sites, .image = sites->image};
    size_t count;
    struct hook *hooks = plan_hooks(sites->plan, &count);
    int rc = jit_general_handler(&sites->image->jit, &sites->traced->installed.agent,
                                 sites->usage & DIF_USES_CPU_REGISTERS, &describer.general, err);

    for (size_t i = 0; rc == 0 && i < count; i++)
        if (is_start(&hooks[i]))
            rc = describe_start(&describer, &hooks[i], err);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        if (hooks[i].kind == HOOK_SYSTEM_CALL || hooks[i].kind == HOOK_SYSTEM_RETURN)
            describe_system_call(&describer, &hooks[i]);
        else if (!is_start(&hooks[i]))
            rc = describe_exit(&describer, &hooks[i], err);
    }
    if (rc == 0 && sites->image->bytes.length > INT32_MAX)
        rc = error_set(err, -E2BIG, "the script needs over 2 GiB of code for these probes");
    map_release(&describer.fused);
    text_release(&describer.key);
    return rc;
}
