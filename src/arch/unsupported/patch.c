/*
 * unsupported.c - stands in for the patcher on an architecture that has none.
 *
 * No plan can be created, so nothing that takes one is ever called.
 */
#include "patch/callers.h"
#include "patch/errno_place.h"
#include "patch/plan.h"
#include "patch/prologue.h"
#include "patch/scan.h"
#include "patch/system_calls.h"
#include "symbols/thread_local.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static int refuse(struct error *err)
{
    return error_set(err, -ENOTSUP, "in-process probes need x86-64; try -x engine=kernel");
}

static void *none(size_t *count)
{
    *count = 0;
    return NULL;
}

int plan_create(struct space *space, size_t first_object, struct plan **out, struct error *err)
{
    return refuse(err);
}

bool plan_keep(struct plan *plan)
{
    return false;
}

bool plan_repeat(struct plan *plan, struct plan *model)
{
    return false;
}

void plan_destroy(struct plan *plan)
{
}

int plan_add_entry(struct plan *plan, uint64_t function, struct error *err)
{
    return refuse(err);
}

int plan_add_return(struct plan *plan, uint64_t function, struct return_summary *summary,
                    struct error *err)
{
    return refuse(err);
}

int plan_add_point(struct plan *plan, uint64_t address, struct error *err)
{
    return refuse(err);
}

int plan_add_system_calls(struct plan *plan, const struct object *object,
                          const struct wanted_calls *wanted, struct error *err)
{
    return refuse(err);
}

int plan_finish(struct plan *plan, struct error *err)
{
    return refuse(err);
}

struct hook *plan_hooks(struct plan *plan, size_t *count)
{
    return none(count);
}

struct plan_area *plan_areas(struct plan *plan, size_t *count)
{
    return none(count);
}

int plan_emit(struct plan *plan, struct error *err)
{
    return refuse(err);
}

const struct plan_patch *plan_patches(const struct plan *plan, size_t *count)
{
    return none(count);
}

uint64_t plan_move_pc(const struct plan *plan, uint64_t pc)
{
    return pc;
}

uint64_t plan_restore_pc(const struct plan *plan, uint64_t pc)
{
    return pc;
}

int scan_system_calls(const struct object *object, const uint32_t *numbers, size_t count,
                      system_call_visitor *visit, void *context)
{
    return 0;
}

size_t scan_thread_pointer_changes(const struct object *object)
{
    (void)object;
    return 0;
}

int scan_resolver(struct space *space, uint64_t resolver, candidate_visitor *visit, void *context)
{
    return 0;
}

int callers_load(struct callers *callers)
{
    return 0;
}

const struct call_site *callers_of(const struct callers *callers, uint64_t function, size_t *count)
{
    *count = 0;
    return NULL;
}

bool callers_confirm(const struct callers *callers, const struct call_site *site)
{
    return false;
}

uint64_t function_only_jumps_to(const struct object *object, uint64_t function)
{
    return 0;
}

uint64_t code_skip_padding(const struct object *object, uint64_t address)
{
    return address;
}

bool code_jumps_to(const struct object *object, uint64_t start, uint64_t end, uint64_t target)
{
    return false;
}

const struct fetch *object_fetch_thread_block(const struct object *object, struct arena *arena)
{
    return NULL;
}

bool prologue_read(const struct object *object, uint64_t function, struct prologue *out)
{
    return false;
}

bool prologue_trace_register(const struct object *object, uint64_t function, uint64_t address,
                             unsigned number, struct argument_word *out)
{
    return false;
}

enum result_use callers_result_use(const struct callers *callers, const struct call_site *site,
                                   bool is_float)
{
    return RESULT_UNCLEAR;
}

bool function_reads_argument(const struct object *object, uint64_t function, bool is_float,
                             uint32_t index)
{
    return false;
}

bool errno_place_find(struct space *space, const struct object *object, struct errno_place *out)
{
    return false;
}

/* NOLINTEND(misc-unused-parameters) */
