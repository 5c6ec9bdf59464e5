/*
 * memory.h - the memory that eBPF programs share with dowse. It is built for both.
 *
 * It is the one value of an array map, which dowse maps. Everything in it is named by its offset,
 * so that the kernel's verifier has no pointers to follow, and sees the same state on every path.
 *
 *     struct ebpf_control | globals | strings | probes | speculations | CPUs | slot 0 | slot 1 ...
 *
 * Each CPU has a few slots, as firings can interrupt and preempt each other. A slot is a struct
 * ebpf_firing, then its event, variables and buffers. The two aggregation tables are in a second
 * map.
 */
#ifndef DOWSE_RUNTIME_BPF_MEMORY_H
#define DOWSE_RUNTIME_BPF_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "runtime/address.h"
#include "runtime/bpf/guard.h"
#include "runtime/bpf/unwinding.h"
#include "runtime/exchange.h"
#include "runtime/fault.h"
#include "runtime/ring.h"
#include "runtime/shared.h"
#include "runtime/variable_ids.h"

enum {
    EBPF_ARGUMENTS = 12,
    EBPF_SLOTS_PER_CPU = 4,
    EBPF_MAX_FRAMES = 127,
    EBPF_NAME_SIZE = 16,
    EBPF_WORDS = 256 + 16, /* one for each DIF register, then those that the allocator gives out */
    EBPF_CALL_OPERANDS = 5,
    EBPF_FEW_THREAD_WORDS = 4,
    EBPF_GATES = 1024,
    /* A hash map's keys and values have one size, so a long string is kept otherwise: elements.c */
    EBPF_SHORT_STRING = 256, /* with its NUL */
    EBPF_DIGEST_SIZE = 16,
    EBPF_CALL_KEY_SIZE = 24,
    EBPF_AGENT_CALLS = 512, /* the numbers of the agent's system calls are below this */
    EBPF_RECORD_WAKE_UP = RECORD_FAULT + 1, /* a record's kind, with no body */
    EBPF_RECORD_FILE_REQUEST,
};

/*
 * What the compiled runtime leaves for the linker to fill in. It finds EBPF_TAG plus one of these
 * as the constant of a 64-bit load or of an `and`.
 */
enum ebpf_binding {
    EBPF_MEMORY,
    EBPF_EXCHANGE,
    EBPF_TABLES,
    EBPF_RECORDS,
    EBPF_CALLS,
    EBPF_CHUNKS,
    EBPF_REQUESTS,
    EBPF_NOTES,
    EBPF_PARKED,
    EBPF_MEMBERS,
    EBPF_ELEMENTS, /* one of several maps; a function that uses it is linked once for each */
    EBPF_MEMORY_MASK,
    EBPF_EXCHANGE_MASK,
    EBPF_TABLES_MASK,
    EBPF_SIZE_MASK, /* the memory and the tables have this many bytes more than their masks */
    EBPF_BINDINGS,
    EBPF_READ_PROGRAM, /* as a helper's number: one that waits for a page, if the program may */
    EBPF_TAG = 0x0d05e000,
};

#define EBPF_FIRST_PID_NAMESPACE 0xeffffffcU /* its inode */

struct ebpf_span {
    uint32_t offset;
    uint32_t size;
};

/* Where the kernel keeps what the runtime reads. Each name starts with that of its struct. */
struct ebpf_offsets {
    uint32_t task_parent, task_leader, task_pid, task_tid, task_start_time, task_run_time;
    uint32_t task_memory, task_uprobes, task_thread_pointer;
    uint32_t task_ptrace, task_tracer;
    uint32_t program_privilege; /* in struct linux_binprm: not zero for a set-uid program */
    uint32_t pid_level, pid_numbers;
    uint32_t memory_tree;
    uint32_t mapping_start, mapping_end, mapping_flags, mapping_page, mapping_file;
    uint32_t task_places, places_dentry, places_mount; /* struct fs_struct's working directory */
    uint32_t dentry_parent, dentry_name, mount_parent, mount_point, mount_visible;
    uint32_t task_cgroups, cgroups_unified, cgroup_node, node_parent, node_name;
    uint32_t file_inode;
    uint32_t inode_device, inode_number, inode_size, inode_time;
    uint32_t uprobes_diversions;
    uint32_t diversion_stack, diversion_address, diversion_next;
};

struct ebpf_control {
    uint64_t stop;    /* an enum stop_reason << 32 | the exit status */
    uint16_t started; /* until then, only dowse's own probes fire */
    uint16_t halted;  /* by dowse */
    uint32_t table;   /* the offset of the aggregation table to update */

