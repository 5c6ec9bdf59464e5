/* embed.S - carries the agent's blob inside dowse. */
        .section .rodata
        .globl  agent_blob, agent_blob_size
        .hidden agent_blob, agent_blob_size
agent_blob:
#ifdef HAS_AGENT
        .incbin "src/agent/agent.bin"
#endif
1:      .balign 4
agent_blob_size:
        .long   1b - agent_blob

        .section .note.GNU-stack, "", %progbits
