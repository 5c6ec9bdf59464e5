#include "engine/process/hooks/sites.h"

#include <string.h>

#include "dif/usage.h"
#include "symbols/space.h"
#include "target/target.h"

enum {
    NAMES_IN_WARNING = 8,
    PROBES_BETWEEN_PROGRESS = 256,
    MANY_PROBES = 10000,
};

struct hook_uses *sites_find(const struct map *by_address, uint64_t address)
{
    return map_get(by_address, &address, sizeof(address));
}

struct hook_uses *sites_add(struct map *by_address, uint64_t address)
{
    struct hook_uses *uses = sites_find(by_address, address);

    if (uses)
        return uses;
    uses = arena_alloc(&by_address->keys, sizeof(*uses));
    if (!uses || map_put(by_address, &address, sizeof(address), uses) < 0)
        return NULL;
    return uses;
}

static void release_uses(struct map *by_address)
{
    size_t cursor = 0;

    for (struct hook_uses *uses; (uses = map_next(by_address, &cursor));) {
        vector_release(&uses->probes);
        vector_release(&uses->returns);
    }
    map_release(by_address);
}

void sites_release(struct sites *sites)
{
    release_uses(&sites->functions);
    release_uses(&sites->points);
    vector_release(&sites->semaphores);
}

static int notify(const struct sites *sites, struct text *message, struct error *err)
{

    int rc = message->failed ? error_no_memory(err) : 0;

    if (rc == 0 && !sites->repeats_plan)
        traced_notice(sites->traced->tracing, text_string(message));
    text_release(message);
    return rc;
}

static int report_skipped(const struct sites *sites, const struct probe *probe, uint64_t address,
                          const char *cure, struct error *err)
{
    struct text message = {0};

    /* Nothing can be read of a process that did not wait for dowse, and has ended. */
    if (target_has_ended(sites->traced->target, NULL))
        return error_set(err, -ESRCH, "it has ended");
    text_printf(&message, "skipped %s:%s:%s:%s", probe->provider, probe->module, probe->function,
                probe->name);
    if (probe->address_count > 1 || probe->first_site || probe->next_site)
        text_printf(&message, " at %#llx", (unsigned long long)address);
    text_printf(&message, ": %s%s", err->message, cure);
    return notify(sites, &message, err);
}

/* Sets *uncertain if the function may return through a jump that cannot be followed. */
static int add_function(struct sites *sites, const struct probe_clauses *clauses, uint64_t address,
                        bool *uncertain, struct error *err)
{
    bool is_return = clauses->probe->kind == PROBE_RETURN;
    struct return_summary summary = {0};
    int rc = is_return ? plan_add_return(sites->plan, address, &summary, err)
                       : plan_add_entry(sites->plan, address, err);

    if (rc == -ENOTSUP)
        return report_skipped(sites, clauses->probe, address, "; as root, try -x engine=kernel",
                              err);
    if (rc < 0)
        return rc;

    struct hook_uses *uses = sites_add(&sites->functions, address);
    if (!uses)
        return error_no_memory(err);

    probe_list *list = is_return ? &uses->returns : &uses->probes;
    if (vector_push(list, clauses) < 0)
        return error_no_memory(err);
    if (is_return)
        uses->summary = summary;
    *uncertain |= summary.result_may_be_unknown;
    sites->usage |= clauses->usage;

    return 0;
}

