/*
 * sched.c - threads as they take and leave a CPU.
 */
#include <sys/syscall.h>

#include "providers/kernel/rule.h"

enum {
    STATE_RUNNING = 0,
    STATE_DEAD = 0x80,
    SCHED_YIELD_32 = 158,
};

/* clang-format off */
/* sched_switch has: whether it is a preemption, the last thread, the next, and the last's state. */
#define IS_VOLUNTARY {WORD(0), RULE_IS, {CONSTANT(0)}}
#define QUEUE_ARGUMENTS {THREAD_ARGUMENT, PROCESS_ARGUMENT, {"struct rq *", "cpuinfo_t *"}}
/* Each scheduling class has a function that is given the run queue and the thread. */
#define CLASS_RULE(name) {.function = (name), .arguments = {WORD(1), WORD(1), WORD(0)}}
#define CLASS_RULES(verb)                                       \
    RULES(CLASS_RULE(verb "_task_fair"), CLASS_RULE(verb "_task_rt"), \
          CLASS_RULE(verb "_task_dl"), CLASS_RULE(verb "_task_stop"))

static const struct stable_probe probes[] = {
    /* It must fire in the new thread, where older kernels have no tracepoint. */
    {.name = "on-cpu", .rules = RULES(
        {.tracepoint = "sched_exit_tp", .tests = {{WORD(0), RULE_IS_NOT, {CONSTANT(0)}}}},
        {.function = "finish_task_switch", .is_fallback = true})},
    {.name = "off-cpu", .arguments = {THREAD_ARGUMENT, PROCESS_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sched_switch", .arguments = {WORD(2), WORD(2)}})},
    {.name = "preempt", .rules = RULES(
        {.tracepoint = "sched_switch", .tests = {{WORD(0), RULE_IS_NOT, {CONSTANT(0)}}}},
        {.tracepoint = "sched_switch",
         .tests = {IS_VOLUNTARY, {WORD(3), RULE_IS, {CONSTANT(STATE_RUNNING)}}}})},
    {.name = "sleep", .rules = RULES(
        {.tracepoint = "sched_switch",
         .tests = {IS_VOLUNTARY, {WORD(3), RULE_IS_NOT, {CONSTANT(STATE_RUNNING)}},
                   {WORD(3), RULE_IS_NOT, {CONSTANT(STATE_DEAD)}}}})},
    {.name = "wakeup", .arguments = {THREAD_ARGUMENT, PROCESS_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sched_waking", .arguments = {WORD(0), WORD(0)}})},
    {.name = "enqueue", .arguments = QUEUE_ARGUMENTS, .rules = CLASS_RULES("enqueue")},
    {.name = "dequeue", .arguments = QUEUE_ARGUMENTS, .rules = CLASS_RULES("dequeue")},
    {.name = "tick", .arguments = {THREAD_ARGUMENT, PROCESS_ARGUMENT}, .rules = RULES(
        {.function = "sched_tick", .arguments = {CURRENT_TASK, CURRENT_TASK}},
        {.function = "scheduler_tick", .is_fallback = true,
         .arguments = {CURRENT_TASK, CURRENT_TASK}})},
    {.name = "surrender", .arguments = {THREAD_ARGUMENT, PROCESS_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sys_enter", .arguments = {CURRENT_TASK, CURRENT_TASK},
         .tests = {{ENTERED_CALL, RULE_IS, {CONSTANT(SYS_sched_yield), CALL_32(SCHED_YIELD_32)}}}})},
    {0},
};
/* clang-format on */

STABLE_PROVIDER(sched, probes);
