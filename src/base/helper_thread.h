/*
 * helper_thread.h - starts a thread of dowse's own that takes no signal: those are for the main
 * one.
 */
#ifndef DOWSE_BASE_HELPER_THREAD_H
#define DOWSE_BASE_HELPER_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/error.h"

static inline int helper_thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
                                      struct error *err)
{
    sigset_t all;
    sigset_t saved;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);

    int rc = pthread_create(thread, NULL, run, context);

    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return rc ? error_set(err, error_negative(-rc), "cannot start a thread: %s", strerror(rc)) : 0;
}

#endif
