/* agent_entry.S - the start of the agent's blob: a jump at each offset that agent.h names. */
        .section .text.entry, "ax"
        .globl  _start
_start:
        jmp     agent_fire
        .balign 8
        jmp     agent_fault
        .balign 8
        jmp     agent_record

        .section .note.GNU-stack, "", @progbits
