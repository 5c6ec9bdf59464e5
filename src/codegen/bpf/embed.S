/* embed.S - carries the runtime's BPF object inside dowse. */
        .section .rodata
        .globl  ebpf_runtime_object, ebpf_runtime_object_size
        .hidden ebpf_runtime_object, ebpf_runtime_object_size
        .balign 8
ebpf_runtime_object:
        .incbin "src/codegen/bpf/runtime.bpf"
1:      .balign 4
ebpf_runtime_object_size:
        .long   1b - ebpf_runtime_object

        .section .note.GNU-stack, "", %progbits
