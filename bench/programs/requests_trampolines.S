/* The sites and trampolines of requests.h. */
#include "trampoline.inc"

.irp probe, member, string, list, array
PATCHED serve_with_\probe
        RUN clause_\probe
        jmp serve
.endr
