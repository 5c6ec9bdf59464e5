/* Macros for the sites and trampolines of hand-written probes. */
        .intel_syntax noprefix
        .section .note.GNU-stack, "", @progbits
        .text

.macro RUN clause
        .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push \register
        .endr
        call \clause
        .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
        pop \register
        .endr
.endm

/* Stands for the jump that a tracer writes over a function's first bytes. */
.macro PATCHED name
        .globl \name
        .p2align 4
\name:
        {disp32} jmp .Ltrampoline_\name
        .p2align 6
.Ltrampoline_\name:
.endm
