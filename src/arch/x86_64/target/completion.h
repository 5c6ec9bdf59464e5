/*
 * completion.h - lets a thread finish a system call that dowse's stop has cut in two.
 *
 * A blocking write that has moved some bytes returns that count after any stop, and a connect that
 * starts again fails with another error. So the thread makes the rest of its call from a small
 * stub, which then gives the program the result that the whole call would have had. dowse need not
 * stay attached for that. The stub lies beside the one of injection.h, and is left there.
 */
#ifndef DOWSE_ARCH_X86_64_TARGET_COMPLETION_H
#define DOWSE_ARCH_X86_64_TARGET_COMPLETION_H

#include "target/ptrace/private.h"

/*
 * Points the registers of a thread that has just been stopped at the rest of its call, as one that
 * is about to be restarted. Returns false, and changes none, if it has no such call.
 */
bool completion_arrange(struct tracee *tracee, struct held_thread *thread);

#endif