    /* These never change. */
    uint64_t zero; /* which the verifier cannot know */
    uint32_t strsize;
    uint32_t scratch_size;
    uint32_t loop_limit;
    uint32_t table_size;
    uint32_t chain_shift; /* leaves a chain's number of a hash */
    uint32_t speculations;
    uint32_t speculation_count;
    uint32_t speculation_size; /* without its header; a multiple of 8 */
    uint32_t fills;            /* `record_limit` is on all records, not only unread ones */
    uint64_t record_limit;
    int64_t wall_offset;
    uint64_t start;                /* the time of BEGIN */
    uint64_t pid_namespace_device; /* both 0 if dowse is in the first namespace */
    uint64_t pid_namespace_inode;
    uint32_t cpus; /* the offset of a struct ebpf_cpu for each */
    uint32_t slot_size;
    uint32_t spare_slot; /* for the programs that answer dowse */
    struct ebpf_offsets offsets;

    /* Nor do these, which are for a script that is split between the engines. */
    struct exchange_layout exchange;
    uint32_t dowse_pid;
    uint32_t restart_call;                       /* the number of restart_syscall */
    uint64_t agent_calls[EBPF_AGENT_CALLS / 64]; /* a bit for each */

    /* Every system call's return reads these. They change seldom. */
    _Alignas(128) uint64_t parked_firings;
    uint64_t interrupted_calls; /* by dowse, and yet to be made again */

    /* Written by many CPUs, so kept off the lines that every firing reads. */
    _Alignas(128) uint64_t drops[DROP_COUNT];
    uint64_t filled;
    uint64_t witnessed_misses;
    uint64_t saw_32_bit_call;
    uint64_t answer;
    uint64_t asked[EBPF_ASKED_FILES];
    struct ebpf_waiting_room waiting;
    uint64_t gates[EBPF_GATES]; /* see elements.c */
};

#define EBPF_IN_CONTROL(member) ((int16_t)offsetof(struct ebpf_control, member))

/* What only one CPU reads and writes. */
struct ebpf_cpu {
    /* vtimestamp: the running task's is the time plus `clock_offset`. See clock.c. */
    _Alignas(64) uint64_t task;
    uint64_t clock_offset;
    uint64_t clock_was_read;
    uint64_t last_task; /* that left this CPU, with its vtimestamp then */
    uint64_t last_clock;
    uint64_t last_task_ended;

    uint64_t took_sample; /* since a profile probe's timer last expired */
};

/* The key of a note or of a parked firing: each belongs to a thread. */
struct ebpf_thread_key {
    uint64_t task;
    uint64_t owner; /* who keeps it: a probe's id, or the number of a waiting list */
    uint64_t subject;
};

/* What a program that runs no clause leaves for a later firing. */
struct ebpf_note {
    uint64_t time;
    uint64_t detail;
};

enum {
    EBPF_WAIT_DETAIL_BITS = 8 /* end_wait() gives the nanoseconds above these */
};

/* What the kernel knows of a process that has the agent in it, or of one of its threads. */
struct ebpf_member {
    union {
        struct { /* under its pid, as dowse sees it */
            uint64_t namespace_device;
            uint64_t namespace_inode;
        } process;
        struct { /* under the address of a task that has begun to exit */
            uint64_t owner;
            uint64_t pid; /* 0 unless it is the main thread */
        } ending;
        uint64_t interrupted_call; /* under a task's address plus EBPF_INTERRUPTED */
    };
};

enum {
    EBPF_INTERRUPTED = 1
};

/* A clause at a probe. `position` numbers the clause's code in the program, from 1. */
struct ebpf_enabling {
    uint32_t position;
    uint32_t epid;
};

struct ebpf_probe {
    uint32_t id;
    uint16_t is_own; /* dowse fires it, so it interrupts no program */
    uint16_t is_end;
    struct ebpf_span names;
    uint32_t name_offsets[4];
    struct ebpf_enabling enablings[]; /* ascending, then one of zeros */
};

/* Its records follow it. */
struct ebpf_speculation {
    uint64_t lock;
    uint64_t open;
    uint64_t used;
};

/* An aggregation table: this, the chains, then the entries. What is not in use is zeros. */
struct ebpf_table {
    uint64_t used; /* bytes of entries; more than fit, once one has been dropped */
    _Alignas(64) uint32_t chains[];
};

static inline uint64_t ebpf_first_entry(uint32_t chain_shift)
{
    return sizeof(struct ebpf_table) + (sizeof(uint32_t) << (64 - chain_shift));
}

