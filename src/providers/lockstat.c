/*
 * lockstat.c - the kernel's mutexes, spinlocks and readers-writer locks, and the waits for them.
 */
#include "providers/kernel/rule.h"

/* The flags of the contention_begin tracepoint. */
enum {
    WAIT_SPINS = 1 << 0,
    WAIT_TO_READ = 1 << 1,
    WAIT_TO_WRITE = 1 << 2,
    WAIT_FOR_MUTEX = 1 << 5,
};

enum {
    RW_WRITER,
    RW_READER,
};

/* clang-format off */
#define MUTEX {"struct mutex *", NULL}
#define SPINLOCK {"spinlock_t *", NULL}
#define RWLOCK {"rwlock_t *", NULL}
#define NANOSECONDS {"unsigned long", NULL}

#define BEGINS(...)                                             \
    {.tracepoint = "contention_begin", .wait = RULE_BEGINS_WAIT, \
     .tests = {{WORD(1), RULE_IS, {__VA_ARGS__}}}}
#define ENDS(...) {.tracepoint = "contention_end", .wait = RULE_ENDS_WAIT, __VA_ARGS__}

/* A thread spins for a mutex, and may then block and spin again. */
#define MUTEX_WAIT(detail)                                                                \
    RULES(BEGINS(CONSTANT(WAIT_FOR_MUTEX | WAIT_SPINS), CONSTANT(WAIT_FOR_MUTEX)),        \
          ENDS(.tests = {{WAIT_DETAIL, RULE_IS, {CONSTANT(detail)}}},                     \
               .arguments = {WORD(0), WAIT_TIME}))

/* WAIT_TO_READ, shifted down, is RW_READER. */
#define RW_WAIT(spins)                                                                    \
    RULES(BEGINS(CONSTANT((spins) | WAIT_TO_READ), CONSTANT((spins) | WAIT_TO_WRITE)),    \
          ENDS(.arguments = {WORD(0), WAIT_TIME, ITEM(">1 &1")}))

/* A lock is held once its function has returned, and until its other function is called. */
#define TAKES(name, mode) \
    {.function = (name), .is_return = true, .arguments = {WORD(0), CONSTANT(mode)}}
#define TAKES_IF(name, relation, mode)                                           \
    {.function = (name), .is_return = true, .arguments = {WORD(0), CONSTANT(mode)}, \
     .tests = {{RESULT("&255"), relation, {CONSTANT(0)}}}}
#define GIVES(name, mode) {.function = (name), .arguments = {WORD(0), CONSTANT(mode)}}
#define FAILS(name)                                                                      \
    {.function = (name), .is_return = true,                                              \
     .tests = {{RESULT("&255"), RULE_IS_NOT, {CONSTANT(0)}}},                            \
     .arguments = {WORD(0), {RULE_RESULT, 0, NULL, RULE_SIGNED_LOW_HALF}}}

#define LOCKS(kind, mode)                                                               \
    TAKES("_raw_" kind "_lock", mode), TAKES("_raw_" kind "_lock_bh", mode),            \
    TAKES("_raw_" kind "_lock_irq", mode), TAKES("_raw_" kind "_lock_irqsave", mode),   \
    TAKES_IF("_raw_" kind "_trylock", RULE_IS_NOT, mode)
#define UNLOCKS(kind, mode)                                                             \
    GIVES("_raw_" kind "_unlock", mode), GIVES("_raw_" kind "_unlock_bh", mode),        \
    GIVES("_raw_" kind "_unlock_irq", mode), GIVES("_raw_" kind "_unlock_irqrestore", mode)

static const struct stable_probe probes[] = {
    {.name = "adaptive-spin", .arguments = {MUTEX, NANOSECONDS},
     .rules = MUTEX_WAIT(WAIT_FOR_MUTEX | WAIT_SPINS)},
    {.name = "adaptive-block", .arguments = {MUTEX, NANOSECONDS},
     .rules = MUTEX_WAIT(WAIT_FOR_MUTEX)},
    {.name = "adaptive-acquire", .arguments = {MUTEX}, .rules = RULES(
        TAKES("mutex_lock", 0), TAKES_IF("mutex_trylock", RULE_IS_NOT, 0),
        TAKES_IF("mutex_lock_interruptible", RULE_IS, 0),
        TAKES_IF("mutex_lock_killable", RULE_IS, 0))},
    {.name = "adaptive-acquire-error", .arguments = {MUTEX, INT_ARGUMENT}, .rules = RULES(
        FAILS("mutex_lock_interruptible"), FAILS("mutex_lock_killable"))},
    {.name = "adaptive-release", .arguments = {MUTEX}, .rules = RULES(GIVES("mutex_unlock", 0))},

    /* Under some hypervisors the slow path spins without reaching its tracepoints. Where both
     * are seen, the wait begins at the first and ends at the first. */
    {.name = "spin-spin", .arguments = {SPINLOCK, NANOSECONDS}, .is_in_locking_code = true,
     .rules = RULES(
        BEGINS(CONSTANT(WAIT_SPINS)), ENDS(.arguments = {WORD(0), WAIT_TIME}),
        {.function = "native_queued_spin_lock_slowpath", .is_optional = true, .is_return = true,
         .wait = RULE_ENDS_WAIT, .arguments = {WORD(0), WAIT_TIME}},
        {.function = "native_queued_spin_lock_slowpath", .is_optional = true,
         .wait = RULE_BEGINS_WAIT})},
    {.name = "spin-acquire", .arguments = {SPINLOCK}, .is_in_locking_code = true, .rules = RULES(
        LOCKS("spin", 0), TAKES_IF("_raw_spin_trylock_bh", RULE_IS_NOT, 0))},
    {.name = "spin-release", .arguments = {SPINLOCK}, .is_in_locking_code = true, .rules = RULES(
        UNLOCKS("spin", 0))},

    {.name = "rw-spin", .arguments = {RWLOCK, NANOSECONDS, INT_ARGUMENT},
     .rules = RW_WAIT(WAIT_SPINS)},
    {.name = "rw-block", .arguments = {{"struct rw_semaphore *", NULL}, NANOSECONDS, INT_ARGUMENT},
     .rules = RW_WAIT(0)},
    {.name = "rw-acquire", .arguments = {RWLOCK, INT_ARGUMENT}, .rules = RULES(
        LOCKS("read", RW_READER), LOCKS("write", RW_WRITER))},
    {.name = "rw-release", .arguments = {RWLOCK, INT_ARGUMENT}, .rules = RULES(
        UNLOCKS("read", RW_READER), UNLOCKS("write", RW_WRITER))},
    {0},
};
/* clang-format on */

STABLE_PROVIDER(lockstat, probes);
