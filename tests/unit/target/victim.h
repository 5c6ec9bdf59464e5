/*
 * victim.h - a forked copy of the test, to be held and changed.
 */
#ifndef DOWSE_TESTS_VICTIM_H
#define DOWSE_TESTS_VICTIM_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "target/ptrace/tracee.h"
#include "target/target.h"

/* Memory that the test and the victim share. */
struct board {
    atomic_bool ready;
    atomic_bool finish;
    atomic_ulong progress;
    atomic_ulong signals;
    int pipe[2]; /* readable once `finish` is set */
};

struct victim {
    int pid;
    struct board *board;
    struct target *target;
    struct tracee *tracee;
};

/* Runs `body` in a child, and waits until it sets `ready`. The body returns whether all was well.
 */
struct victim victim_start(bool (*body)(struct board *board));

/* Tells the body to finish, and asserts that it returns true. */
void victim_finish(struct victim *victim);

void victim_await_state(const struct victim *victim, char state);
void victim_await_progress(const struct victim *victim);
size_t victim_descriptor_count(const struct victim *victim);

/* Fails with the error's message unless the call, which may use `err`, returns 0. */
#define assert_works(call)               \
    do {                                 \
        struct error err;                \
        if ((call) != 0)                 \
            fail_msg("%s", err.message); \
    } while (0)

#define assert_fails(call, code, words)                          \
    do {                                                         \
        struct error err;                                        \
        assert_int_equal((call), (code));                        \
        if (!strstr(err.message, words))                         \
            fail_msg("\"%s\" lacks \"%s\"", err.message, words); \
    } while (0)

/* Bodies. The first keeps values in every register, the flags and the red zone, and checks them. */
bool body_checks_registers(struct board *board);
bool body_reads(struct board *board);

/* Maps a page of a new memfd in the victim, and checks that both sides see the same bytes. */
int share_page(struct tracee *tracee, struct error *err);

#endif