/* A key's hash is the start, then each of its words in turn. Its top bits choose the chain. */
#define EBPF_HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
enum {
    EBPF_HASH_SLOT_SHIFT = 8
};

static inline uint64_t ebpf_hash_start(uint64_t update, uint64_t slot)
{
    return ((slot << EBPF_HASH_SLOT_SHIFT) + update) * EBPF_HASH_MULTIPLIER;
}

static inline uint64_t ebpf_hash_word(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 32 ^ word) * EBPF_HASH_MULTIPLIER;
}

/* Only the slot that made an entry updates it, so that takes no atomic instruction. */
struct ebpf_table_entry {
    uint64_t next;
    uint64_t update;  /* the bucket << 32 | the update's index plus one */
    uint64_t owner;   /* the key's size << 32 | the slot */
    uint64_t words[]; /* the function's state, then the key, padded with zeros to whole words */
};

/* Starts the key of an array's element, or of a thread's self-> variables. */
struct ebpf_key_prefix {
    uint32_t variable;
    uint32_t tid; /* these two are zero for a global array */
    uint64_t task;
};

/* What a return probe knows of its call's entry. */
struct ebpf_entry {
    uint64_t timestamp;
    uint64_t arguments[EBPF_ARGUMENTS];
};

/* Fields are packed at `at`, which passes `end` for good if one does not fit. */
struct ebpf_cursor {
    uint32_t at;
    uint32_t end;
};

enum ebpf_destination {
    EBPF_TO_KEY,
    EBPF_TO_RECORD
};

enum ebpf_stack_kind {
    EBPF_KERNEL_STACK,
    EBPF_USER_STACK
};

struct ebpf_stack {
    int64_t size; /* in bytes, or a negative errno */
    uint64_t addresses[EBPF_MAX_FRAMES];
};

/* How far a firing has got. ERROR has its own, and then puts this back. */
struct ebpf_progress {
    uint32_t probe;
    uint32_t next; /* the offset of `enabling` */
    struct ebpf_enabling enabling;
    uint32_t id;
    uint32_t loops_left;
};

/* ebpf_firing.active, if it is not the table in use plus EBPF_FIRING_IN_TABLE. */
enum {
    EBPF_IDLE,
    EBPF_ENTERING,
    EBPF_FIRING_IN_TABLE
};

struct ebpf_firing {
    /* The event, which a site describes. */
    uint64_t arguments[EBPF_ARGUMENTS];
    uint64_t stack_arguments; /* where argument word 6 is; 0 if `arguments` has them all */
    uint64_t call;            /* the same at an entry and its return, such as a stack pointer */
    uint64_t callers[2];      /* by enum ebpf_stack_kind; 0 if it is the stack's second frame */
    int64_t error_number;     /* errno */
    uint32_t event_size;
    uint32_t has_entry; /* a site that knows `entry` without pairing may fill in both */

    uint64_t active;
    uint64_t ids;       /* if the site gives them: the first pid namespace's pid << 32 | tid */
    uint64_t timestamp; /* 0 until it is needed */
    struct ebpf_progress progress;
    uint32_t slot; /* its own offset */
    uint32_t fault;
    struct ebpf_cursor cursors[2];
    struct ebpf_span regions[REGION_COUNT];
    uint32_t key; /* these four are offsets */
    uint32_t record;
    uint32_t thread_copy; /* the self-> variables as the firing found them */
    uint32_t kept_string;

    uint32_t speculating;
    uint32_t speculation;
    uint32_t fault_instruction;
    uint64_t fault_value;
    uint64_t file_base; /* what SPACE_FILE_BASE is in this process, if a clause needs to know */

    /* For parking: the instruction to run again, plus one, and the state that it started in. */
    uint32_t resume_at;
    uint32_t resume_scratch;
    uint64_t resume_memory; /* the kernel's struct mm_struct */

    uint64_t exchange_owner; /* these two are 0 if the thread has none */
    uint64_t exchange_row;

    struct ebpf_span element; /* the value to load or store */

    /* The built-in that is running, and what built-ins keep. */
    uint64_t operands[EBPF_CALL_OPERANDS];
    struct ebpf_span result;
    uint64_t kept_word;
    uint64_t kept_length;

    uint64_t words[EBPF_WORDS];
    struct ebpf_entry entry;
    struct ebpf_stack stacks[2];
    struct ebpf_walk walk;
    char execname[EBPF_NAME_SIZE];

    /* What ERROR has interrupted. */
    struct ebpf_progress saved_progress;
    uint64_t saved_arguments[EBPF_ARGUMENTS + 1];

    uint8_t event[]; /* REGION_EVENT */
};

#endif
