/* The sites and trampolines of floor.h. */
#include "trampoline.inc"

PATCHED work_counted
        RUN clause_count
        jmp work

PATCHED work_recorded
        RUN clause_record
        jmp work

PATCHED work_timed
        RUN clause_start_clock
        call work
        RUN clause_stop_clock
        ret
