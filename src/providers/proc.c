/*
 * proc.c - the life of processes and threads, and their signals.
 */
#include <sys/syscall.h>

#include "providers/kernel/rule.h"

#ifndef SYS_fork
#define SYS_fork SYS_clone
#define SYS_vfork SYS_clone
#endif

enum {
    SIGNAL_IGNORED = 1, /* a result of signal_generate */
    FORK_32 = 2,
    EXECVE_32 = 11,
    CLONE_32 = 120,
    SIGTIMEDWAIT_32 = 177,
    VFORK_32 = 190,
    EXECVEAT_32 = 358,
    SIGTIMEDWAIT_TIME64_32 = 421,
};

/* clang-format off */
#define EXEC_RULE(number, path, conversion)                                \
    {.tracepoint = "sys_enter", .tests = {{ENTERED_CALL, RULE_IS, {number}}}, \
     .arguments = {{RULE_WORD, 0, "pt_regs." path, conversion}}}
/* A new thread starts by returning 0 from the call that made it. */
#define IS_NEW_THREAD                                                                          \
    {WORD(1), RULE_IS, {CONSTANT(0)}},                                                         \
    {RETURNING_CALL, RULE_IS,                                                                  \
     {CONSTANT(SYS_clone), CONSTANT(SYS_clone3), CONSTANT(SYS_fork), CONSTANT(SYS_vfork),     \
      CALL_32(CLONE_32), CALL_32(SYS_clone3), CALL_32(FORK_32), CALL_32(VFORK_32)}}
#define IS_MAIN_THREAD {OWN("pid"), RULE_IS, {OWN("tgid")}}
#define EXIT_REASON {RULE_TASK, 0, "task_struct.exit_code", RULE_EXIT_REASON}

static const struct stable_probe probes[] = {
    {.name = "create", .arguments = {PROCESS_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sched_process_fork", .arguments = {WORD(1)},
         .tests = {{MEMBER(1, "task_struct.pid"), RULE_IS, {MEMBER(1, "task_struct.tgid")}}}})},
    {.name = "lwp-create", .arguments = {THREAD_ARGUMENT, PROCESS_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sched_process_fork", .arguments = {WORD(1), WORD(1)}})},
    {.name = "start", .rules = RULES(
        {.tracepoint = "sys_exit", .tests = {IS_NEW_THREAD, IS_MAIN_THREAD}})},
    {.name = "lwp-start", .rules = RULES(
        {.tracepoint = "sys_exit", .tests = {IS_NEW_THREAD}})},
    {.name = "exec", .arguments = {{"char *", "string"}}, .rules = RULES(
        EXEC_RULE(CONSTANT(SYS_execve), ARCH_KERNEL_ARGUMENT_0, RULE_AS_IS),
        EXEC_RULE(CONSTANT(SYS_execveat), ARCH_KERNEL_ARGUMENT_1, RULE_AS_IS),
        EXEC_RULE(CALL_32(EXECVE_32), ARCH_KERNEL_32_BIT_ARGUMENT_0, RULE_LOW_HALF),
        EXEC_RULE(CALL_32(EXECVEAT_32), ARCH_KERNEL_32_BIT_ARGUMENT_1, RULE_LOW_HALF))},
    {.name = "exec-success", .rules = RULES(
        {.tracepoint = "sched_process_exec"})},
    {.name = "exec-failure", .arguments = {INT_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sys_exit", .arguments = {{RULE_WORD, 1, NULL, RULE_NEGATED}},
         .tests = {{WORD(1), RULE_IS_BELOW, {CONSTANT(0)}},
                   {RETURNING_CALL, RULE_IS, {CONSTANT(SYS_execve), CONSTANT(SYS_execveat),
                                              CALL_32(EXECVE_32), CALL_32(EXECVEAT_32)}}}})},
    {.name = "lwp-exit", .rules = RULES(
        {.tracepoint = "sched_process_exit"})},
    /* Only newer kernels' tracepoint tells which thread is the last. A call before it is told. */
    {.name = "exit", .arguments = {INT_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sched_process_exit", .arguments = {EXIT_REASON},
         .tests = {{WORD(1), RULE_IS_NOT, {CONSTANT(0)}}}},
        {.function = "taskstats_exit", .is_fallback = true, .wait = RULE_BEGINS_WAIT,
         .tests = {{{RULE_WORD, 1, NULL, RULE_LOW_HALF}, RULE_IS_NOT, {CONSTANT(0)}}}},
        {.tracepoint = "sched_process_exit", .wait = RULE_ENDS_WAIT, .arguments = {EXIT_REASON}},
        {.tracepoint = "sched_process_exit", .is_fallback = true, .arguments = {EXIT_REASON},
         .tests = {IS_MAIN_THREAD}})},
    {.name = "signal-send", .arguments = {THREAD_ARGUMENT, PROCESS_ARGUMENT, INT_ARGUMENT},
     .rules = RULES(
        {.tracepoint = "signal_generate", .arguments = {WORD(2), WORD(2), WORD(0)},
         .tests = {{WORD(4), RULE_IS_NOT, {CONSTANT(SIGNAL_IGNORED)}}}})},
    {.name = "signal-discard", .arguments = {THREAD_ARGUMENT, PROCESS_ARGUMENT, INT_ARGUMENT},
     .rules = RULES(
        {.tracepoint = "signal_generate", .arguments = {WORD(2), WORD(2), WORD(0)},
         .tests = {{WORD(4), RULE_IS, {CONSTANT(SIGNAL_IGNORED)}}}})},
    {.name = "signal-handle",
     .arguments = {INT_ARGUMENT, {"siginfo_t *", NULL}, {"void *", NULL}}, .rules = RULES(
        {.tracepoint = "signal_deliver",
         .arguments = {WORD(0), WORD(1), MEMBER(2, "k_sigaction.sa.sa_handler")}})},
    {.name = "signal-clear", .arguments = {INT_ARGUMENT}, .rules = RULES(
        {.tracepoint = "sys_exit", .arguments = {WORD(1)},
         .tests = {{WORD(1), RULE_IS_AT_LEAST, {CONSTANT(1)}},
                   {RETURNING_CALL, RULE_IS,
                    {CONSTANT(SYS_rt_sigtimedwait), CALL_32(SIGTIMEDWAIT_32),
                     CALL_32(SIGTIMEDWAIT_TIME64_32)}}}})},
    {0},
};
/* clang-format on */

STABLE_PROVIDER(proc, probes);
