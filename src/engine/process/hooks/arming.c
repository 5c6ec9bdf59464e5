/*
 * arming.c - writes a process's image, trampolines and patches.
 *
 * A running process is stopped only for the steps that need it, never while dowse computes.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/process/hooks/guards.h"
#include "engine/process/hooks/sites.h"
#include "engine/process/setup/direct_reads.h"
#include "executor/native/layout.h"
#include "symbols/space.h"
#include "target/procfs/procfs.h"
#include "target/target.h"

enum {
    COMPARED_BYTES = 64,
    TURN_ATTEMPTS = 2000,
    TURN_MICROSECONDS = 2000
};

static void let_run(struct traced *traced)
{
    if (!traced->is_new)
        tracee_release(target_tracee(traced->target));
}

int traced_reserve_once(struct traced *traced, uint64_t hash, size_t size, uint64_t *address,
                        struct error *err)
{
    for (size_t i = 0; i < traced->stored.count; i++) {
        if (traced->stored.items[i].hash == hash && traced->stored.items[i].size == size) {
            *address = traced->stored.items[i].address;
            return 0;
        }
    }

    int rc = traced_reserve(traced, size, address, err);

    if (rc == 0 && vector_push(&traced->stored, (struct stored){hash, size, *address}) < 0)
        rc = error_no_memory(err);
    return rc < 0 ? rc : 1;
}

/* The areas that have no choice of place. They come first. */
static size_t count_fixed_areas(struct plan *plan)
{
    size_t count;
    const struct plan_area *areas = plan_areas(plan, &count);
    size_t fixed = 0;

    while (fixed < count && areas[fixed].highest - areas[fixed].lowest == areas[fixed].size)
        fixed++;
    return fixed;
}

/* A repeated plan may need a place that this process has given to something else. */
static int map_areas(struct sites *sites, size_t first, size_t end, struct error *err)
{
    size_t count;
    struct plan_area *areas = plan_areas(sites->plan, &count);

    if (first == end)
        return 0;

    struct tracee_mapping *mappings = calloc(end - first, sizeof(*mappings));

    if (!mappings)
        return error_no_memory(err);
    for (size_t i = first; i < end; i++)
        mappings[i - first] = (struct tracee_mapping){
            areas[i].lowest, areas[i].highest, areas[i].size, .protection = PROT_READ | PROT_EXEC};

    int rc = tracee_map(target_tracee(sites->traced->target), mappings, end - first, err);

    for (size_t i = first; i < end; i++)
        areas[i].address = mappings[i - first].address;
    free(mappings);
    if (rc == 0)
        sites->unlisted_areas = end;
    return rc == -EEXIST && sites->repeats_plan ? -ERESTART : rc;
}

static void unmap_unlisted_areas(struct sites *sites)
{
    struct tracee *tracee = target_tracee(sites->traced->target);
    size_t count;
    const struct plan_area *areas = plan_areas(sites->plan, &count);
    struct error ignored;

    for (size_t i = 0; i < sites->unlisted_areas && tracee_hold_one(tracee, &ignored) == 0; i++)
        tracee_unmap(tracee, areas[i].address, areas[i].size, &ignored);
}

static int write_code(struct sites *sites, uint64_t image_address, bool has_image,
                      struct error *err)
{
    struct ledger ledger = traced_ledger(sites->traced);
    struct text *image = &sites->image->bytes;
    size_t count;
    struct hook *hooks = plan_hooks(sites->plan, &count);

    for (size_t i = 0; i < count; i++)
        if (hooks[i].handler)
            hooks[i].handler += image_address;

    int rc = plan_emit(sites->plan, err);

    if (rc == 0)
        rc = ledger_note_plan(&ledger, sites->plan, err);
    if (rc == 0)
        sites->unlisted_areas = 0;
    if (rc == 0 && !has_image)
        rc = image_finish(sites->image, image_address, err);
    if (rc == 0 && !has_image)
        rc = tracee_write(ledger.tracee, image_address, image->data, image->length, err);

    const struct plan_area *areas = plan_areas(sites->plan, &count);

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = tracee_write(ledger.tracee, areas[i].address, areas[i].code, areas[i].size, err);
    return rc;
}