/* Several statements may start at one instruction. Their probes fire in the source's order. */
static int insert_in_order(probe_list *list, const struct probe_clauses *clauses)
{
    size_t at = list->count;

    if (vector_push(list, clauses) < 0)
        return -ENOMEM;
    for (; at > 0 && list->items[at - 1]->probe->turn > clauses->probe->turn; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = clauses;
    return 0;
}

static int add_point(struct sites *sites, const struct probe_clauses *clauses, uint64_t address,
                     struct error *err)
{
    uint64_t hooked = address;
    int rc = clauses->probe->is_event
                 ? points_choose_slot(target_tracee(sites->traced->target), &hooked, err)
                 : 0;

    if (rc == 0)
        rc = plan_add_point(sites->plan, hooked, err);
    if (rc < 0)
        return rc == -ENOTSUP ? report_skipped(sites, clauses->probe, address, "", err) : rc;

    struct hook_uses *uses = sites_add(&sites->points, hooked);

    if (!uses || insert_in_order(&uses->probes, clauses) < 0 ||
        semaphores_add(&sites->semaphores, clauses->probe, address) < 0)
        return error_no_memory(err);
    sites->usage |= clauses->usage | DIF_USES_CPU_REGISTERS; /* an event's fields are in two */

    return 0;
}

static int warn_of_jumps(const struct sites *sites, struct text *names, size_t count,
                         struct error *err)
{
    struct text message = {.failed = names->failed};

    text_printf(&message, "%s", text_string(names));
    if (count > NAMES_IN_WARNING)
        text_printf(&message, " and %zu more", count - NAMES_IN_WARNING);
    text_puts(&message, " may end in an indirect tail call: there the return probe fires at the "
                        "jump, and the result is unknown, so a clause that reads it fails");
    return notify(sites, &message, err);
}

/* A trace that could only ever print nothing has failed. */
static int check_something_is_probed(struct sites *sites, struct error *err)
{
    struct tracing *tracing = sites->traced->tracing;
    const struct options *options = tracing->setup.options;

    tracing->has_probed |= sites->functions.count > 0 || sites->points.count > 0;
    if (tracing->has_probed || sites->placement.probes.count == 0 || options->zdefs ||
        options->follow)
        return 0;
    return error_set(err, -ENOENT, "every probe was skipped");
}

static int compare_places(const void *left, const void *right)
{
    const struct probe *a = *(const struct probe *const *)left;
    const struct probe *b = *(const struct probe *const *)right;
    uint64_t first = a->address_count ? a->addresses[0] - a->object->bias : 0;
    uint64_t second = b->address_count ? b->addresses[0] - b->object->bias : 0;

    if (a->object != b->object)
        return a->object->index < b->object->index ? -1 : 1;
    if (first != second)
        return first < second ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Planning many probes is much quicker in the order of their code than in that of their names. */
static void order_for_planning(struct placement *placement)
{
    if (placement->probes.count > MANY_PROBES)
        qsort((void *)placement->probes.items, placement->probes.count,
              sizeof(const struct probe *), compare_places);
}

int sites_choose(struct sites *sites, struct error *err)
{
    struct text names = {0};
    size_t uncertain_count = 0;
    int rc = 0;

    order_for_planning(&sites->placement);
    for (size_t k = 0; rc == 0 && k < sites->placement.probes.count; k++) {
        const struct probe *probe = sites->placement.probes.items[k];
        struct probe_clauses *clauses = &sites->image->probes.items[probe->id];
        bool uncertain = false;

        if (k % PROBES_BETWEEN_PROGRESS == PROBES_BETWEEN_PROGRESS - 1 &&
            (rc = tree_progress(sites->traced->tracing->setup.tree, "probes", k,
                                sites->placement.probes.count, err)) < 0)
            break;
        clauses->probe = probe; /* as it is in this process */
        if (probe->object->is_go)
            rc = error_set(err, -ENOTSUP,
                           "%s is Go code, which runs on stacks that are small and that move; "
                           "probe its C libraries instead",
                           probe->module);
        else if (!probe->address_count) {
            error_format(err, "it is an IFUNC whose implementation cannot be found");
            rc = report_skipped(sites, probe, 0, "", err);
        }
        for (size_t i = 0; rc == 0 && i < probe->address_count; i++)
            rc = probe->kind == PROBE_POINT
                     ? add_point(sites, clauses, probe->addresses[i], err)
                     : add_function(sites, clauses, probe->addresses[i], &uncertain, err);
        if (uncertain && uncertain_count++ < NAMES_IN_WARNING)
            text_printf(&names, "%s%s", names.length ? ", " : "", probe->function);
    }
    if (rc == 0 && uncertain_count)
        rc = warn_of_jumps(sites, &names, uncertain_count, err);
    text_release(&names);
    return rc < 0 ? rc : check_something_is_probed(sites, err);
}
