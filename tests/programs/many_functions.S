/* Enough small functions that the list of their patches outgrows its first mapping. */
    .text
    .macro function
    .type many\@, @function
many\@:
    .cfi_startproc
    movq $1, %rax
    ret
    .cfi_endproc
    .size many\@, . - many\@
    .endm

    .rept 15000
    function
    .endr
    .section .note.GNU-stack, "", @progbits