/* While dowse was planning, the process may have put another library in the place of one. */
static int check_unchanged(struct tracee *tracee, const struct plan_patch *patches, size_t count,
                           struct error *err)
{
    for (const struct plan_patch *patch = patches; patch < patches + count; patch++) {
        uint8_t present[COMPARED_BYTES];
        size_t size = patch->size < sizeof(present) ? patch->size : sizeof(present);
        int rc = tracee_read(tracee, patch->address, present, size, err);

        if (rc == -EFAULT || (rc == 0 && memcmp(present, patch->original, size) != 0))
            return error_set(err, -EAGAIN, "its code at %#llx has just changed; try again",
                             (unsigned long long)patch->address);
        if (rc < 0)
            return rc;
    }
    return 0;
}

static uint64_t move_pc(void *plan, uint64_t pc)
{
    return plan_move_pc(plan, pc);
}

static int write_patches(struct sites *sites, struct error *err)
{
    struct ledger ledger = traced_ledger(sites->traced);
    size_t count;
    const struct plan_patch *patches = plan_patches(sites->plan, &count);
    int rc = tracee_hold(ledger.tracee, err);

    if (rc == 0 && !sites->traced->is_new)
        rc = check_unchanged(ledger.tracee, patches, count, err);
    if (rc == 0)
        rc = tracee_move_pcs(ledger.tracee, move_pc, sites->plan, err);
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = tracee_write(ledger.tracee, patches[i].address, patches[i].replacement,
                          patches[i].size, err);
    for (size_t i = 0; rc == 0 && i < sites->semaphores.count; i++) {
        rc = semaphore_adjust(ledger.tracee, sites->semaphores.items[i], 1, err);
        if (rc == 0)
            rc = ledger_note_semaphore(&ledger, sites->semaphores.items[i], err);
    }
    return rc;
}

static int install_hooks(struct sites *sites, struct error *err)
{
    const struct text *image = &sites->image->bytes;
    uint64_t image_address = 0;
    size_t count;
    size_t area_count;

    plan_areas(sites->plan, &area_count);
    plan_hooks(sites->plan, &count);
    if (!count)
        return 0;

    int rc = sites_describe(sites, err);

    if (rc == 0 && image->failed)
        rc = error_no_memory(err);
    if (rc == 0)
        rc = traced_reserve_once(sites->traced, map_hash(image->data, image->length), image->length,
                                 &image_address, err);

    bool has_image = rc == 0;

    if (rc >= 0)
        rc = map_areas(sites, sites->unlisted_areas, area_count, err);
    if (rc < 0 && !has_image && image_address)
        sites->traced->stored.count--;
    let_run(sites->traced);
    if (rc == 0)
        rc = write_code(sites, image_address, has_image, err);
    return rc < 0 ? rc : write_patches(sites, err);
}

static int install(struct sites *sites, struct error *err)
{
    struct traced *traced = sites->traced;
    const struct image_builder *image = sites->image;
    bool is_first = !sites->first_object && !traced->awaits_loader && !traced->is_guest;
    int rc = sites_choose(sites, err);

    sites->keeps_map =
        traced->installed.memory_map || (is_first && direct_reads_are_wanted(traced->tracing));
    if (rc == 0 && !traced->is_guest)
        rc = guards_plan(sites, err);
    if (!sites->keeps_map)
        direct_reads_end(traced);
    if (rc < 0)
        return rc;
    if (image->probes.count > PROBE_ID_ERROR)
        sites->usage |= image->probes.items[PROBE_ID_ERROR].usage;
    traced->installed.usage |= sites->usage;
    rc = plan_finish(sites->plan, err);
    /* The kernel could put dowse's other mappings just there. */
    if (rc == 0)
        rc = map_areas(sites, 0, count_fixed_areas(sites->plan), err);
    if (rc == 0 && !traced->installed.agent.blob)
        rc = traced_inject(traced, err);
    let_run(traced);
    if (rc == 0)
        rc = traced_add_unwinding(traced, err);
    let_run(traced);
    if (rc == 0)
        rc = install_hooks(sites, err);
    if (rc == 0 && sites->keeps_map && !traced->installed.memory_map)
        rc = direct_reads_start(traced, err);
    unmap_unlisted_areas(sites);
    return rc;
}

/* A process with no probes needs guards if a library, a child or a new program may have some. */
static bool needs_agent(const struct sites *sites)
{
    const struct traced *traced = sites->traced;
    const struct options *options = traced->tracing->setup.options;

    return sites->placement.probes.count || options->zdefs || options->follow ||
           traced->installed.agent.blob || target_has_made_exec(traced->target);
}

/* Clears up after dead dowses, and finds whether this one can join any that live. */
static int join(const struct sites *sites, struct error *err)
{
    struct traced *traced = sites->traced;
    const struct options *options = traced->tracing->setup.options;
    int rc = ledger_recover(target_tracee(traced->target), target_pid(traced->target), err);

    if (rc != -EBUSY || options->follow || options->zdefs)
        return rc;
    for (size_t i = 0; i < sites->placement.probes.count; i++)
        if (!sites->placement.probes.items[i]->is_event)
            return rc;
    traced->is_guest = true;
    error_format(err,
                 "another dowse traces pid %d, so this one will not see libraries loaded later",
                 target_pid(traced->target));
    traced_notice(traced->tracing, err->message);
    return 0;
}

/*
 * Dowses that start together take turns, by a lock on the process's folder in /proc. Returns what
 * to close, or -1. Going on without the lock is safe, as patches are checked before they are
 * written.
 */
static int take_turn(int pid)
{
    char path[PROCFS_PATH_SIZE];
    int folder = open(procfs_path(path, pid, ""), O_RDONLY | O_CLOEXEC);

    for (int i = 0; folder >= 0 && i < TURN_ATTEMPTS; i++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(TURN_MICROSECONDS);
    }
    return folder;
}

/* The hook that was waiting for this comes out, so that all the code can be planned as one. */
static int finish_loading(struct traced *traced, struct error *err)
{
    struct ledger ledger = traced_ledger(traced);
    int rc = ledger_restore(&ledger, err);

    return rc < 0 ? rc : traced_describe_loaded(traced, err);
}

/* Matching may have given the script more clauses. */
static int start_image(struct sites *sites, struct error *err)
{
    const struct tracing *tracing = sites->traced->tracing;
    struct jit jit = {script_program(tracing->setup.script),
                      .layout = machine_layout(tracing->machine)};
    size_t count;
    const struct enabling *enablings = script_enablings(tracing->setup.script, &count);
    int rc = layout_fits(jit.layout, jit.program, err);

    if (rc == 0)
        rc = machine_enable(tracing->machine, enablings, count, err);
    return rc < 0 ? rc
                  : image_start(sites->image, &jit, tracing->setup.options->jit, enablings, count,
                                err);
}

/* Takes its own copy of the sites, so that it can be tried again. */
static int plan_and_install(const struct sites *wanted, bool may_repeat, struct error *err)
{
    struct traced *traced = wanted->traced;
    struct image_builder image = {0};
    struct sites sites = *wanted;

    sites.image = &image;

    int rc = start_image(&sites, err);

    if (rc == 0)
        rc = plan_create(target_space(traced->target), sites.first_object, &sites.plan, err);
    if (rc == 0) {
        sites.repeats_plan = may_repeat && plans_lend(&traced->tracing->plans, sites.plan);
        rc = install(&sites, err);
    }
    if (rc == 0)
        plans_take(&traced->tracing->plans, sites.plan);
    else
        plan_destroy(sites.plan);
    sites_release(&sites);
    image_release(&image);
    return rc;
}

static int arm_sites(struct sites *sites, struct error *err)
{
    struct traced *traced = sites->traced;
    int turn = -1;
    int rc = 0;

    if (!traced->is_new && !traced->installed.agent.blob) {
        turn = take_turn(traced->pid);
        rc = join(sites, err);
    }
    if (rc == 0)
        rc = plan_and_install(sites, true, err);
    if (rc == -ERESTART)
        rc = plan_and_install(sites, false, err);
    if (turn >= 0)
        close(turn);
    return rc;
}

int traced_arm(struct traced *traced, struct error *err)
{
    enum target_stage stage = target_stage(traced->target);
    struct sites sites = {.traced = traced,
                          .first_object = target_first_new_object(traced->target)};
    int rc = 0;

    traced->is_new = stage != TARGET_RUNNING;
    traced->awaits_loader = stage == TARGET_LOADING;
    if (stage == TARGET_LOADED && traced->installed.ledger.address)
        rc = finish_loading(traced, err);
    if (rc == 0)
        rc = matcher_place(traced->tracing->setup.matcher, traced->target, &sites.placement, err);
    if (rc == 0 && needs_agent(&sites))
        rc = arm_sites(&sites, err);
    if (rc < 0)
        direct_reads_end(traced);
    traced->is_new = false;
    placement_release(&sites.placement);
    return rc;
}
